//! `howdah streaming`: runs the job, and says how it went.

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use howdah_hadoop::streaming::{self, CommandLine, PathRefusal, Submission};
use howdah_runtime::{Builtin, Interrupted, Tally, terminal};

/// Hadoop's exit status for missing input and for existing output.
const BAD_PATH: u8 = 5;

pub(crate) fn main(arguments: &[OsString]) -> ExitCode {
    let Err(error) = run(arguments) else { return ExitCode::SUCCESS };
    terminal::print(format_args!("error: {error:#}\nStreaming Command Failed!"));
    if let Some(&Interrupted(signal)) = error.downcast_ref() {
        // A shell stops its own script only if it sees that we died of the signal.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    if error.is::<PathRefusal>() { BAD_PATH.into() } else { ExitCode::FAILURE }
}

fn run(arguments: &[OsString]) -> Result<()> {
    let start = Instant::now();
    let line = CommandLine::parse(arguments)?;
    if line.wants_help() {
        // The reader may well have gone, as `head` does.
        let _ = std::io::stdout().write_all(streaming::help().as_bytes());
        return Ok(());
    }
    let Submission { job, resources, scratch, notes } = Submission::new(&line)?;
    notes.iter().for_each(terminal::print);

    let mut tally = Tally::default();
    let result = job.run(resources, &scratch, &mut tally);
    let Tally { counters, status, warnings } = tally;
    for warning in warnings {
        terminal::print(format_args!("warning: {warning}"));
    }
    if result.is_ok() {
        terminal::print(format_args!(
            "Job {} completed successfully in {:.2} s",
            job.id(),
            start.elapsed().as_secs_f64()
        ));
        if let Some(status) = status {
            terminal::print(format_args!("Last status: {status}"));
        }
        terminal::print(format_args!("Output directory: {}\n{counters}", job.output()));
    } else if counters.get(Builtin::FailedMaps) + counters.get(Builtin::FailedReduces) > 0 {
        terminal::print(counters.of_tasks());
    }
    result
}
