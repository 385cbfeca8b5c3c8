//! Hadoop's partitioners for text keys, to the bit: arithmetic wraps, and bytes are signed.

use howdah_shuffle::partition::{by_hash, java_hash, java_step, of_hash};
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
        let hash = match self {
            _ if partitions == 1 => return 0,
            Self::KeyBytes => return by_hash(key, partitions),
            Self::JavaString => String::from_utf8_lossy(key)
                .encode_utf16()
                .fold(0, |hash, unit| java_step(hash, unit.into())),
            Self::Fields(fields) => {
                // In Hadoop the key passes through a string, which replaces invalid UTF-8.
                let text = String::from_utf8_lossy(key);
                let key = text.as_bytes();
                let ranges = fields.specs.iter().filter_map(|spec| fields.range(key, spec));
                ranges.fold(0, |hash, range| java_hash(hash, key.get(range).unwrap_or_default()))
            }
        };
        of_hash(hash, partitions)
    }
}
