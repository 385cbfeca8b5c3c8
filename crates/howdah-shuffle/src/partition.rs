//! Which partition gets a key: by its hash, or by its place among a sample of all keys.

use std::mem::take;
use std::ops::Range;

use bstr::BString;
use serde::{Deserialize, Serialize};

/// A sample has this many keys for each partition, which evens them out to about a tenth.
const KEYS_PER_PARTITION: usize = 400;

/// But it takes up no more than this. It cannot go by the memory granted, or the parts would.
const MAX_SAMPLE_BYTES: usize = 3 << 20;

/// What each key counts for besides its bytes.
const KEY_OVERHEAD: usize = 32;

/// A cut needs only enough of a key to tell it from its neighbours.
pub(crate) const MAX_SAMPLE_KEY_BYTES: usize = 512;

/// The partition that Hadoop's `HashPartitioner` gives to a `Text` of these bytes.
#[inline]
pub fn by_hash(key: &[u8], partitions: u32) -> u32 {
    if partitions == 1 { 0 } else { of_hash(java_hash(1, key), partitions) }
}

/// The partition that Hadoop gives to this hash code.
#[inline]
pub fn of_hash(hash: i32, partitions: u32) -> u32 {
    (hash & i32::MAX).cast_unsigned() % partitions
}

/// One step of Java's usual hash.
#[inline]
pub fn java_step(hash: i32, unit: i32) -> i32 {
    hash.wrapping_mul(31).wrapping_add(unit)
}

/// Java's usual hash, over signed bytes.
#[inline]
pub fn java_hash(seed: i32, bytes: &[u8]) -> i32 {
    let fold = |seed, bytes: &[u8]| {
        bytes.iter().fold(seed, |hash, byte| java_step(hash, byte.cast_signed().into()))
    };
    // Hashing each group of four from zero lets the groups overlap in the processor.
    let (groups, rest) = bytes.as_chunks::<4>();
    let shifted = |hash: i32| hash.wrapping_mul(31_i32.pow(4));
    fold(groups.iter().fold(seed, |hash, group| shifted(hash).wrapping_add(fold(0, group))), rest)
}

/// The keys from `start` up to, but without, `end`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct KeyRange {
    pub(crate) start: Vec<u8>,
    pub(crate) end: Option<Vec<u8>>,
}

impl KeyRange {
    /// From the start of this one to the end of `last`.
    #[must_use]
    pub fn through(&self, last: &Self) -> Self {
        Self { start: self.start.clone(), end: last.end.clone() }
    }

    #[inline]
    pub(crate) fn ends_after(&self, key: &[u8]) -> bool {
        self.end.as_deref().is_none_or(|end| key < end)
    }
}

/// The keys that drew the lowest lots.
///
/// A lot depends on the record alone, so the sample is the same however tasks share the records.
#[derive(Serialize, Deserialize)]
pub struct KeySample {
    partitions: usize,
    /// Each lot, and where in `keys` its key is.
    drawn: Vec<(u64, Range<u32>)>,
    keys: BString,
    /// The lowest lot that has found no room. No higher one can be in the sample either.
    lot_limit: u64,
}

impl KeySample {
    /// An empty sample, from which to cut `partitions` ranges.
    pub fn new(partitions: u32) -> Self {
        Self {
            partitions: partitions as usize,
            drawn: Vec::new(),
            keys: BString::default(),
            lot_limit: u64::MAX,
        }
    }

    /// Offers the record at `place`, a number that no other record has.
    #[inline]
    pub fn offer_record(&mut self, place: u64, key: &[u8]) {
        let lot = scramble(place);
        if lot < self.lot_limit {
            self.push(lot, &key[..key.len().min(MAX_SAMPLE_KEY_BYTES)]);
            let bytes = self.keys.len() + KEY_OVERHEAD * self.drawn.len();
            if self.drawn.len() > 2 * self.most_keys() || bytes > 2 * MAX_SAMPLE_BYTES {
                self.trim();
            }
        }
    }

    /// Offers a key that is to count once, however often it is offered.
    #[inline]
    pub fn offer_key(&mut self, key: &[u8]) {
        self.offer_record(crc32fast::hash(key).into(), key);
    }

    /// Adds what another task has drawn.
    pub fn absorb(&mut self, other: Self) {
        for (lot, place) in &other.drawn {
            if *lot < self.lot_limit {
                self.push(*lot, key_at(&other.keys, place));
            }
        }
        self.lot_limit = self.lot_limit.min(other.lot_limit);
        self.trim();
    }

    /// A range for each partition, in order, with about the same share of the sample in each.
    pub fn into_ranges(mut self) -> Vec<KeyRange> {
        self.trim();
        let mut keys: Vec<_> =
            self.drawn.iter().map(|(_, place)| key_at(&self.keys, place)).collect();
        keys.sort_unstable();
        let cut = |partition: usize| {
            keys.get(partition * keys.len() / self.partitions).map(|key| key.to_vec())
        };
        let range = |partition| KeyRange {
            start: cut(partition).filter(|_| partition > 0).unwrap_or_default(),
            end: (partition + 1 < self.partitions).then(|| cut(partition + 1).unwrap_or_default()),
        };
        (0..self.partitions).map(range).collect()
    }

    fn most_keys(&self) -> usize {
        self.partitions * KEYS_PER_PARTITION
    }

    fn push(&mut self, lot: u64, key: &[u8]) {
        let start = self.keys.len() as u32;
        self.keys.extend_from_slice(key);
        self.drawn.push((lot, start..self.keys.len() as u32));
    }

    fn trim(&mut self) {
        let (mut drawn, keys) = (take(&mut self.drawn), take(&mut self.keys));
        let key = |own: &(u64, Range<u32>)| key_at(&keys, &own.1);
        // This sort makes use of the front, which is in order since the last time.
        drawn.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| key(a).cmp(key(b))));
        drawn.dedup_by(|a, b| a.0 == b.0 && key(a) == key(b));
        let mut bytes = 0;
        let first_without_room = drawn.iter().enumerate().find(|(index, (_, place))| {
            bytes += place.len() + KEY_OVERHEAD;
            *index == self.most_keys() || bytes > MAX_SAMPLE_BYTES
        });
        let limit = self.lot_limit.min(first_without_room.map_or(u64::MAX, |(_, (lot, _))| *lot));
        self.lot_limit = limit;
        drawn.iter().take_while(|own| own.0 < limit).for_each(|own| self.push(own.0, key(own)));
    }
}

fn key_at<'a>(keys: &'a [u8], place: &Range<u32>) -> &'a [u8] {
    &keys[place.start as usize..place.end as usize]
}

/// A fixed shuffle of all 64-bit numbers: the last step of SplitMix64.
#[inline]
fn scramble(number: u64) -> u64 {
    let step = |number: u64, shift: u32, factor| (number ^ number >> shift).wrapping_mul(factor);
    step(step(step(number, 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb), 31, 1)
}
