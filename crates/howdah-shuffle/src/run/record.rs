//! Writes and reads records whose keys are stored as a difference from the key before.

use std::ops::Range;

use anyhow::{Result, anyhow};

use crate::bytes::{PADDING, append};
use crate::varints;

/// A key and, right behind it, its value. Bytes of no meaning may follow.
#[derive(Clone, Copy)]
pub(crate) struct Packed<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) key_length: usize,
    pub(crate) value_length: usize,
}

/// Appends a record whose key begins with `shared` bytes of the previous one.
#[inline(always)]
pub(super) fn encode(out: &mut Vec<u8>, shared: usize, record: Packed<'_>) {
    let (rest, size) = (record.key_length - shared, record.value_length);
    varints::push(out, [shared, rest, size]);
    append(out, &record.bytes[shared..], rest + size);
}

/// A position among encoded records, with the whole key of the record there.
///
/// The records are passed to each call, so that the cursor can be stored beside them.
#[derive(Default)]
pub(crate) struct Cursor {
    /// The current key, followed by at least [`PADDING`] bytes of no meaning.
    padded_key: Vec<u8>,
    key_length: usize,
    shared: usize,
    /// The current value. The next record starts at its end.
    value: Range<usize>,
}

impl Cursor {
    /// Moves to just before the record at `position`. `key` has at least its shared bytes.
    pub(crate) fn seek(&mut self, position: usize, key: &[u8]) {
        self.padded_key.clear();
        self.padded_key.extend_from_slice(key);
        self.padded_key.resize(key.len() + PADDING, 0);
        self.key_length = key.len();
        self.value = position..position;
    }

    /// Moves to the next record, or returns false if `records` holds no more.
    #[inline(always)]
    pub(crate) fn advance(&mut self, records: &[u8]) -> Result<bool> {
        if self.value.end == records.len() {
            return Ok(false);
        }
        let ([shared, rest, size], body) =
            varints::take(&records[self.value.end..]).ok_or_else(malformed)?;
        let at = records.len() - body.len();
        if shared > self.key_length || rest + size > body.len() {
            return Err(malformed());
        }
        self.shared = shared;
        self.key_length = shared + rest;
        if self.padded_key.len() < self.key_length + PADDING {
            self.padded_key.resize(self.key_length + PADDING, 0);
        }
        let target = &mut self.padded_key[shared..];
        match body.first_chunk::<PADDING>() {
            Some(bytes) if rest <= PADDING => target[..PADDING].copy_from_slice(bytes),
            _ => target[..rest].copy_from_slice(&body[..rest]),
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

#[cold]
fn malformed() -> anyhow::Error {
    anyhow!("a scratch file holds a malformed record")
}
