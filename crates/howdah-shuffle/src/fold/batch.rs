//! Records on their way into the table, and the form that keys take there.

use anyhow::Result;

/// Enough to hide the wait for memory, and few enough to stay in the first cache.
pub(super) const BATCH_RECORDS: usize = 256;

/// A batch of long keys or of large values is full sooner.
const BATCH_BYTES: usize = 64 << 10;

const INLINE_BYTES: usize = 16;

/// A key of up to 16 bytes, or the place of a longer one.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Key {
    /// A short key, as four pieces that may overlap. For a long one, its hash and its offset.
    pub(super) words: [u64; 2],
    pub(super) length: usize,
}

impl Key {
    /// Overlapping loads cover any length from 4 to 16 without a branch, and read no other byte.
    #[inline(always)]
    fn short(key: &[u8]) -> Self {
        let length = key.len();
        let words = if length >= 4 {
            let piece = |at: usize| {
                key[at..].first_chunk().map_or(0, |bytes| u64::from(u32::from_le_bytes(*bytes)))
            };
            let [a, b, c, d] = piece_offsets(length);
            [piece(a) | piece(b) << 32, piece(c) | piece(d) << 32]
        } else if let (Some(&first), Some(&last)) = (key.first(), key.last()) {
            [u64::from_le_bytes([first, key[length / 2], last, 0, 0, 0, 0, 0]), 0]
        } else {
            [0, 0]
        };
        Self { words, length }
    }

    #[inline(always)]
    pub(super) fn is_long(self) -> bool {
        self.length > INLINE_BYTES
    }

    /// The bytes of a long key, whose place is in `long_keys`.
    #[inline(always)]
    pub(super) fn long_bytes(self, long_keys: &[u8]) -> &[u8] {
        &long_keys[self.words[1] as usize..][..self.length]
    }

    /// Calls `take` with the key's bytes.
    #[inline(always)]
    pub(super) fn with_bytes<T>(self, long_keys: &[u8], take: impl FnOnce(&[u8]) -> T) -> T {
        let mut bytes = [0; INLINE_BYTES];
        let pieces: [[u8; 4]; 4] = bytemuck::cast(self.words.map(u64::to_le_bytes));
        if self.length < 4 {
            bytes[..4].copy_from_slice(&pieces[0]);
        } else if !self.is_long() {
            for (piece, at) in pieces.iter().zip(piece_offsets(self.length)) {
                bytes[at..at + 4].copy_from_slice(piece);
            }
        }
        take(if self.is_long() { self.long_bytes(long_keys) } else { &bytes[..self.length] })
    }
}

#[inline(always)]
fn piece_offsets(length: usize) -> [usize; 4] {
    let step = length / 8 * 4;
    [0, step, length - 4 - step, length - 4]
}

/// Keys with values of type `V`, in the order in which they came.
pub struct FoldBatch<V> {
    pub(super) records: Vec<(Key, V)>,
    pub(super) long_keys: Vec<u8>,
    most_records: usize,
}

impl<V> Default for FoldBatch<V> {
    fn default() -> Self {
        Self { records: Vec::new(), long_keys: Vec::new(), most_records: BATCH_RECORDS }
    }
}

impl<V> FoldBatch<V> {
    /// Adds a record, and returns whether the batch must now go to the table.
    #[inline(always)]
    #[must_use]
    pub fn push(&mut self, key: &[u8], value: V) -> bool {
        if key.len() <= INLINE_BYTES {
            self.records.push((Key::short(key), value));
            return self.records.len() >= self.most_records;
        }
        let place = Key { words: [0, self.long_keys.len() as u64], length: key.len() };
        self.long_keys.extend_from_slice(key);
        self.records.push((place, value));
        self.records.len() >= self.most_records || self.long_keys.len() >= BATCH_BYTES
    }

    /// Whether it holds no record.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// Says about how many bytes each of the next values owns.
    pub fn expect_values_of(&mut self, bytes: usize) {
        self.most_records = (BATCH_BYTES / bytes.max(1)).min(BATCH_RECORDS);
    }

    pub(super) fn len(&self) -> usize {
        self.records.len()
    }

    pub(super) fn drain(&mut self, mut take: impl FnMut(&[u8], V) -> Result<()>) -> Result<()> {
        for (key, value) in self.records.drain(..) {
            key.with_bytes(&self.long_keys, |key| take(key, value))?;
        }
        self.long_keys.clear();
        Ok(())
    }
}
