//! What word processors and web pages do to a command line.

use std::ffi::OsString;

/// Hyphens and dashes that they put in the place of `-`.
pub const DASHES: [char; 5] = ['‐', '‑', '–', '—', '−'];

const QUOTES: [char; 5] = ['‘', '’', '“', '”', '„'];
const NO_BREAK_SPACE: char = '\u{a0}';

/// The likely cause of a failure, if any of `arguments` looks pasted.
pub fn hint(arguments: &[OsString]) -> Option<String> {
    let arguments: Vec<_> = arguments.iter().map(|own| own.to_string_lossy()).collect();
    arguments.iter().flat_map(|own| own.split(' ')).find_map(|word| {
        let is_option = word.trim_start_matches(DASHES).starts_with(char::is_alphabetic);
        let (what, plain) = match word {
            _ if word.starts_with(DASHES) && is_option => ("a typographic dash", "-"),
            _ if word.split('=').any(|own| own.starts_with(QUOTES)) => ("a curly quote", "' or \""),
            _ if word.contains(NO_BREAK_SPACE) => ("a no-break space", "space"),
            _ => return None,
        };
        Some(format!("`{word}` has {what}; if it was pasted, type a plain {plain} there"))
    })
}
