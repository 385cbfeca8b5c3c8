//! A hash table in a file, which is used where it is mapped.
//!
//! ```text
//! file    = record* padding start* buckets:u64           in the machine's own byte order
//! record  = key_length:varint value_length:varint key value      in the order of the keys' hashes
//! start   = u64                                          each bucket's first record, and the end
//! ```

use std::hash::BuildHasher;
use std::io::{BufWriter, Write};
use std::marker::PhantomData;
use std::path::Path;

use anyhow::{Result, ensure};
use foldhash::quality::FixedState;
use howdah_shuffle::varints;
use serde::{Deserialize, Serialize};

use super::{CachedFile, Held};
use crate::codec::Form;
use crate::{Data, Emit};

const WORD: usize = size_of::<u64>();

/// Few enough to lie in a cache line or two, and enough for the starts to stay in the cache.
const PAIRS_IN_A_BUCKET: usize = 2;

/// A lookup table in the cache, from [`Session::share_map`](crate::Session::share_map).
///
/// All tasks of a machine share one copy, and a lookup decodes only the values that it returns.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct SharedMap<K, V> {
    file: Held,
    values: Form,
    types: PhantomData<fn() -> (K, V)>,
}

impl<K: Data, V: Data> SharedMap<K, V> {
    /// The first value of `key`, which may be given in any way that it could be [emitted](Emit).
    pub fn get(&self, key: impl Emit<Owned = K>) -> Option<V> {
        self.find(&key, |values| values.next().map(|value| self.decode(value)))
    }

    /// All values of `key`, in the order in which they were shared.
    pub fn get_all(&self, key: impl Emit<Owned = K>) -> Vec<V> {
        self.find(&key, |values| values.map(|value| self.decode(value)).collect())
    }

    /// Whether `key` has any value.
    pub fn contains(&self, key: impl Emit<Owned = K>) -> bool {
        self.find(&key, |values| values.next().is_some())
    }

    pub(crate) fn new(file: Held) -> Self {
        Self { file, values: Form::of::<V>(), types: PhantomData }
    }

    /// The records go to a draft as they come, and from there to their places.
    pub(crate) fn write(path: &Path, pairs: impl Iterator<Item = Result<(K, V)>>) -> Result<()> {
        Form::ensure_ordered::<K>()?;
        let values = Form::of::<V>();
        let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        let mut writer = BufWriter::new(&draft);
        let (mut entries, mut offset) = (Vec::new(), 0);
        let (mut lengths, mut bytes) = (Vec::new(), Vec::new());
        for pair in pairs {
            let (key, value) = pair?;
            Form::Key.encode(&key, &mut bytes)?;
            let key_length = bytes.len();
            values.encode(&value, &mut bytes)?;
            ensure!(
                u32::try_from(bytes.len()).is_ok(),
                "a pair of a shared map is past the limit of 4 GiB"
            );
            entries.push((hash(&bytes[..key_length]), offset));
            varints::push(&mut lengths, [key_length, bytes.len() - key_length]);
            for part in [&mut lengths, &mut bytes] {
                writer.write_all(part)?;
                offset += part.len();
                part.clear();
            }
        }
        writer.flush()?;
        entries.sort_unstable();
        write_table(path, &entries, &CachedFile::open(draft.path().to_owned())?)
    }

    /// Calls `take` with the encoded values of `key`.
    fn find<T>(
        &self,
        key: &impl Emit,
        take: impl FnOnce(&mut dyn Iterator<Item = &[u8]>) -> T,
    ) -> T {
        let mut encoded = Vec::new();
        let key = key.as_compact().unwrap_or_else(|| {
            Form::Key.encode(&key.view(), &mut encoded).unwrap_or_else(|error| panic!("{error:#}"));
            &encoded
        });
        let bytes = self.file.bytes();
        let (buckets, words) =
            bytemuck::cast_slice::<u8, u64>(bytes).split_last().expect("a map ends in its count");
        let buckets = *buckets as usize;
        let starts = &words[words.len() - buckets - 1..][bucket(hash(key), buckets)..];
        let mut records = &bytes[starts[0] as usize..starts[1] as usize];
        let pairs = std::iter::from_fn(|| take_record(&mut records));
        take(&mut pairs.filter(|(own, _)| *own == key).map(|(_, value)| value))
    }

    fn decode(&self, value: &[u8]) -> V {
        self.values.decode(value).unwrap_or_else(|error| panic!("{error:#}"))
    }
}

impl<K, V> Clone for SharedMap<K, V> {
    fn clone(&self) -> Self {
        Self { file: self.file.clone(), ..*self }
    }
}

/// Writes the records of `draft` whose hashes and offsets are the sorted `entries`.
fn write_table(path: &Path, entries: &[(u64, usize)], draft: &[u8]) -> Result<()> {
    let mut writer = BufWriter::new(fs_err::File::create_new(path)?);
    let (buckets, mut starts, mut end) = (entries.len() / PAIRS_IN_A_BUCKET + 1, Vec::new(), 0);
    for &(hash, offset) in entries {
        starts.resize(starts.len().max(bucket(hash, buckets) + 1), end as u64);
        let mut rest = &draft[offset..];
        take_record(&mut rest);
        let record = &draft[offset..draft.len() - rest.len()];
        writer.write_all(record)?;
        end += record.len();
    }
    starts.resize(buckets + 1, end as u64);
    starts.push(buckets as u64);
    writer.write_all(&[0; WORD][..end.next_multiple_of(WORD) - end])?;
    writer.write_all(bytemuck::cast_slice(&starts))?;
    Ok(writer.flush()?)
}

/// Takes the first key and value off `records`.
#[inline]
fn take_record<'a>(records: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let ([key_length, value_length], pair) = varints::take(records)?;
    *records = &pair[key_length + value_length..];
    Some(pair[..key_length + value_length].split_at(key_length))
}

/// It may differ between builds, but the driver and its tasks are one binary.
fn hash(key: &[u8]) -> u64 {
    FixedState::default().hash_one(key)
}

/// Buckets are in the order of their hashes.
fn bucket(hash: u64, count: usize) -> usize {
    ((u128::from(hash) * count as u128) >> u64::BITS) as usize
}
