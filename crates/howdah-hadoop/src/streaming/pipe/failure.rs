//! Tells the user, in a few lines, how a script failed.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use howdah_runtime::Unit;

use super::messages::Messages;
use super::{Role, Script, hints};

pub(super) fn describe(
    script: &Script,
    unit: &Unit<'_>,
    status: ExitStatus,
    messages: &Messages,
) -> String {
    let ending = match status.code() {
        Some(code) => format!("exited with status {code}"),
        None => format!("was killed by {}", status.to_string().replace("signal:", "signal")),
    };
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
    if status.signal().is_none() {
        lines.extend(
            hints::for_failure(script, unit, status, messages).map(|hint| format!("hint: {hint}")),
        );
    }
    lines.join("\n  ")
}
