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

use commands::COMMANDS;
use shell::{Misuse, Shell};

use crate::command_line::{Caller, CommandLine};
use crate::shim::BAD_USAGE;

/// Runs the command in `arguments`. The status is 0, 1 after any error, or 255 for a misuse.
pub fn main(arguments: &[OsString], caller: Caller) -> ExitCode {
    run(arguments, caller).unwrap_or_else(|error| {
        terminal::print_hiding(format_args!("{error:#}"));
        BAD_USAGE.into()
    })
}

fn run(arguments: &[OsString], caller: Caller) -> Result<ExitCode> {
    let (generic, words) = CommandLine::parse_generic(arguments)?;
    let start = if caller == Caller::Shim { "Usage: hadoop fs" } else { "Usage: howdah fs" };
    let usage = |wanted: &[&str]| {
        let shown =
            COMMANDS.iter().filter(|command| wanted.is_empty() || wanted.contains(&command.name));
        let lines = shown.map(|command| format!("\n\t-{} {}", command.name, command.usage));
        format!(
            "{start} [-D NAME=VALUE] [-conf FILE] [-fs URI] COMMAND{}",
            lines.collect::<String>()
        )
    };
    let Some((&first, words)) = words.split_first() else { bail!(usage(&[])) };
    if ["-help", "--help", "-h", "-usage"].contains(&first) {
        let wanted: Vec<_> = words.iter().map(|word| word.trim_start_matches('-')).collect();
        terminal::output(usage(&wanted));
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
