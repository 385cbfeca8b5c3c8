//! Writes and reads records whose keys are stored as a difference from the key before.

use std::ops::Range;

use anyhow::{Result, anyhow};

/// Spare bytes after a cursor's key, so that short copies and word loads need no exact length.
const KEY_PADDING: usize = 32;

/// Appends a record whose key begins with `shared` bytes of the previous one.
#[inline]
pub(super) fn encode(out: &mut Vec<u8>, shared: usize, key: &[u8], value: &[u8]) {
    let rest = &key[shared..];
    let lengths = [shared, rest.len(), value.len()];
    if (shared | rest.len() | value.len()) < 0x80 {
        out.extend_from_slice(&lengths.map(|length| length as u8));
    } else {
        for mut length in lengths {
            while length >= 0x80 {
                out.push(length as u8 | 0x80);
                length >>= 7;
            }
            out.push(length as u8);
        }
    }
    out.extend_from_slice(rest);
    out.extend_from_slice(value);
}

/// A position among encoded records, with the whole key of the record there.
///
/// The records are passed to each call, so that the cursor can be stored beside them.
#[derive(Default)]
pub(crate) struct Cursor {
    /// The current key, followed by at least [`KEY_PADDING`] bytes of no meaning.
    padded_key: Vec<u8>,
    key_length: usize,
    shared: usize,
    /// The current value. The next record starts at its end.
    value: Range<usize>,
}

impl Cursor {
    /// Moves to just before the record at `position`, whose key is `key`.
    pub(crate) fn seek(&mut self, position: usize, key: &[u8]) {
        self.padded_key.clear();
        self.padded_key.extend_from_slice(key);
        self.padded_key.resize(key.len() + KEY_PADDING, 0);
        self.key_length = key.len();
        self.value = position..position;
    }

    /// Moves to the next record, or returns false if `records` holds no more.
    #[inline(always)]
    pub(crate) fn advance(&mut self, records: &[u8]) -> Result<bool> {
        let mut at = self.value.end;
        let [shared, rest, size] = match records[at..] {
            [] => return Ok(false),
            [shared, rest, size, ..] if (shared | rest | size) < 0x80 => {
                at += 3;
                [shared, rest, size].map(usize::from)
            }
            _ => long_lengths(records, &mut at).ok_or_else(malformed)?,
        };
        if shared > self.key_length || rest + size > records.len() - at {
            return Err(malformed());
        }
        self.shared = shared;
        self.key_length = shared + rest;
        if self.padded_key.len() < self.key_length + KEY_PADDING {
            self.padded_key.resize(self.key_length + KEY_PADDING, 0);
        }
        let target = &mut self.padded_key[shared..];
        match records[at..].first_chunk::<KEY_PADDING>() {
            // A copy of fixed size is two moves, where one of varying size is a call.
            Some(bytes) if rest <= KEY_PADDING => target[..KEY_PADDING].copy_from_slice(bytes),
            _ => target[..rest].copy_from_slice(&records[at..at + rest]),
        }
        self.value = at + rest..at + rest + size;
        Ok(true)
    }

    #[inline]
    pub(crate) fn key(&self) -> &[u8] {
        &self.padded_key[..self.key_length]
    }

    /// The key, and at least a word of other bytes after it.
    #[inline]
    pub(crate) fn padded_key(&self) -> &[u8] {
        &self.padded_key
    }

    /// How many bytes the key has in common with the one before.
    #[inline]
    pub(crate) fn shared(&self) -> usize {
        self.shared
    }

    #[inline]
    pub(crate) fn value<'a>(&self, records: &'a [u8]) -> &'a [u8] {
        &records[self.value.clone()]
    }

    /// Where the current record ends.
    #[inline]
    pub(crate) fn end(&self) -> usize {
        self.value.end
    }
}

fn long_lengths(records: &[u8], at: &mut usize) -> Option<[usize; 3]> {
    let (lengths, rest) = postcard::take_from_bytes::<[u32; 3]>(&records[*at..]).ok()?;
    *at = records.len() - rest.len();
    Some(lengths.map(|length| length as usize))
}

#[cold]
fn malformed() -> anyhow::Error {
    anyhow!("a scratch file holds a malformed record")
}
