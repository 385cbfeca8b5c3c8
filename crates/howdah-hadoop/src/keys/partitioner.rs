//! Hadoop's partitioners for text keys, to the bit: arithmetic wraps, and bytes are signed.

use serde::{Deserialize, Serialize};

use super::KeyFields;

/// Which reducer gets a key.
#[derive(Serialize, Deserialize)]
pub(crate) enum Partitioner {
    /// The default, `HashPartitioner`.
    KeyBytes,
    /// `KeyFieldBasedPartitioner` without options, which hashes the key as a Java string.
    JavaString,
    /// `KeyFieldBasedPartitioner` with options.
    Fields(KeyFields),
}

impl Partitioner {
    #[inline]
    pub(crate) fn partition(&self, key: &[u8], partitions: u32) -> u32 {
        if partitions == 1 { 0 } else { (self.hash(key) & i32::MAX).cast_unsigned() % partitions }
    }

    fn hash(&self, key: &[u8]) -> i32 {
        match self {
            Self::KeyBytes => hash_bytes(1, key),
            Self::JavaString => String::from_utf8_lossy(key)
                .encode_utf16()
                .fold(0, |hash, unit| step(hash, unit.into())),
            Self::Fields(fields) => {
                // In Hadoop the key passes through a string, which replaces invalid UTF-8.
                let text = String::from_utf8_lossy(key);
                let key = text.as_bytes();
                let ranges = fields.specs.iter().filter_map(|spec| fields.range(key, spec));
                ranges.fold(0, |hash, range| hash_bytes(hash, key.get(range).unwrap_or_default()))
            }
        }
    }
}

fn step(hash: i32, unit: i32) -> i32 {
    hash.wrapping_mul(31).wrapping_add(unit)
}

fn hash_bytes(seed: i32, bytes: &[u8]) -> i32 {
    let fold = |seed, bytes: &[u8]| {
        bytes.iter().fold(seed, |hash, byte| step(hash, byte.cast_signed().into()))
    };
    // Hashing each group of four from zero lets the groups overlap in the processor.
    let (groups, rest) = bytes.as_chunks::<4>();
    let shifted = |hash: i32| hash.wrapping_mul(31_i32.pow(4));
    fold(groups.iter().fold(seed, |hash, group| shifted(hash).wrapping_add(fold(0, group))), rest)
}
