//! The file system shell, `hadoop fs`, with Hadoop's flags, output and error lines.
//!
//! It knows files only through [`Store`](howdah_io::store::Store). Clients match its stderr from
//! the first character, so it says nothing there but its errors.

mod attributes;
mod commands;
mod copy;
mod list;
mod mode;
mod names;
mod read;
mod shell;
mod task;
mod usage;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, bail};
use howdah_runtime::terminal;

pub use commands::{COMMANDS, Command};
use shell::{Misuse, Shell};

use crate::command_line::{Caller, CommandLine};
use crate::shim::BAD_USAGE;

/// What `-help` says after the commands.
pub const EPILOGUE: &str = "\
Plain paths are on the disk, unless -fs or the shim says otherwise.

Examples:
  howdah fs -put sample hdfs:///sample
  howdah fs -ls -R hdfs:///
  howdah fs -text 'hdfs:///sample/*'";

/// The text of `-help`.
fn help() -> String {
    describe(Caller::Howdah, &[], true) + "\n\n" + EPILOGUE
}

/// The usage of the `wanted` commands, or of all.
fn describe(caller: Caller, wanted: &[&str], says_what_for: bool) -> String {
    let program = if caller == Caller::Shim { "hadoop" } else { "howdah" };
    let shown = COMMANDS.iter().filter(|own| wanted.is_empty() || wanted.contains(&own.name));
    let lines = shown.map(|Command { name, about, usage, .. }| match says_what_for {
        true => format!("\n\t-{name} {usage}\n\t\t{about}"),
        false => format!("\n\t-{name} {usage}"),
    });
    let lines: String = lines.collect();
    format!("Usage: {program} fs [-D NAME=VALUE] [-conf FILE] [-fs URI] COMMAND{lines}")
}

/// Runs the command in `arguments`. The status is 0, 1 after any error, or 255 for a misuse.
pub fn main(arguments: &[OsString], caller: Caller) -> ExitCode {
    run(arguments, caller).unwrap_or_else(|error| {
        terminal::print_hiding(format_args!("{error:#}"));
        BAD_USAGE.into()
    })
}

fn run(arguments: &[OsString], caller: Caller) -> Result<ExitCode> {
    let (generic, words) = CommandLine::parse_generic(arguments)?;
    let usage = |wanted: &[&str]| describe(caller, wanted, false);
    let Some((&first, words)) = words.split_first() else { bail!(usage(&[])) };
    if ["-help", "--help", "-h", "-usage"].contains(&first) {
        let wanted: Vec<_> = words.iter().map(|word| word.trim_start_matches('-')).collect();
        let is_whole = caller == Caller::Howdah && wanted.is_empty();
        terminal::output(if is_whole {
            help()
        } else {
            describe(caller, &wanted, first != "-usage")
        });
        return Ok(ExitCode::SUCCESS);
    }
    let Some(command) =
        COMMANDS.iter().find(|command| Some(command.name) == first.strip_prefix('-'))
    else {
        bail!("{first}: Unknown command\n{}", usage(&[]));
    };
    match Shell::run(command, words, &generic.properties(caller)?) {
        Ok(has_succeeded) => Ok(ExitCode::from(u8::from(!has_succeeded))),
        Err(Misuse(reason)) => bail!("{first}: {reason}\n{}", usage(&[command.name])),
    }
}
