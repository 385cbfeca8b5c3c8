//! `howdah example`: lists the bundled jobs, or runs one.

use std::ffi::OsString;
use std::fmt::Write as _;
use std::process::ExitCode;

use howdah_examples::EXAMPLES;
use howdah_runtime::terminal;

/// The exit status for a bad command line, as clap gives it.
const BAD_USAGE: u8 = 2;

pub(crate) const EPILOGUE: &str = "\
`howdah example NAME --help` gives the options of one.

Example:
  howdah example wordcount sample counts";

pub(crate) fn main(mut arguments: Vec<OsString>) -> ExitCode {
    let is_help = |word: &&OsString| ["-h", "-help", "--help"].iter().any(|help| *word == help);
    let Some(name) = arguments.first().filter(|name| !is_help(name)) else {
        terminal::output(help());
        return ExitCode::SUCCESS;
    };
    let Some(example) = EXAMPLES.iter().find(|example| name == example.name) else {
        terminal::print(format_args!(
            "error: there is no example {}\n\n{}",
            name.display(),
            help()
        ));
        return BAD_USAGE.into();
    };
    arguments[0] = format!("howdah example {}", example.name).into();
    (example.run)(arguments)
}

fn help() -> String {
    let mut text = String::from("Usage: howdah example NAME INPUT OUTPUT [OPTIONS]\n\n");
    for example in &EXAMPLES {
        let about = (example.command)().get_about().cloned().unwrap_or_default();
        let _ = writeln!(text, "  {:<17}{about}", example.name);
    }
    text + "\n" + EPILOGUE
}
