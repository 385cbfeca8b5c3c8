//! From the text of a command to a process. There is no shell in between.

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// As much of a program as Linux reads to find its `#!` line.
const HEADER_BYTES: u64 = 256;

/// Splits as Hadoop does: a word ends at a space and at every quote, and nothing is an escape.
pub(crate) fn split_words(command: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut open_quote = None;
    for character in command.chars() {
        match (open_quote, character) {
            (None, ' ') => {}
            (None, '"' | '\'') => open_quote = Some(character),
            (Some(quote), _) if quote == character => open_quote = None,
            _ => {
                words.last_mut().expect("a word is always open").push(character);
                continue;
            }
        }
        words.push(String::new());
    }
    words.retain(|word| !word.is_empty());
    words
}

/// The program that the bare `name` stands for on the inherited `PATH`.
pub(crate) fn find_on_path(name: &str) -> Option<PathBuf> {
    which::which(name)
        .ok()
        .filter(|_| !name.contains('/'))
        .and_then(|path| std::path::absolute(path).ok())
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
        let mut header = Vec::new();
        // A program that may be run but not read is a binary, for all we can tell.
        let file = std::fs::File::open(directory.join(&path));
        let is_read =
            file.and_then(|file| file.take(HEADER_BYTES).read_to_end(&mut header)).is_ok();
        let interpreter = if is_read { interpreter_of(&header) } else { Vec::new() };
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
    fn words_end_at_spaces_and_quotes_only() {
        assert_eq!(split_words(r#"a"b c"d  '' e\ f"#), ["a", "b c", "d", r"e\", "f"]);
        assert_eq!(split_words("a\tb 'open \"to the end"), ["a\tb", "open \"to the end"]);
    }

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
