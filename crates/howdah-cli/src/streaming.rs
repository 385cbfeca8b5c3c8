//! `howdah streaming`: runs the job, and says how it went.

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use howdah_hadoop::streaming::{self, CommandLine, Submission};
use howdah_runtime::{Driver, Tally, catch_signals, terminal};

pub(crate) fn main(arguments: &[OsString]) -> ExitCode {
    let Err(error) = run(arguments) else { return ExitCode::SUCCESS };
    terminal::print(format_args!("error: {error:#}\nStreaming Command Failed!"));
    terminal::exit_status(&error)
}

fn run(arguments: &[OsString]) -> Result<()> {
    let start = Instant::now();
    let line = CommandLine::parse(arguments)?;
    if line.wants_help() {
        // The reader may well have gone, as `head` does.
        let _ = std::io::stdout().write_all(streaming::help().as_bytes());
        return Ok(());
    }
    let Submission { plan, setup, notes } = Submission::new(&line)?;
    notes.iter().for_each(terminal::print);

    catch_signals()?;
    let mut tally = Tally::default();
    let result = Driver::new(setup)?.run(&plan, &mut tally, |_| Ok(()));
    let output = [plan.destinations[0].directory.clone()];
    match result {
        Ok(()) => terminal::report_success(&plan.id, start.elapsed(), &output, &tally),
        Err(_) => terminal::report_failure(&tally),
    }
    result
}
