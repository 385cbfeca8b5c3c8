//! From the text of a command to a process. There is no shell in between.

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// As much of a program as Linux reads to find its `#!` line.
const HEADER_BYTES: u64 = 256;

pub(super) const NO_SHELL: &str = "no shell runs the command; write it as \"sh -c '...'\"";

/// The program that the bare `name` stands for on the inherited `PATH`.
pub(crate) fn find_on_path(name: &str) -> Option<PathBuf> {
    which::which(name)
        .ok()
        .filter(|_| !name.contains('/'))
        .and_then(|path| std::path::absolute(path).ok())
}

/// What to do about a `program` that is not installed.
pub(crate) fn instead_of(program: &str) -> String {
    if program.contains(['|', ';', '>', '<']) {
        return NO_SHELL.to_owned();
    }
    let stem = program.trim_end_matches(|own: char| own.is_ascii_digit() || own == '.');
    match [format!("{stem}3"), stem.to_owned()].into_iter().find(|own| find_on_path(own).is_some())
    {
        Some(other) => format!("install it, or write {other}"),
        None => "install it, or give its path".to_owned(),
    }
}

/// How to start a program.
pub(super) struct Launcher {
    /// Absolute, or relative to a unit's directory.
    path: PathBuf,
    /// What runs it, and at most one argument. Empty for a binary.
    interpreter: Vec<OsString>,
}

impl Launcher {
    /// Finds the program `name`: among the shipped files in `directory`, and only then on `PATH`.
    pub(super) fn find(name: &str, directory: &Path) -> Result<Self> {
        let path = match directory.join(name).is_file() {
            true => PathBuf::from(name),
            false => find_on_path(name)
                .with_context(|| format!("{name} is neither a shipped file nor on PATH"))?,
        };
        let header = header_of(&directory.join(&path));
        ensure!(
            !header.as_deref().is_some_and(is_utf16),
            "{name} is saved as UTF-16; save it as UTF-8"
        );
        // A program that may be run but not read is a binary, for all we can tell.
        let interpreter = header.as_deref().map(interpreter_of).unwrap_or_default();
        if let Some(program) = interpreter.first().map(Path::new) {
            ensure!(
                directory.join(program).exists(),
                "{name} asks for the interpreter {}, which does not exist; mend its #! line",
                program.display()
            );
        }
        Ok(Self { path, interpreter })
    }

    /// The program as a command that runs in `directory`.
    pub(super) fn command(&self, directory: &Path) -> Command {
        let path = directory.join(&self.path);
        let mut command = match self.interpreter.split_first() {
            None => Command::new(path),
            Some((interpreter, arguments)) => {
                let mut command = Command::new(directory.join(interpreter));
                command.args(arguments).arg(path);
                command
            }
        };
        command.current_dir(directory);
        command
    }
}

/// The words of the `#!` line of `file`. One without is taken for a shell script, unless binary.
pub(super) fn interpreter_words(file: &Path) -> Vec<String> {
    let parts = header_of(file).as_deref().map(interpreter_of).unwrap_or_default();
    parts
        .iter()
        .filter_map(|part| part.to_str())
        .flat_map(str::split_whitespace)
        .map(str::to_owned)
        .collect()
}

pub(super) fn header_of(file: &Path) -> Option<Vec<u8>> {
    let (mut header, file) = (Vec::new(), file.is_file().then(|| std::fs::File::open(file).ok())??);
    file.take(HEADER_BYTES).read_to_end(&mut header).ok().map(|_| header)
}

pub(super) fn is_utf16(header: &[u8]) -> bool {
    matches!(header, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

/// Reads a `#!` line as the kernel does, but forgives what Windows editors put around it.
///
/// Starting the interpreter ourselves also lets scripts run from a `noexec` scratch directory.
fn interpreter_of(header: &[u8]) -> Vec<OsString> {
    let header = header.strip_prefix("\u{feff}".as_bytes()).unwrap_or(header);
    let first_line = header.split(|&byte| byte == b'\n').next().unwrap_or_default();
    match first_line.strip_prefix(b"#!").map(<[u8]>::trim_ascii) {
        Some(line) if !line.is_empty() => {
            let words = line.splitn(2, u8::is_ascii_whitespace);
            words.map(|word| OsString::from_vec(word.trim_ascii().to_vec())).collect()
        }
        _ if first_line.contains(&0) => Vec::new(),
        _ => vec!["/bin/sh".into()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_names_the_interpreter() {
        assert_eq!(
            interpreter_of(b"#! /usr/bin/env  -S awk -f \nx"),
            ["/usr/bin/env", "-S awk -f"]
        );
        assert_eq!(interpreter_of(b"\xef\xbb\xbf#!/usr/bin/python3\r\n"), ["/usr/bin/python3"]);
        assert_eq!(interpreter_of(b"tr a b\n"), ["/bin/sh"]);
        assert_eq!(interpreter_of(b"\x7fELF\x02\x01\x01\0\0"), [""; 0]);
    }
}
