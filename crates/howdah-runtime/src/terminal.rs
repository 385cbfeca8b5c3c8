//! Messages on stderr. They quote file names, counters and scripts, which must stay text.

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use howdah_io::Location;

use crate::{Builtin, Interrupted, PathRefusal, Tally};

/// Hadoop's exit status for missing input and for existing output.
const BAD_PATH: u8 = 5;

/// Prints `message` and a line end, with every control character but LF and tab made visible.
///
/// A closed stderr is no reason to fail a job, so errors are ignored.
pub fn print(message: impl Display) {
    let mut line = String::new();
    for character in message.to_string().chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line.push('\n');
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// Says that the job `id` has written `outputs`, and prints its warnings, status and counters.
pub fn report_success(id: &str, time: Duration, outputs: &[Location], tally: &Tally) {
    print_warnings(tally);
    print(format_args!("Job {id} completed successfully in {:.2} s", time.as_secs_f64()));
    if let Some(status) = &tally.status {
        print(format_args!("Last status: {status}"));
    }
    outputs.iter().for_each(|output| print(format_args!("Output directory: {output}")));
    print(&tally.counters);
}

/// Prints what still means something of the `tally` of a job that has failed.
pub fn report_failure(tally: &Tally) {
    print_warnings(tally);
    let counters = &tally.counters;
    if counters.get(Builtin::FailedMaps) + counters.get(Builtin::FailedReduces) > 0 {
        print(counters.of_tasks());
    }
}

/// The exit status for `error`. If that came of a signal, the process dies of it instead.
pub fn exit_status(error: &anyhow::Error) -> ExitCode {
    error.downcast_ref().into_iter().for_each(Interrupted::die);
    if error.is::<PathRefusal>() { BAD_PATH.into() } else { ExitCode::FAILURE }
}

fn print_warnings(tally: &Tally) {
    tally.warnings.iter().for_each(|warning| print(format_args!("warning: {warning}")));
}
