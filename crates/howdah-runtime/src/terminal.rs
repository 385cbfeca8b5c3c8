//! Messages on stderr. They quote file names, counters and scripts, which must stay text.

use std::fmt::Display;
use std::io::Write;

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
