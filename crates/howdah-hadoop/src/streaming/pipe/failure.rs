//! Tells the user, in a few lines, how a script failed.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use howdah_runtime::Unit;

use super::Script;
use super::messages::Messages;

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
        Some(_) if script.role == super::Role::Combiner => {
            "input: the mapper's sorted output".to_owned()
        }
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
    lines.push(match (messages.tail.len(), messages.lines_before_tail) {
        (0, _) => "stderr: nothing".to_owned(),
        (_, 0) => "stderr:".to_owned(),
        (_, earlier) => format!("stderr, after {earlier} earlier lines:"),
    });
    lines.extend(messages.tail.iter().map(|line| format!("| {line}")));
    if status.signal().is_none() {
        lines.extend(hint(script, unit, status, messages).map(|hint| format!("hint: {hint}")));
    }
    lines.join("\n  ")
}

fn hint(
    script: &Script,
    unit: &Unit<'_>,
    status: ExitStatus,
    messages: &Messages,
) -> Option<String> {
    if script.words.iter().any(|word| matches!(word.as_str(), "|" | ">" | "<" | "&&")) {
        return Some("no shell runs the command; write it as \"sh -c '...'\"".to_owned());
    }
    if script.words[0].ends_with("grep") && status.code() == Some(1) {
        return Some(
            "grep exits with 1 if no line matches; add -D stream.non.zero.exit.is.failure=false"
                .to_owned(),
        );
    }
    unshipped_file(unit, messages).map(|path| {
        let advice = format!("{path} exists here but was not shipped to the task; add `-files");
        match path.split_once('/') {
            Some((directory, _)) if directory != ".." => format!("{advice} {directory}`"),
            Some(_) => format!("{advice} {path}`, and open it by its base name"),
            None => format!("{advice} {path}`"),
        }
    })
}

/// A file or Python module that stderr mentions, and that exists only where the job was launched.
fn unshipped_file(unit: &Unit<'_>, messages: &Messages) -> Option<String> {
    let is_boundary =
        |character: char| character.is_whitespace() || "'\"`‘’:,()".contains(character);
    messages.tail.iter().rev().find_map(|line| {
        let suffix = if line.contains("No module named") { ".py" } else { "" };
        let mut paths = line
            .split(is_boundary)
            .map(|word| format!("{}{suffix}", word.trim_start_matches("./")));
        paths.find(|path| Path::new(path).is_file() && !unit.directory.join(path).exists())
    })
}
