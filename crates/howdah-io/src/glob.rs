//! Hadoop's globs: `*`, `?`, `[a-z]`, `[^a]`, `[!a]`, nested `{a,b}` and `\` to escape.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;

/// Braces that hold slashes multiply, so a short pattern can stand for billions of walks.
const MAX_ALTERNATIVES: usize = 100_000;

/// Whether `text` means anything other than the path that it spells.
pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '[', '{', '\\'])
}

/// Splits a list of patterns at the commas that stand outside braces.
pub fn split_list(list: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let mut start = 0;
    for (at, byte, depth) in punctuation(list) {
        if byte == b',' && depth == 0 {
            items.push(&list[start..at]);
            start = at + 1;
        }
    }
    items.push(&list[start..]);
    items
}

/// The existing paths that match `pattern`, sorted.
pub fn matches(pattern: &str) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for alternative in expand_slashed_braces(pattern)? {
        let mut paths = vec![PathBuf::from(if alternative.starts_with('/') { "/" } else { "." })];
        for part in alternative.split('/').filter(|part| !part.is_empty()) {
            paths = children_matching(&paths, part)?;
        }
        found.extend(paths);
    }
    found.sort();
    Ok(found)
}

fn children_matching(parents: &[PathBuf], part: &str) -> Result<Vec<PathBuf>> {
    let mut children = Vec::new();
    if !is_pattern(part) {
        for child in parents.iter().map(|parent| parent.join(part)) {
            if exists(&child)? {
                children.push(child);
            }
        }
        return Ok(children);
    }
    let matcher = compile(part)?;
    for parent in parents.iter().filter(|parent| parent.is_dir()) {
        for entry in fs_err::read_dir(parent)? {
            let entry = entry?;
            if matcher.is_match(&entry.file_name().to_string_lossy()) {
                children.push(entry.path());
            }
        }
    }
    Ok(children)
}

/// Translates one part of a path. `globset` would match `?` and `[é]` by byte, and so miss files.
fn compile(part: &str) -> Result<Regex> {
    let mut regex = String::from("(?s)^");
    let (mut open_braces, mut in_class) = (0, false);
    let mut characters = part.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '-' if in_class => regex.push('-'),
            ']' if in_class => {
                in_class = false;
                regex.push(']');
            }
            '[' if !in_class => {
                in_class = true;
                let negated = characters.next_if(|next| matches!(next, '!' | '^')).is_some();
                regex.push_str(if negated { "[^" } else { "[" });
            }
            '*' if !in_class => regex.push_str(".*"),
            '?' if !in_class => regex.push('.'),
            '{' if !in_class => {
                open_braces += 1;
                regex.push_str("(?:");
            }
            ',' if !in_class && open_braces > 0 => regex.push('|'),
            '}' if !in_class && open_braces > 0 => {
                open_braces -= 1;
                regex.push(')');
            }
            _ => {
                let literal = if character == '\\' { characters.next() } else { Some(character) };
                let literal = literal.context("a glob cannot end in a backslash")?;
                regex.push_str(&regex_lite::escape(&literal.to_string()));
            }
        }
    }
    regex.push('$');
    Regex::new(&regex).context("this is not a valid glob")
}

/// Whether the name exists, if only as a broken link. Being denied a look is an error.
pub(crate) fn exists(path: &Path) -> Result<bool> {
    use ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    match fs_err::symlink_metadata(path) {
        Ok(_) => Ok(true),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidFilename) => {
            Ok(false)
        }
        Err(error) => Err(error.into()),
    }
}

/// Rewrites `{a/b,c}/d` as `a/b/d` and `c/d`, so that each can be matched a part at a time.
fn expand_slashed_braces(pattern: &str) -> Result<Vec<String>> {
    let mut done = Vec::new();
    let mut pending = vec![pattern.to_owned()];
    while let Some(pattern) = pending.pop() {
        match first_slashed_braces(&pattern) {
            None => done.push(pattern),
            Some((open, close)) => {
                let (head, tail) = (&pattern[..open], &pattern[close + 1..]);
                let choices = split_list(&pattern[open + 1..close]);
                pending.extend(choices.iter().map(|choice| format!("{head}{choice}{tail}")));
            }
        }
        ensure!(
            done.len() + pending.len() <= MAX_ALTERNATIVES,
            "its braces give more than {MAX_ALTERNATIVES} alternatives; use * or name a directory"
        );
    }
    Ok(done)
}

fn first_slashed_braces(pattern: &str) -> Option<(usize, usize)> {
    let mut open = 0;
    for (at, byte, depth) in punctuation(pattern) {
        match (byte, depth) {
            (b'{', 1) => open = at,
            (b'}', 1) if pattern[open..at].contains('/') => return Some((open, at)),
            _ => {}
        }
    }
    None
}

/// Each unescaped brace and comma: its position, itself, and how many pairs it is in or part of.
fn punctuation(pattern: &str) -> impl Iterator<Item = (usize, u8, usize)> {
    let (mut depth, mut escaped) = (0, false);
    pattern.bytes().enumerate().filter_map(move |(at, byte)| {
        if std::mem::take(&mut escaped) {
            return None;
        }
        escaped = byte == b'\\';
        depth += usize::from(byte == b'{');
        let mark = matches!(byte, b'{' | b'}' | b',').then_some((at, byte, depth));
        depth = depth.saturating_sub(usize::from(byte == b'}'));
        mark
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(files: &[&str], pattern: &str) -> Vec<String> {
        let root = tempfile::Builder::new().prefix("glob").tempdir().unwrap();
        for file in files {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "").unwrap();
        }
        let paths = matches(&format!("{}/{pattern}", root.path().display())).unwrap();
        paths.iter().map(|path| path.strip_prefix(&root).unwrap().display().to_string()).collect()
    }

    #[test]
    fn lists_split_outside_braces() {
        assert_eq!(split_list(r"a,{b,{c,d}},e\,f"), ["a", "{b,{c,d}}", r"e\,f"]);
    }

    #[test]
    fn braces_nest_and_may_hold_slashes() {
        let files = ["a/b/x", "c/x", "d/e/x", "z/x"];
        assert_eq!(found(&files, "{c,{a/b,d/*}}/x"), ["a/b/x", "c/x", "d/e/x"]);
        assert_eq!(found(&["log", "log.1", "log.2"], "log{,.1}"), ["log", "log.1"]);
    }

    #[test]
    fn two_stars_are_one_star() {
        assert_eq!(found(&["a/x", "a/b/x"], "**/x"), ["a/x"]);
        assert_eq!(found(&["ax", "b/ax"], "**x"), ["ax"]);
    }

    #[test]
    fn classes_and_escapes() {
        assert_eq!(found(&["a1", "a2", "a*"], "a[!1*]"), ["a2"]);
        assert_eq!(found(&["a1", "a*"], r"a\*"), ["a*"]);
    }

    #[test]
    fn wildcards_stand_for_characters_not_bytes() {
        assert_eq!(found(&["né", "no", "nee"], "n?"), ["no", "né"]);
        assert_eq!(found(&["né", "nö", "no"], "n[éö]"), ["né", "nö"]);
    }

    #[test]
    fn a_brace_bomb_is_refused() {
        assert!(matches(&"{a/,b/}".repeat(40)).is_err());
    }
}
