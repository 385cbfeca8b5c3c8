//! How an attempt can fail, and which failures are worth another.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use bytesize::ByteSize;
use howdah_io::secrets;
use howdah_shuffle::Damaged;
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

/// As in Hadoop.
const USUAL_ATTEMPTS: u32 = 4;

/// How much a job puts up with.
#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    /// How long a task may go without progress.
    pub timeout: Option<Duration>,
    /// How many attempts a map gets, and a reducer, if the user has said.
    pub attempts: [Option<u32>; 2],
}

impl Tolerance {
    pub(crate) fn given_attempts(self, is_map: bool) -> Option<u32> {
        self.attempts[usize::from(!is_map)]
    }

    /// How many attempts in all a unit gets that has met with `failure`.
    ///
    /// Code that fails on one machine will fail there again, so by default it gets no second.
    pub(crate) fn attempts_after(self, failure: &Failure, is_map: bool) -> u32 {
        let given = self.given_attempts(is_map);
        match failure {
            Failure::Stopped(_) | Failure::Lost { is_killed: true, .. } => {
                given.unwrap_or(USUAL_ATTEMPTS)
            }
            Failure::Reported(_) | Failure::Lost { .. } => given.unwrap_or(1),
            Failure::Damaged(_) | Failure::Ignored => 1,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Failure {
    /// It gave this message.
    Reported(String),
    /// The same, of a script that was [stopped](Stopped).
    Stopped(String),
    /// It could not read this file of scratch.
    Damaged(String),
    /// Its process ended in this way, and did not say at which unit.
    Lost { how: String, is_killed: bool },
    /// The binary did not take it for a task.
    Ignored,
}

impl Failure {
    pub(crate) fn of(error: &anyhow::Error) -> Self {
        let message = secrets::hide(format_args!("{error:#}"));
        match error.downcast_ref() {
            Some(Damaged(file)) => Self::Damaged(file.clone()),
            None if error.is::<Stopped>() => Self::Stopped(message),
            None => Self::Reported(message),
        }
    }

    pub(crate) fn died(status: ExitStatus) -> Self {
        Self::Lost { how: format!("died ({status})"), is_killed: Stopped::is_cause_of(status) }
    }

    pub(crate) fn timed_out(timeout: Duration) -> Self {
        Self::Lost { how: Stopped::describe_timeout(timeout), is_killed: true }
    }
}

/// The error of a script that was killed or has timed out, rather than failed by itself.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Stopped(pub String);

impl Stopped {
    /// Whether a process that has ended with `status` was killed from outside.
    pub fn is_cause_of(status: ExitStatus) -> bool {
        // That is how a shell tells of its child.
        status.code() == Some(128 + libc::SIGKILL)
            || matches!(
                status.signal(),
                Some(libc::SIGKILL | libc::SIGTERM | libc::SIGHUP | libc::SIGINT)
            )
    }

    /// What to say of code that has run into `timeout`.
    pub fn describe_timeout(timeout: Duration) -> String {
        format!(
            "timed out after {} s without progress (the limit is mapreduce.task.timeout, in ms)",
            timeout.as_secs_f64()
        )
    }
}

/// Why a task has failed its job, as a message for the user.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct TaskFailed(pub(crate) String);

/// What stops a driver once `howdah debug` has said what it has found.
#[derive(Debug, thiserror::Error)]
#[error("the job was only run to look into its failure")]
pub(crate) struct Explained;

/// An error in a job's input or output paths, for which Hadoop exits with status 5.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PathRefusal(String);

impl From<anyhow::Error> for PathRefusal {
    fn from(error: anyhow::Error) -> Self {
        Self(format!("{error:#}"))
    }
}

/// What the user is told after an error.
#[derive(Debug)]
pub(crate) struct Resumable {
    pub(crate) id: String,
    pub(crate) kept: Option<u64>,
    pub(crate) offers_debug: bool,
}

impl fmt::Display for Resumable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = &self.id;
        if self.offers_debug {
            writeln!(formatter, "`howdah debug {id}` looks for the record at fault")?;
        }
        match self.kept {
            None | Some(0) => write!(formatter, "`howdah resume {id}` runs it again"),
            Some(kept) => write!(
                formatter,
                "`howdah resume {id}` goes on from here; {} is kept for three days, or until `howdah clean`",
                ByteSize(kept)
            ),
        }
    }
}

/// Whether `message` has `errno` among its causes. Only text crosses from a task to its driver.
pub(crate) fn tells_of(message: &str, errno: Errno) -> bool {
    message.contains(&std::io::Error::from(errno).to_string())
}

/// `message`, and what to do if it comes of a limit of the machine's.
pub(crate) fn with_remedy(message: String) -> String {
    const SPACE: &str =
        "free some space there, or choose another place with --work-dir or as the output";
    let remedies = [
        (Errno::NOSPC, SPACE),
        (Errno::DQUOT, SPACE),
        (Errno::FBIG, "raise the limit on the size of a file, as with `ulimit -f unlimited`"),
        (Errno::MFILE, "raise the limit on open files, as with `ulimit -n 1024`, or lower --jobs"),
    ];
    match remedies.into_iter().find(|(errno, _)| tells_of(&message, *errno)) {
        Some((_, remedy)) if !message.contains(remedy) => format!("{message}\n  hint: {remedy}"),
        _ => message,
    }
}
