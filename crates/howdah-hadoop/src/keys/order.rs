//! `KeyFieldBasedComparator`, as an encoding of keys instead of a comparison of them.
//!
//! The shuffle sorts by a *sort key* made of the fields that the options pick. The real key travels
//! with the value, less the longest stretch that the sort key holds unchanged:
//!
//! ```text
//! payload = before:varint after:varint stretch:varint stretch's start in the sort key:varint
//!           the key before the stretch, the key after it, the value
//! ```

use std::ops::Range;

use anyhow::{Context, Result};
use howdah_shuffle::key::{push_bytes, push_count, reverse};
use howdah_shuffle::varints;
use serde::{Deserialize, Serialize};

use super::{KeyFields, number};

/// The first byte of each range's part of a sort key.
const MISSING: u8 = 0;
const BACKWARD: u8 = 1;
const PRESENT: u8 = 2;

/// An order of keys by some of their fields. Keys that tie stay in input order.
#[derive(Serialize, Deserialize)]
pub struct KeyOrder(pub KeyFields);

/// A key and its value, in the form that the shuffle takes.
#[derive(Default)]
pub struct Encoded {
    /// What the record is ordered by.
    pub sort_key: Vec<u8>,
    /// The rest of the key, and the value.
    pub payload: Vec<u8>,
}

impl KeyOrder {
    /// Plain byte order, for a job that must order records by something other than their keys.
    pub(crate) fn of_bytes() -> Result<Self> {
        KeyFields::parse("", "\t").map(Self)
    }

    /// The same, backward.
    pub(crate) fn of_bytes_reversed() -> Result<Self> {
        KeyFields::parse("-r", "\t").map(Self)
    }

    /// Replaces `out` with `key` and `value`, to be sorted as if the key were `ordered_as`.
    ///
    /// Of those two keys, one is a prefix of the other.
    #[inline]
    pub fn encode(&self, ordered_as: &[u8], key: &[u8], value: &[u8], out: &mut Encoded) {
        let (stretch, start) = self.write_sort_key(ordered_as, &mut out.sort_key);
        let stretch = stretch.start.min(key.len())..stretch.end.min(key.len());
        let (before, after) = (&key[..stretch.start], &key[stretch.end..]);
        out.payload.clear();
        varints::push(&mut out.payload, [before.len(), after.len(), stretch.len(), start]);
        for bytes in [before, after, value].into_iter().filter(|bytes| !bytes.is_empty()) {
            out.payload.extend_from_slice(bytes);
        }
    }

    /// Appends the real key to `out`, and returns the value.
    #[inline]
    pub fn decode<'a>(sort_key: &[u8], payload: &'a [u8], out: &mut Vec<u8>) -> Result<&'a [u8]> {
        let decoded = varints::take(payload).and_then(|([before, after, stretch, start], rest)| {
            let (before, rest) = rest.split_at_checked(before)?;
            let (after, value) = rest.split_at_checked(after)?;
            let parts = [before, sort_key.get(start..start + stretch)?, after];
            parts
                .into_iter()
                .filter(|part| !part.is_empty())
                .for_each(|part| out.extend_from_slice(part));
            Some(value)
        });
        decoded.context("a scratch file holds a malformed key")
    }

    /// Returns the longest range of `key` that went into `sort_key` as it is, and where it went.
    #[inline]
    pub(super) fn write_sort_key(
        &self,
        key: &[u8],
        sort_key: &mut Vec<u8>,
    ) -> (Range<usize>, usize) {
        sort_key.clear();
        let mut longest = (0..0, 0);
        for spec in &self.0.specs {
            let start = sort_key.len();
            match self.0.range(key, spec) {
                None => sort_key.push(MISSING),
                Some(range) if spec.numeric => {
                    sort_key.push(PRESENT);
                    // Hadoop reads one byte even of an empty range.
                    number::push(sort_key, &key[range.start..range.end.max(range.start + 1)]);
                }
                Some(range) if range.end < range.start => {
                    // Hadoop compares the negative lengths.
                    sort_key.push(BACKWARD);
                    push_count(sort_key, range.start - range.end);
                    reverse(&mut sort_key[start + 1..]);
                }
                Some(range) => {
                    sort_key.push(PRESENT);
                    let is_unchanged = push_bytes(sort_key, &key[range.clone()]) && !spec.reverse;
                    if is_unchanged && range.len() > longest.0.len() {
                        longest = (range, start + 1);
                    }
                }
            }
            if spec.reverse {
                reverse(&mut sort_key[start..]);
            }
        }
        longest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_start_past_the_end_of_its_field_orders_by_how_far() {
        let order = KeyOrder(KeyFields::parse("-k1.4,1", ".").unwrap());
        let sort_keys = ["zz", "z.zzz", "yy.zz", "xxx.z", "aaaa"].map(|key| {
            let mut sort_key = Vec::new();
            order.write_sort_key(key.as_bytes(), &mut sort_key);
            sort_key
        });
        assert!(sort_keys.is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn decoding_gives_back_the_key_and_the_value() {
        let mut random = fastrand::Rng::with_seed(5);
        for options in ["-k1,1", "-k2,2nr -k1,1", "-k3 -k1.2,2.1r", "-r", "-k2.3,2.1 -k2,2"] {
            let order = KeyOrder(KeyFields::parse(options, ".").unwrap());
            for _ in 0..2000 {
                let length = random.choice([3, 12, 400]).unwrap();
                let key: Vec<u8> = (0..random.usize(..length))
                    .map(|_| b"abcdef77..\0"[random.usize(..11)])
                    .collect();
                let (mut encoded, mut decoded) = (Encoded::default(), Vec::new());
                let longer = [&key[..], b".more"].concat();
                order.encode(
                    &longer[..random.usize(..=longer.len())],
                    &key,
                    b"value",
                    &mut encoded,
                );
                let value =
                    KeyOrder::decode(&encoded.sort_key, &encoded.payload, &mut decoded).unwrap();
                assert_eq!((decoded, value), (key, &b"value"[..]));
            }
        }
    }
}
