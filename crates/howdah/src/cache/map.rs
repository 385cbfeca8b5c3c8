//! A hash table in a file, which is used where it is mapped.
//!
//! ```text
//! file    = record* padding entry* start* count:u64      in the machine's own byte order
//! record  = key_length:varint value_length:varint key value
//! entry   = hash:u64 offset:u64                          one for each record, in that order
//! start   = u64                                          each bucket's first entry, and the end
//! ```

use std::hash::BuildHasher;
use std::io::{BufWriter, Write};
use std::marker::PhantomData;
use std::path::Path;

use anyhow::{Result, ensure};
use foldhash::quality::FixedState;
use howdah_shuffle::varints;
use serde::{Deserialize, Serialize};

use super::Held;
use crate::codec::Form;
use crate::{Data, Emit, Session};

const WORD: usize = size_of::<u64>();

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

    pub(crate) fn create(
        session: &Session,
        pairs: impl Iterator<Item = Result<(K, V)>>,
    ) -> Result<Self> {
        Form::ensure_ordered::<K>()?;
        let values = Form::of::<V>();
        Ok(Self {
            file: session.hold(|path| Self::write(path, values, pairs))?,
            values,
            types: PhantomData,
        })
    }

    fn write(path: &Path, values: Form, pairs: impl Iterator<Item = Result<(K, V)>>) -> Result<()> {
        let mut writer = BufWriter::new(fs_err::File::create_new(path)?);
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
            entries.push([hash(&bytes[..key_length]), offset as u64]);
            varints::push(&mut lengths, [key_length, bytes.len() - key_length]);
            for part in [&mut lengths, &mut bytes] {
                writer.write_all(part)?;
                offset += part.len();
                part.clear();
            }
        }
        entries.sort_unstable();
        writer.write_all(&[0; WORD][..offset.next_multiple_of(WORD) - offset])?;
        writer.write_all(bytemuck::cast_slice(&entries))?;
        let (count, mut start) = (entries.len(), 0);
        for wanted in 0..=count {
            start += entries[start..]
                .iter()
                .take_while(|[hash, _]| bucket(*hash, count) < wanted)
                .count();
            writer.write_all(&(start as u64).to_ne_bytes())?;
        }
        writer.write_all(&(count as u64).to_ne_bytes())?;
        Ok(writer.flush()?)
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
        let (count, words) =
            bytemuck::cast_slice::<u8, u64>(bytes).split_last().expect("a map ends in its count");
        let count = *count as usize;
        let (entries, starts) = words[words.len() - 3 * count - 1..].split_at(2 * count);
        let wanted = hash(key);
        let own = bucket(wanted, count);
        let entries =
            &entries.as_chunks().0[starts[own] as usize..starts[count.min(own + 1)] as usize];
        take(&mut entries.iter().filter(|[hash, _]| *hash == wanted).filter_map(|[_, offset]| {
            let ([key_length, value_length], record) = varints::take(&bytes[*offset as usize..])?;
            (record[..key_length] == *key).then(|| &record[key_length..][..value_length])
        }))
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

/// It may differ between builds, but the driver and its tasks are one binary.
fn hash(key: &[u8]) -> u64 {
    FixedState::default().hash_one(key)
}

/// There are as many buckets as entries, in the order of their hashes.
fn bucket(hash: u64, count: usize) -> usize {
    ((u128::from(hash) * count as u128) >> u64::BITS) as usize
}
