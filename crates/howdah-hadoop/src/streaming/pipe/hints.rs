//! Advice for the mistakes that people commonly make with a Streaming command.
//!
//! A task starts in the directory in which the job was launched, so relative paths here are the
//! user's own files.

use std::path::{Component, Path, PathBuf};
use std::process::ExitStatus;

use howdah_runtime::Unit;

use super::messages::Messages;
use super::{Script, command, words};

/// The likely remedy for a script that exited with `status`.
pub(super) fn for_failure(
    script: &Script,
    unit: &Unit<'_>,
    status: ExitStatus,
    messages: &Messages,
) -> Option<String> {
    let is_operator =
        |word: &String| word == "&&" || word.starts_with(['|', '>', '<']) || word.ends_with('|');
    if script.words.iter().any(is_operator) && words::shell_script(&script.words).is_none() {
        return Some(command::NO_SHELL.to_owned());
    }
    if let Some(hint) =
        words::paths_named_by(&script.words).find_map(|name| of_script(name, script, unit, status))
    {
        return Some(hint);
    }
    // A shell exits as its last command does.
    let last = script.text.rsplit(['|', ';']).next().unwrap_or_default();
    let is_grep = |word: &str| word.ends_with("grep");
    if status.code() == Some(1)
        && messages.tail.is_empty()
        && last.split([' ', '\'', '"']).any(is_grep)
    {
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

/// What is wrong with the file `name` of a command, if that is a script.
fn of_script(name: &str, script: &Script, unit: &Unit<'_>, status: ExitStatus) -> Option<String> {
    const NOT_FOUND: i32 = 127;
    let file = unit.directory.join(name);
    let (header, interpreter) = (command::header_of(&file)?, command::interpreter_words(&file));
    if command::is_utf16(&header) {
        return Some(format!("{name} is saved as UTF-16; save it as UTF-8"));
    }
    let is_run = header.starts_with(b"#!")
        || name.ends_with(".sh")
        || script.words[0] == name && !name.ends_with(".py");
    if is_run && interpreter.iter().any(|own| words::is_shell(own)) && header.contains(&b'\r') {
        return Some(format!(
            "{name} has Windows line ends, which a shell cannot read; save it with LF"
        ));
    }
    let [env, program] = interpreter.first_chunk()?;
    let is_missing = env.ends_with("/env")
        && !program.starts_with('-')
        && command::find_on_path(program).is_none();
    (is_missing && status.code() == Some(NOT_FOUND)).then(|| {
        format!(
            "the #! line of {name} asks for {program}, which is not on PATH; {}",
            command::instead_of(program)
        )
    })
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
