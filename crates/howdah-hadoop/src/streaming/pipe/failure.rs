//! Tells the user, in a few lines, how a script failed.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Error, anyhow};
use howdah_runtime::{Stopped, Unit};
use rustix::process::Signal;

use super::messages::Messages;
use super::{Role, Script, hints};

/// The error of a script that has ended with `status`.
pub(super) fn of_status(
    script: &Script,
    unit: &Unit<'_>,
    status: ExitStatus,
    messages: &Messages,
) -> Error {
    let (ending, hint) = match (status.code(), status.signal()) {
        (Some(code), _) => (
            format!("exited with status {code}"),
            hints::for_failure(script, unit, status, messages),
        ),
        (_, signal) => {
            let hint = [
                (
                    Signal::KILL,
                    "a process that runs out of memory ends so; a lower --memory or --jobs leaves it more",
                ),
                (Signal::XFSZ, "it wrote a file past the limit of `ulimit -f`"),
            ];
            let hint = hint.into_iter().find(|own| signal == Some(own.0.as_raw()));
            (
                format!("was killed by {}", status.to_string().replace("signal:", "signal")),
                hint.map(|own| own.1.to_owned()),
            )
        }
    };
    let message = describe(script, unit, &ending, messages, hint);
    if Stopped::is_cause_of(status) { Stopped(message).into() } else { anyhow!(message) }
}

/// The error of one whose task has run into `timeout`. It may have exited by itself before.
pub(super) fn of_timeout(
    script: &Script,
    unit: &Unit<'_>,
    timeout: Duration,
    has_exited: bool,
    messages: &Messages,
) -> Error {
    let hint = match has_exited {
        true => {
            "it had exited, but something that it started held its stdout or stderr open; redirect those"
        }
        false => {
            "if it is only slow, raise the limit, or print reporter:status:TEXT to stderr now and then"
        }
    };
    Stopped(describe(
        script,
        unit,
        &Stopped::describe_timeout(timeout),
        messages,
        Some(hint.to_owned()),
    ))
    .into()
}

fn describe(
    script: &Script,
    unit: &Unit<'_>,
    ending: &str,
    messages: &Messages,
    hint: Option<String>,
) -> String {
    let mut lines = vec![format!("{script} {ending}")];
    lines.push(match unit.input {
        // A combiner reads what several splits gave.
        Some(_) if script.role == Role::Combiner => "input: the mapper's sorted output".to_owned(),
        Some((file, split)) if split.length == file.length => format!("input: {}", file.location),
        Some((file, split)) => {
            format!(
                "input: {}, bytes {} to {}",
                file.location,
                split.start,
                split.start + split.length
            )
        }
        None => format!("input: partition {} of the sorted map output", unit.number),
    });
    lines.extend(messages.status.iter().map(|status| format!("last status: {status}")));
    lines.push(match (messages.tail.len(), messages.lines_left_out) {
        (0, _) => "stderr: nothing".to_owned(),
        (_, 0) => "stderr:".to_owned(),
        (_, count) => format!("stderr, less {count} lines:"),
    });
    lines.extend(messages.tail.iter().map(|line| format!("| {line}")));
    lines.extend(hint.map(|hint| format!("hint: {hint}")));
    lines.join("\n  ")
}
