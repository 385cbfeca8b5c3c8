//! Splits lines into keys and values, finding line ends and separators in one pass.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::record::line_end_length;
use super::scan::{self, LANES};

/// The rule that a key ends at the Nth separator, and that a line with fewer is all key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PairSplitter {
    separator: Vec<u8>,
    key_fields: usize,
}

impl PairSplitter {
    /// `separator` is literal, and matched without overlap.
    pub fn new(separator: &[u8], key_fields: usize) -> Self {
        // A separator that no line can hold is replaced by one that is simply never found.
        let can_occur =
            !separator.is_empty() && !separator.iter().any(|byte| b"\n\r".contains(byte));
        let separator = if can_occur { separator } else { b"\n" };
        Self { separator: separator.to_vec(), key_fields: key_fields.max(1) }
    }

    /// Calls `pair` with the key and value of each line. Lines end at LF, CR or CRLF.
    #[inline]
    pub fn for_each<E>(
        &self,
        lines: &[u8],
        mut pair: impl FnMut(&[u8], &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.scan(lines, |key, value| pair(&lines[key], &lines[value]))
    }

    /// The key of one line.
    pub fn key_of<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        let end = memchr::memmem::find_iter(line, &self.separator).nth(self.key_fields - 1);
        &line[..end.unwrap_or(line.len())]
    }

    /// The separator.
    pub fn separator(&self) -> &[u8] {
        &self.separator
    }

    /// Appends each line to `out` as key, `separator`, value and LF. Returns the number of lines.
    pub fn rejoin(&self, lines: &[u8], separator: &[u8], out: &mut Vec<u8>) -> u64 {
        let keeps_separator = separator == self.separator;
        let mut count = 0;
        // Lines that would come out as they went in are copied together.
        let mut unchanged = 0..0;
        let Ok(()) = self.scan(lines, |key, value| {
            count += 1;
            let is_unchanged =
                keeps_separator && key.end < value.start && lines.get(value.end) == Some(&b'\n');
            if !is_unchanged || key.start != unchanged.end {
                out.extend_from_slice(
                    &lines[std::mem::replace(&mut unchanged, key.start..key.start)],
                );
            }
            if is_unchanged {
                unchanged.end = value.end + 1;
            } else {
                out.extend_from_slice(&lines[key]);
                end_line(out, separator, &lines[value]);
            }
            Ok::<(), !>(())
        });
        out.extend_from_slice(&lines[unchanged]);
        count
    }

    /// Calls `pair` with the places of each line's key and value.
    #[inline(always)]
    fn scan<E>(
        &self,
        lines: &[u8],
        mut pair: impl FnMut(Range<usize>, Range<usize>) -> Result<(), E>,
    ) -> Result<(), E> {
        let separator = self.separator.as_slice();
        let (chunks, rest) = lines.as_chunks::<LANES>();
        // Padding with line ends closes an unfinished last line.
        let last_chunk = scan::padded(rest, b'\n');

        let mut line_start = 0;
        // Where the field being read starts. Once no key field is left, that is the value.
        let mut field_start = 0;
        let mut key_fields_left = self.key_fields;
        for index in 0..=chunks.len() {
            let base = index * LANES;
            let chunk = chunks.get(index).unwrap_or(&last_chunk);
            let mut ends = scan::mask(chunk, scan::is_line_end);
            let mut candidates = scan::mask(chunk, scan::equals(separator[0])) & !ends;
            loop {
                let this_line = ends ^ ends.wrapping_sub(1);
                let mut in_line = candidates & this_line;
                candidates &= !this_line;
                while in_line != 0 && key_fields_left > 0 {
                    let at = base + in_line.trailing_zeros() as usize;
                    in_line &= in_line - 1;
                    if separator.len() == 1
                        || at >= field_start && lines[at..].starts_with(separator)
                    {
                        field_start = at + separator.len();
                        key_fields_left -= 1;
                    }
                }
                if ends == 0 {
                    break;
                }
                let end = base + ends.trailing_zeros() as usize;
                ends &= ends - 1;
                if line_start >= lines.len() {
                    return Ok(());
                }
                if end < line_start {
                    continue; // The LF of a CRLF.
                }
                let (key_end, value_start) = match key_fields_left {
                    0 => (field_start - separator.len(), field_start),
                    _ => (end, end),
                };
                pair(line_start..key_end, value_start..end)?;
                line_start = end + line_end_length(&lines[end..]);
                key_fields_left = self.key_fields;
            }
        }
        Ok(())
    }
}

/// Completes a line whose key is already in `out`.
#[inline(always)]
pub fn end_line(out: &mut Vec<u8>, separator: &[u8], value: &[u8]) {
    match separator {
        &[byte] => out.push(byte),
        _ => out.extend_from_slice(separator),
    }
    out.extend_from_slice(value);
    out.push(b'\n');
}

#[cfg(test)]
mod tests {
    use super::*;

    fn model(text: &str, separator: &str, key_fields: usize) -> Vec<(Vec<u8>, Vec<u8>)> {
        let split = |line: &str| match line.match_indices(separator).nth(key_fields - 1) {
            Some((at, _)) => (line[..at].into(), line[at + separator.len()..].into()),
            None => (line.into(), Vec::new()),
        };
        text.replace("\r\n", "\n").replace('\r', "\n").lines().map(split).collect()
    }

    #[test]
    fn agrees_with_splitting_a_line_at_a_time() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let alphabet =
                random.choice(["ab\t\n\r", "aaaaaaaaaaaaaaaaaaaaaaabbb\t\n", "a\t"]).unwrap();
            let text: String = (0..random.usize(..300))
                .map(|_| char::from(*random.choice(alphabet.as_bytes()).unwrap()))
                .collect();
            let separator = random.choice(["\t", "\t", "aa", "ab", "\t\t\t", "\n", "a\n"]).unwrap();
            let key_fields = random.usize(1..4);
            let mut pairs = Vec::new();
            let collect = |key: &[u8], value: &[u8]| {
                pairs.push((key.to_vec(), value.to_vec()));
                Ok::<(), ()>(())
            };
            let splitter = PairSplitter::new(separator.as_bytes(), key_fields);
            splitter.for_each(text.as_bytes(), collect).unwrap();
            assert_eq!(pairs, model(&text, separator, key_fields), "{text:?} {separator:?}");

            let joint = random.choice([separator, "="]).unwrap().as_bytes();
            let expected =
                pairs.iter().flat_map(|(key, value)| [key, joint, value, b"\n"].concat());
            let mut joined = Vec::new();
            assert_eq!(splitter.rejoin(text.as_bytes(), joint, &mut joined), pairs.len() as u64);
            assert_eq!(joined, expected.collect::<Vec<_>>(), "{text:?} {separator:?}");
        }
    }
}
