//! Java's regular expressions.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Context, Result};
use fancy_regex::{Regex, RegexBuilder};
use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;
use serde::{Deserialize, Serialize};

/// Stands for a byte that is not UTF-8. Like Java's U+FFFD it is no letter, but it moves no offset.
const INVALID: char = '\x1a';

/// What `\h` and `\v` match.
const BLANKS: &str = r"\t\p{Zs}\x{180e}";
const LINE_ENDS: &str = r"\n-\r\x{85}\x{2028}\x{2029}";

const POSIX_CLASSES: [&str; 13] = [
    "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank",
    "Cntrl", "XDigit", "Space",
];

/// Rewrites what Java reads otherwise than Rust: `\w`, `\d`, `\s` and `\p{Alpha}` are ASCII there,
/// `\Q…\E` quotes, and any punctuation may be escaped.
pub(crate) fn translate(pattern: &str) -> String {
    let is_unicode = pattern.starts_with("(?U)");
    let mut rest = pattern.trim_start_matches("(?U)");
    let mut out = String::new();
    while let Some((before, after)) = rest.split_once('\\') {
        out += &without_set_operators(before);
        let mut characters = after.chars();
        let Some(escaped) = characters.next() else { return out + "\\" };
        rest = characters.as_str();
        let class = |name: &str| {
            format!("[[:{}{name}:]]", if escaped.is_ascii_uppercase() { "^" } else { "" })
        };
        let property = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        out += &match (escaped, property) {
            ('w' | 'W', _) if !is_unicode => class("word"),
            ('d' | 'D', _) if !is_unicode => class("digit"),
            ('s' | 'S', _) if !is_unicode => class("space"),
            ('p' | 'P', Some((name, after))) if POSIX_CLASSES.contains(&name) => {
                rest = after;
                class(&name.to_ascii_lowercase())
            }
            ('h' | 'H' | 'v' | 'V', _) => {
                let members = if matches!(escaped, 'h' | 'H') { BLANKS } else { LINE_ENDS };
                format!("[{}{members}]", if escaped.is_ascii_uppercase() { "^" } else { "" })
            }
            ('0', _) => {
                let most = if rest.starts_with(['0', '1', '2', '3']) { 3 } else { 2 };
                let is_octal = |digit: &u8| (b'0'..b'8').contains(digit);
                let digits;
                (digits, rest) =
                    rest.split_at(rest.bytes().take(most).take_while(is_octal).count());
                format!("\\x{:02x}", u8::from_str_radix(digits, 8).unwrap_or(0))
            }
            ('Q', _) => {
                let quoted;
                (quoted, rest) = rest.split_once("\\E").unwrap_or((rest, ""));
                regex_lite::escape(quoted)
            }
            (other, _) if other.is_ascii_alphanumeric() => format!("\\{other}"),
            (other, _) => regex_lite::escape(&other.to_string()),
        };
    }
    out + &without_set_operators(rest)
}

/// In a class, `--` and `~~` are operators to Rust. Anywhere, they may be escaped.
fn without_set_operators(text: &str) -> String {
    text.replace("--", r"-\-").replace("~~", r"~\~")
}

/// A plan holds it as its text.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct JavaRegex {
    pattern: String,
    regex: Regex,
    /// Finds the few texts with which every match begins, if that is quick.
    starts: Option<Prefilter>,
}

impl TryFrom<String> for JavaRegex {
    type Error = anyhow::Error;

    fn try_from(pattern: String) -> Result<Self> {
        let translated = translate(&pattern);
        let regex = RegexBuilder::new(&translated)
            // Each place that is tried counts, so any limit would be one on the length of a line.
            .backtrack_limit(usize::MAX)
            .build()
            .with_context(|| format!("the regular expression `{pattern}`"))?;
        let tree = regex_syntax::parse(&translated).ok();
        let starts =
            tree.and_then(|tree| Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, &tree));
        Ok(Self { pattern, regex, starts: starts.filter(Prefilter::is_fast) })
    }
}

impl From<JavaRegex> for String {
    fn from(regex: JavaRegex) -> Self {
        regex.pattern
    }
}

impl JavaRegex {
    /// The number of its groups, of which the whole match is the first.
    pub(crate) fn groups(&self) -> usize {
        self.regex.captures_len()
    }

    /// What finds the first place in many lines at which a match may start, if anything can.
    pub(super) fn finder(&self) -> Option<impl Fn(&[u8]) -> Option<usize>> {
        let starts = self.starts.as_ref()?;
        Some(|text: &[u8]| Some(starts.find(text, (0..text.len()).into())?.start))
    }

    /// Calls `take` with the place of `group` in each match that has it.
    ///
    /// As in Java, an empty match may follow right after another match.
    pub(super) fn for_each_match(
        &self,
        text: &[u8],
        group: usize,
        mut take: impl FnMut(Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let (text, mut from) = (&*searchable(text), 0);
        while from <= text.len() {
            let (whole, found) = if group == 0 {
                let whole = self.regex.find_from_pos(text, from)?;
                (whole, whole)
            } else {
                let groups = self.regex.captures_from_pos(text, from)?;
                groups.map_or((None, None), |groups| (groups.get(0), groups.get(group)))
            };
            let Some(whole) = whole.map(|whole| whole.range()) else { break };
            found.map(|found| take(found.range())).transpose()?;
            let step = text[whole.end..].chars().next().map_or(1, char::len_utf8);
            from = whole.end + if whole.is_empty() { step } else { 0 };
        }
        Ok(())
    }
}

fn searchable(text: &[u8]) -> Cow<'_, str> {
    str::from_utf8(text).map(Cow::from).unwrap_or_else(|_| {
        let chunks = text.utf8_chunks();
        chunks
            .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().map(|_| INVALID)))
            .collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, text: &[u8], group: usize) -> Vec<Vec<u8>> {
        let mut found = Vec::new();
        let take = |range: Range<usize>| {
            found.push(text[range].to_vec());
            Ok(())
        };
        JavaRegex::try_from(pattern.to_owned()).unwrap().for_each_match(text, group, take).unwrap();
        found
    }

    #[test]
    fn patterns_mean_what_they_do_in_java() {
        for (pattern, text, group, expected) in [
            (r"\w+", "née ٣", 0, &["n", "e"][..]),
            (r"(?U)\w+", "née", 0, &["née"]),
            (r"[\d\p{Upper}.]+", "a1.Bé", 0, &["1.B"]),
            (r"[^\S]", "a\u{a0} ", 0, &[" "]),
            (r"\<\Q[a]\E\>", "<[a]>", 0, &["<[a]>"]),
            (r"(?<=x)(.)\1", "aaxbb", 1, &["b"]),
            (r"\H\h\H", "ab\tcd e", 0, &["b\tc", "d e"]),
            (r"[+--]+\011x", "a+,-\tx", 0, &["+,-\tx"]),
            (r"(?<=x)y", &("a ".repeat(600_000) + "xy"), 0, &["y"]),
            (r"a*", "aaé", 0, &["aa", "", ""]),
            (r"(a)|b", "ba", 1, &["a"]),
        ] {
            let expected: Vec<_> = expected.iter().map(|text| text.as_bytes()).collect();
            assert_eq!(matches(pattern, text.as_bytes(), group), expected, "{pattern}");
        }
        assert_eq!(matches(r"\S+", b"caf\xe9 x", 0), [&b"caf\xe9"[..], b"x"]);
    }
}
