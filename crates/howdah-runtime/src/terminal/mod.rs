//! Messages for the user. They quote file names, counters and scripts, which must stay text.

pub(crate) mod progress;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use howdah_io::{Location, secrets};

use crate::failure::{self, Explained, Resumable, TaskFailed};
use crate::{Builtin, Interrupted, PathRefusal, Tally};

/// Hadoop's exit status for missing input and for existing output.
const BAD_PATH: u8 = 5;

static SPEAKS_AS_HADOOP: AtomicBool = AtomicBool::new(false);
static IS_QUIET: AtomicBool = AtomicBool::new(false);

/// Leaves only warnings and errors from now on.
pub fn be_quiet() {
    IS_QUIET.store(true, Ordering::Relaxed);
}

/// Makes each later message a record of Hadoop's log, which its clients parse.
pub fn speak_as_hadoop() {
    SPEAKS_AS_HADOOP.store(true, Ordering::Relaxed);
}

pub(crate) fn speaks_as_hadoop() -> bool {
    SPEAKS_AS_HADOOP.load(Ordering::Relaxed)
}

/// `text`, with every control character but LF and tab made visible.
pub fn visible(text: impl Display) -> String {
    let mut line = String::new();
    for character in text.to_string().chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// Prints `message` as [`visible`] text, and a line end.
///
/// A closed stderr is no reason to fail a job, so errors are ignored.
pub fn print(message: impl Display) {
    pass_on((visible(message) + "\n").as_bytes());
}

/// Prints what the user's own code has printed, above any progress bars.
pub(crate) fn pass_on(bytes: &[u8]) {
    if !bytes.is_empty() {
        let _ = progress::out_of_the_way(|| std::io::stderr().write_all(bytes));
    }
}

/// The same for what may quote a secret.
pub fn print_hiding(message: impl Display) {
    print(secrets::hide(message));
}

/// The same on stdout, whose reader may well have gone, as `head` does.
pub fn output(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{}", visible(text));
}

/// Says how a job is going.
pub fn inform(message: impl Display) {
    if !IS_QUIET.load(Ordering::Relaxed) {
        tell(message);
    }
}

/// The same for what even a quiet job says.
pub(crate) fn tell(message: impl Display) {
    log("", "INFO mapreduce.Job", message);
}

/// Tells of a guess.
pub fn note(message: impl Display) {
    if !IS_QUIET.load(Ordering::Relaxed) {
        print(format_args!("note: {message}"));
    }
}

/// Tells of something that fails nothing.
pub fn warn(message: impl Display) {
    log("warning: ", "WARN mapreduce.Job", secrets::hide(message));
}

fn log(own_label: &str, hadoop_label: &str, message: impl Display) {
    if !speaks_as_hadoop() {
        return print(format_args!("{own_label}{message}"));
    }
    let now = jiff::ZonedDateTime::now();
    print(format_args!("{} {hadoop_label}: {message}", now.strftime("%F %T,%3f")));
}

/// `text`, such that no line of it looks like the start of another record of Hadoop's log.
///
/// A script may well log `… INFO root: …`. A tab for the last space is enough to tell them apart.
pub(crate) fn as_continuation(text: &str) -> String {
    let defuse = |line: &str| {
        let words = line.split_inclusive(char::is_whitespace);
        let is_level =
            |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_uppercase());
        let (head, rest) =
            line.split_at(words.take_while(|word| !is_level(word.trim_end())).map(str::len).sum());
        head.to_owned() + &rest.replace(": ", ":\t").replace(" - ", " -\t")
    };
    text.split_inclusive('\n').map(defuse).collect()
}

/// Says that the job `id` has written `outputs`, and prints its warnings, status and counters.
pub fn report_success(id: &str, time: Duration, outputs: &[Location], tally: &Tally) {
    tally.warnings.iter().for_each(warn);
    let time =
        if speaks_as_hadoop() { String::new() } else { format!(" in {:.2} s", time.as_secs_f64()) };
    inform(format_args!("Job {id} completed successfully{time}"));
    if let Some(status) = &tally.status {
        inform(format_args!("Last status: {status}"));
    }
    outputs.iter().for_each(|output| inform(format_args!("Output directory: {output}")));
    inform(&tally.counters);
    tally.summary.iter().filter(|_| !speaks_as_hadoop()).for_each(inform);
}

/// Prints what still means something of the `tally` of a job that has failed.
pub fn report_failure(tally: &Tally) {
    tally.warnings.iter().for_each(warn);
    let counters = &tally.counters;
    if counters.get(Builtin::FailedMaps) + counters.get(Builtin::FailedReduces) > 0 {
        inform(counters.of_tasks());
    }
}

/// Whether `error` is more than the way in which `howdah debug` stops a driver.
pub fn is_failure(error: &anyhow::Error) -> bool {
    !error.is::<Explained>()
}

/// Says why a command has failed. Hadoop's log has the cause of a task's failure already.
pub fn report_error(error: &anyhow::Error) {
    if !is_failure(error) {
        return;
    }
    let is_told = speaks_as_hadoop() && error.is::<TaskFailed>();
    let resumable = error.downcast_ref::<Resumable>();
    let causes = error.chain().skip(resumable.iter().len()).map(ToString::to_string);
    let message = match is_told {
        true => "Job not successful!".to_owned(),
        false => failure::with_remedy(causes.collect::<Vec<_>>().join(": ")),
    };
    log("error: ", "ERROR streaming.StreamJob", secrets::hide(message));
    resumable.into_iter().for_each(tell);
}

/// The exit status for `error`. If that came of a signal, the process dies of it instead.
pub fn exit_status(error: &anyhow::Error) -> ExitCode {
    error.downcast_ref().into_iter().for_each(Interrupted::die);
    if error.is::<PathRefusal>() { BAD_PATH.into() } else { u8::from(is_failure(error)).into() }
}
