//! Tells the user, in a few lines, how a script failed.

use std::os::unix::process::ExitStatusExt;
use std::path::{Component, Path, PathBuf};
use std::process::ExitStatus;

use howdah_runtime::Unit;

use super::messages::Messages;
use super::{Role, Script};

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
    let program = Path::new(&script.words[0]);
    let lacks_interpreter =
        || fs_err::read(unit.directory.join(program)).is_ok_and(|text| !text.starts_with(b"#!"));
    if program.extension().is_some_and(|suffix| suffix == "py") && lacks_interpreter() {
        return Some(
            "a script runs under sh unless its first line is, say, #!/usr/bin/env python3"
                .to_owned(),
        );
    }
    let environment = program.ancestors().nth(2).filter(|root| root.join("pyvenv.cfg").exists());
    if environment.is_some_and(|root| !unit.directory.join(root).join("pyvenv.cfg").exists()) {
        return Some(format!(
            "{} was shipped without its packages; give its absolute path",
            program.display()
        ));
    }
    missed_file(script, unit, messages)
}

/// Advice, if stderr complains of a file or module that exists only where the job was launched.
pub(super) fn missed_file(script: &Script, unit: &Unit<'_>, messages: &Messages) -> Option<String> {
    const COMPLAINTS: [&str; 6] =
        ["no such file", "not found", "not exist", "cannot", "can't", "no module"];
    let is_boundary =
        |character: char| character.is_whitespace() || "'\"`‘’:,()".contains(character);
    // Modules are looked for beside a script, under names that lack a suffix.
    let script_directories =
        script.words.iter().map(Path::new).filter(|word| word.is_file()).filter_map(Path::parent);
    let modules = |word: &str| {
        let name = word.split('.').next().unwrap_or(word).to_owned();
        let names = [name.clone() + ".py", name.clone() + ".js", name];
        script_directories
            .clone()
            .chain([Path::new("")])
            .flat_map(move |directory| names.clone().map(|name| directory.join(name)))
    };

    let mut candidates = Vec::new();
    for line in messages.tail.iter().rev() {
        let lower = line.to_lowercase();
        if COMPLAINTS.iter().any(|complaint| lower.contains(complaint)) {
            for word in line
                .split(is_boundary)
                .map(|word| word.trim_start_matches("./"))
                .filter(|word| !word.is_empty())
            {
                candidates.extend(Some(PathBuf::from(word)).filter(|path| path.is_file()));
                candidates.extend(modules(word).filter(|_| lower.contains("module")));
            }
        }
    }
    let path =
        candidates.into_iter().find(|path| path.exists() && !unit.directory.join(path).exists())?;
    let is_beside_script =
        script_directories.clone().any(|directory| Some(directory) == path.parent());
    let option = match path.components().next()? {
        _ if is_beside_script => format!("`-files {}`", path.display()),
        Component::Normal(top) => format!("`-files {}`", top.display()),
        _ => format!("`-files {}`, and open it by its base name", path.display()),
    };
    Some(format!("{} exists here but was not shipped to the task; add {option}", path.display()))
}
