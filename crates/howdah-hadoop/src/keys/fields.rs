//! The `-k` options of `KeyFieldBasedComparator` and `KeyFieldBasedPartitioner`.

use std::ops::Range;

use anyhow::{Context, Result};
use memchr::{memchr, memmem};
use regex_lite::Regex;
use serde::{Deserialize, Serialize};

/// Some ranges of a key, given by fields and bytes.
#[derive(Serialize, Deserialize)]
pub struct KeyFields {
    separator: Vec<u8>,
    pub(super) specs: Vec<Spec>,
}

/// One `-k`. Fields and bytes count from 1, and an end of 0 is the end of the key or the field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Spec {
    start_field: usize,
    start_byte: usize,
    end_field: usize,
    end_byte: usize,
    pub(super) numeric: bool,
    pub(super) reverse: bool,
}

impl KeyFields {
    /// Parses options such as `-k1,1 -k2,2nr`. Hadoop ignores every other word, `-rn` included.
    pub fn parse(options: &str, separator: &str) -> Result<Self> {
        let mut whole_key = Spec { start_field: 1, start_byte: 1, ..Spec::default() };
        let mut specs = Vec::new();
        let mut words = options.split_ascii_whitespace();
        while let Some(word) = words.next() {
            whole_key.numeric |= matches!(word, "-n" | "-nr");
            whole_key.reverse |= matches!(word, "-r" | "-nr");
            if let Some(text) = if word == "-k" { words.next() } else { word.strip_prefix("-k") } {
                specs.push(Spec::parse(text).with_context(|| {
                    format!("`-k{text}` is not of the form -kFIELD[.BYTE][nr][,FIELD[.BYTE][nr]], counted from 1")
                })?);
            }
        }
        for spec in specs.iter_mut().filter(|spec| !spec.numeric && !spec.reverse) {
            (spec.numeric, spec.reverse) = (whole_key.numeric, whole_key.reverse);
        }
        if specs.is_empty() {
            specs.push(whole_key);
        }
        Ok(Self { separator: separator.into(), specs })
    }

    /// The last field at which one of its ranges starts.
    pub(crate) fn last_start_field(&self) -> usize {
        self.specs.iter().map(|spec| spec.start_field).max().unwrap_or(1)
    }

    /// The bytes of `key` that `spec` picks, or `None` if they would start beyond its end.
    ///
    /// The range runs backward if, as in `-k1.5,1`, its start has passed the end of a short field.
    #[inline]
    pub(super) fn range(&self, key: &[u8], spec: &Spec) -> Option<Range<usize>> {
        let first = self.field(key, spec.start_field)?;
        let start = first.start + spec.start_byte - 1;
        if start >= key.len() {
            return None;
        }
        let last = match spec.end_field {
            0 => None,
            same if same == spec.start_field => Some(first),
            other => self.field(key, other),
        };
        let end = last.map_or(key.len(), |last| {
            if spec.end_byte == 0 { last.end } else { last.start + spec.end_byte }
        });
        Some(start..end.min(key.len()))
    }

    /// Where Hadoop takes field `number` to be, which may be past the end of the key.
    ///
    /// It steps over one byte of each separator when it measures fields, but over all of them when
    /// it adds the fields up. So a longer separator shifts each field further than the one before.
    #[inline]
    fn field(&self, key: &[u8], number: usize) -> Option<Range<usize>> {
        let separator_from = |from: usize| {
            let found = match *self.separator {
                [byte] => memchr(byte, &key[from..]),
                _ => memmem::find(&key[from..], &self.separator),
            };
            found.map(|at| from + at)
        };
        let mut start = 0;
        for _ in 1..number {
            start = separator_from(start)? + 1;
        }
        let shift = (number - 1) * (self.separator.len() - 1);
        Some(start + shift..separator_from(start).unwrap_or(key.len()) + shift)
    }
}

impl Spec {
    fn parse(text: &str) -> Option<Self> {
        let form = Regex::new(r"^(\d+)(?:\.(\d+))?[nr]*(?:,(\d+)(?:\.(\d+))?[nr]*)?$").ok()?;
        let parts = form.captures(text)?;
        let number = |index, default| match parts.get(index) {
            Some(digits) => digits.as_str().parse::<u32>().ok().map(|number| number as usize),
            None => Some(default),
        };
        Some(Self {
            // Hadoop reads field 0 as field 1, but byte 0 from outside the key.
            start_field: number(1, 1)?.max(1),
            start_byte: number(2, 1).filter(|&byte| byte > 0)?,
            end_field: number(3, 0)?,
            end_byte: number(4, 0)?,
            numeric: text.contains('n'),
            reverse: text.contains('r'),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pick<'a>(options: &str, separator: &str, key: &'a str) -> Option<&'a str> {
        let fields = KeyFields::parse(options, separator).unwrap();
        fields.range(key.as_bytes(), &fields.specs[0]).map(|range| &key[range])
    }

    #[test]
    fn ranges_follow_hadoop() {
        assert_eq!(pick("-k 2,3", ".", "a.bb.c.d"), Some("bb.c"));
        assert_eq!(pick("-k2", ".", "a.bb.c"), Some("bb.c"));
        assert_eq!(pick("-k1.2,1.4", ".", "ab.cd"), Some("b.c"));
        assert_eq!(pick("-k2,9", ".", "a.b.c"), Some("b.c"));
        assert_eq!(pick("-k2,2", ".", "a..c"), Some(""));
        assert_eq!(pick("-k2,2", ".", "a."), None);
        assert_eq!(pick("-k3,3", ".", "a.b"), None);
    }

    #[test]
    fn a_long_separator_shifts_the_fields() {
        assert_eq!(pick("-k2,2", "<>", "a<>bb<>cc<>d"), Some("bb<"));
        assert_eq!(pick("-k3,3", "<>", "a<>bb<>cc<>d"), Some("c<>"));
    }

    #[test]
    fn malformed_specs_are_refused() {
        for options in ["-kx", "-k1,", "-k1.0", "-k1,1g", "-k1,1,2", "-k99999999999"] {
            assert!(KeyFields::parse(options, "\t").is_err(), "{options}");
        }
    }
}
