//! Hadoop's globs: `*`, `?`, `[a-z]`, `[^a]`, `[!a]`, nested `{a,b}` and `\` to escape.

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;

use crate::store::{Place, Status};

/// Braces that hold slashes multiply, so a short pattern can stand for billions of walks.
const MAX_ALTERNATIVES: usize = 100_000;
const MAX_EXPANDED_BYTES: usize = 64 << 20;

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

/// The existing places that match `pattern`, sorted.
pub fn matches(pattern: &Place) -> Result<Vec<(Place, Status)>> {
    let mut found = Vec::new();
    for alternative in expand_slashed_braces(&pattern.spelt().to_string_lossy())? {
        let start = pattern.with_path(if alternative.starts_with('/') { "/" } else { "" });
        let mut places = vec![(start, None)];
        for part in alternative.split('/').filter(|part| !part.is_empty()) {
            places = match is_pattern(part) {
                true => children_matching(places, &compile(part)?)?,
                false => places.into_iter().map(|(parent, _)| (parent.child(part), None)).collect(),
            };
        }
        found.extend(existing(places)?);
    }
    found.sort_by(|a, b| a.0.spelt().cmp(b.0.spelt()));
    Ok(found)
}

/// Places, each with its status if a listing has given that.
type Candidates = Vec<(Place, Option<Status>)>;

fn existing(candidates: Candidates) -> Result<Vec<(Place, Status)>> {
    let mut found = Vec::new();
    for (place, known) in candidates {
        let status = if known.is_some() { known } else { place.status()? };
        found.extend(status.map(|status| (place, status)));
    }
    Ok(found)
}

fn children_matching(parents: Candidates, matcher: &Regex) -> Result<Candidates> {
    let mut children = Vec::new();
    for (parent, _) in existing(parents)?.iter().filter(|(_, status)| status.is_directory()) {
        for (child, status) in parent.list().with_context(|| format!("cannot list {parent}"))? {
            if matcher.is_match(&child.name().unwrap_or_default().to_string_lossy()) {
                children.push((child, Some(status)));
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

/// Rewrites `{a/b,c}/d` as `a/b/d` and `c/d`, so that each can be matched a part at a time.
fn expand_slashed_braces(pattern: &str) -> Result<Vec<String>> {
    let (mut done, mut bytes) = (Vec::new(), 0);
    let mut pending = vec![pattern.to_owned()];
    while let Some(pattern) = pending.pop() {
        match first_slashed_braces(&pattern) {
            None => done.push(pattern),
            Some((open, close)) => {
                let (head, tail) = (&pattern[..open], &pattern[close + 1..]);
                let choices = split_list(&pattern[open + 1..close]);
                bytes += choices.len() * (head.len() + tail.len()) + close - open;
                ensure!(
                    done.len() + pending.len() + choices.len() <= MAX_ALTERNATIVES
                        && bytes <= MAX_EXPANDED_BYTES,
                    "its braces give more than {MAX_ALTERNATIVES} alternatives or 64 MiB of them; \
                     use * or name a directory"
                );
                pending.extend(choices.iter().map(|choice| format!("{head}{choice}{tail}")));
            }
        }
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
        let places = matches(&Place::local(root.path().join(pattern))).unwrap();
        let below =
            |place: &Place| place.spelt().strip_prefix(&root).unwrap().display().to_string();
        places.iter().map(|(place, _)| below(place)).collect()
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
        assert!(matches(&Place::local("{a/,b/}".repeat(40))).is_err());
        assert!(matches(&Place::local("{a/,b/}".repeat(16) + &"x".repeat(100_000))).is_err());
    }
}
