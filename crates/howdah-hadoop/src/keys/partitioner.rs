//! Hadoop's partitioners, to the bit: arithmetic wraps, and bytes are signed.

use howdah_io::writable::{Kind, to_double, to_long};
use howdah_shuffle::partition::{java_hash, java_step, of_hash};
use serde::{Deserialize, Serialize};

use super::KeyFields;

/// Which reducer gets a key.
#[derive(Serialize, Deserialize)]
pub enum Partitioner {
    /// The default, `HashPartitioner`.
    HashCode,
    /// `KeyFieldBasedPartitioner` without options, which hashes the key as a Java string.
    JavaString,
    /// `KeyFieldBasedPartitioner` with options.
    Fields(KeyFields),
    /// `TotalOrderPartitioner` with a file: the sort key at which each later partition starts.
    Ranges(Vec<Vec<u8>>),
    /// The same without one. The runtime cuts the ranges once the maps are done.
    Sampled,
}

impl Partitioner {
    /// `key` is a field of this `kind`, and is ordered by `sort_key`.
    #[inline]
    pub fn partition(&self, kind: Kind, key: &[u8], sort_key: &[u8], partitions: u32) -> u32 {
        let hash = match self {
            _ if partitions == 1 => return 0,
            Self::Sampled => return 0,
            Self::Ranges(starts) => {
                return starts.partition_point(|start| start.as_slice() <= sort_key) as u32;
            }
            Self::HashCode => hash_code(kind, key),
            Self::JavaString => String::from_utf8_lossy(kind.text(key, &mut Vec::new()))
                .encode_utf16()
                .fold(0, |hash, unit| java_step(hash, unit.into())),
            Self::Fields(fields) => {
                // In Hadoop the key passes through a string, which replaces invalid UTF-8.
                let mut buffer = Vec::new();
                let text = String::from_utf8_lossy(kind.text(key, &mut buffer));
                let key = text.as_bytes();
                let ranges = fields.specs.iter().filter_map(|spec| fields.range(key, spec));
                ranges.fold(0, |hash, range| java_hash(hash, key.get(range).unwrap_or_default()))
            }
        };
        of_hash(hash, partitions)
    }
}

#[inline]
fn hash_code(kind: Kind, key: &[u8]) -> i32 {
    match kind {
        Kind::Text | Kind::Bytes | Kind::TypedBytes => java_hash(1, key),
        Kind::Null => 0,
        Kind::Boolean => (to_long(key) == 0).into(),
        Kind::Float => (to_double(key) as f32).to_bits().cast_signed(),
        Kind::Double => to_double(key).to_bits() as i32,
        Kind::Byte | Kind::Short | Kind::Int | Kind::Long | Kind::VInt | Kind::VLong => {
            to_long(key) as i32
        }
    }
}
