//! The hash table itself: small slots, probed linearly, that point into a list of entries.
//!
//! Entries stand in the order in which their keys first came. Frequent keys come early, so they
//! share a few cache lines, and get the slot that they hash to again whenever the table grows.

use std::hash::BuildHasher;

use anyhow::Result;
use foldhash::fast::RandomState;

use super::batch::{BATCH_RECORDS, FoldBatch, Key};
use super::{Folder, HeapEstimate};
use crate::bytes::prefetch;

/// A slot is 0 if it is free. Else it has a tag of the hash, above the entry's number from 1.
const ENTRY_MASK: u32 = (1 << 24) - 1;

const FIRST_SLOTS: usize = 1 << 10;

/// The entries of a table with no more slots than this are in a core's own cache anyway.
const CACHED_SLOTS: usize = 1 << 14;

const HUGE_PAGE_BYTES: usize = 2 << 20;

pub(super) struct Slots<S> {
    /// A power of two of them, at most half in use.
    slots: Vec<u32>,
    entries: Vec<(Key, S)>,
    long_keys: Vec<u8>,
    hasher: RandomState,
}

impl<S> Slots<S> {
    /// Reserves addresses for `memory` bytes, which cost nothing until they are used.
    pub(super) fn new(memory: usize) -> Self {
        Self {
            slots: vec![0; FIRST_SLOTS],
            entries: on_huge_pages(memory / size_of::<(Key, S)>() + BATCH_RECORDS),
            long_keys: on_huge_pages(memory),
            hasher: RandomState::default(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether slots could not number the entries of another batch.
    pub(super) fn is_full(&self) -> bool {
        self.len() + BATCH_RECORDS > ENTRY_MASK as usize
    }

    /// The bytes in use, with the slots as they may be once they have grown.
    pub(super) fn memory(&self) -> usize {
        self.len() * (size_of::<(Key, S)>() + 4 * size_of::<u32>()) + self.long_keys.len()
    }

    /// Folds in the records of `batch`, after passes that ask for their slots, entries and keys.
    pub(super) fn absorb<V>(
        &mut self,
        batch: &mut FoldBatch<V>,
        folder: &mut impl Folder<V, State = S>,
        heap: &mut HeapEstimate,
    ) -> Result<()> {
        while 2 * (self.len() + batch.len()) > self.slots.len() {
            self.grow();
        }
        let mask = self.slots.len() - 1;
        let hashes = &mut [0; BATCH_RECORDS][..batch.len()];
        for ((key, _), hash) in batch.records.iter_mut().zip(&mut *hashes) {
            if key.is_long() {
                key.words[0] = self.hasher.hash_one(key.long_bytes(&batch.long_keys));
            }
            *hash = self.hash(*key);
            prefetch(&self.slots, *hash as usize & mask);
        }
        for hash in hashes.iter_mut().filter(|_| self.slots.len() > CACHED_SLOTS) {
            // The slots passed over cannot change, so the last pass may start where this one ends.
            let at = self.next_candidate(*hash, *hash as usize);
            *hash = *hash & !(mask as u64) | at as u64;
            let number = self.slots[at] & ENTRY_MASK;
            // An entry may lie across two cache lines. The second then has the start of the next.
            prefetch(&self.entries, (number as usize).wrapping_sub(1));
            prefetch(&self.entries, number as usize);
        }
        if self.slots.len() > CACHED_SLOTS && !batch.long_keys.is_empty() {
            hashes.iter().for_each(|hash| self.prefetch_long_key(*hash as usize & mask));
        }
        for ((key, value), &hash) in batch.records.drain(..).zip(&*hashes) {
            let is_measured = heap.count::<S>();
            match self.find(key, hash, &batch.long_keys) {
                Ok(entry) => {
                    let state = &mut self.entries[entry].1;
                    let before = if is_measured { folder.size(state) } else { 0 };
                    folder.add(state, value)?;
                    if is_measured {
                        heap.measure(before, folder.size(state));
                    }
                }
                Err(slot) => {
                    let state = folder.start(value);
                    if is_measured {
                        heap.measure(0, folder.size(&state));
                    }
                    let key = self.keep(key, &batch.long_keys);
                    self.entries.push((key, state));
                    self.slots[slot] = tag(hash) | self.len() as u32;
                }
            }
        }
        batch.long_keys.clear();
        Ok(())
    }

    /// Empties the table, and keeps its memory.
    pub(super) fn drain(&mut self, mut take: impl FnMut(&[u8], &S) -> Result<()>) -> Result<()> {
        self.slots.fill(0);
        for (key, state) in self.entries.drain(..) {
            key.with_bytes(&self.long_keys, |key| take(key, &state))?;
        }
        self.long_keys.clear();
        Ok(())
    }

    #[inline(always)]
    fn hash(&self, key: Key) -> u64 {
        let [low, high] = key.words;
        match key.is_long() {
            true => low,
            false => self.hasher.hash_one((low, high.wrapping_add(key.length as u64))),
        }
    }

    /// Asks for the bytes of the key in `slot`, if there is one and it is long.
    #[inline(always)]
    fn prefetch_long_key(&self, slot: usize) {
        let entry = self.entries.get(((self.slots[slot] & ENTRY_MASK) as usize).wrapping_sub(1));
        if let Some((key, _)) = entry.filter(|(key, _)| key.is_long()) {
            let bytes = key.long_bytes(&self.long_keys);
            prefetch(bytes, 0);
            prefetch(bytes, bytes.len() - 1);
        }
    }

    /// The entry of a batch's `key`, or else the free slot for it.
    #[inline(always)]
    fn find(&self, key: Key, hash: u64, long_keys: &[u8]) -> Result<usize, usize> {
        let mut at = hash as usize;
        loop {
            at = self.next_candidate(hash, at);
            let Some(entry) = ((self.slots[at] & ENTRY_MASK) as usize).checked_sub(1) else {
                return Err(at);
            };
            let own = self.entries[entry].0;
            let is_same = match key.is_long() {
                true => {
                    own.length == key.length
                        && own.long_bytes(&self.long_keys) == key.long_bytes(long_keys)
                }
                false => own == key,
            };
            if is_same {
                return Ok(entry);
            }
            at += 1;
        }
    }

    /// The first slot from `at` on that is free or has the tag of `hash`.
    #[inline(always)]
    fn next_candidate(&self, hash: u64, mut at: usize) -> usize {
        loop {
            at &= self.slots.len() - 1;
            let slot = self.slots[at];
            if slot & !ENTRY_MASK == tag(hash) || slot == 0 {
                return at;
            }
            at += 1;
        }
    }

    /// Makes a batch's `key` the table's own.
    fn keep(&mut self, mut key: Key, long_keys: &[u8]) -> Key {
        if key.is_long() {
            let offset = self.long_keys.len() as u64;
            self.long_keys.extend_from_slice(key.long_bytes(long_keys));
            key.words[1] = offset;
        }
        key
    }

    #[cold]
    fn grow(&mut self) {
        let count = 2 * std::mem::take(&mut self.slots).len();
        let mut slots = on_huge_pages(count);
        slots.resize(count, 0);
        for ((key, _), number) in self.entries.iter().zip(1..) {
            let hash = self.hash(*key);
            let mut at = hash as usize & (count - 1);
            while slots[at] != 0 {
                at = (at + 1) & (count - 1);
            }
            slots[at] = tag(hash) | number;
        }
        self.slots = slots;
    }
}

#[inline(always)]
fn tag(hash: u64) -> u32 {
    (hash >> 32) as u32 & !ENTRY_MASK
}

/// An empty vector whose room lies on huge pages, but for the start, which a small job stays in.
fn on_huge_pages<T>(capacity: usize) -> Vec<T> {
    let mut vector = Vec::<T>::with_capacity(capacity);
    let start = vector.as_mut_ptr().cast::<u8>();
    let skipped =
        (start.addr() + HUGE_PAGE_BYTES / 8).next_multiple_of(HUGE_PAGE_BYTES) - start.addr();
    let length = (capacity * size_of::<T>()).saturating_sub(skipped);
    howdah_os::prefer_huge_pages(start.wrapping_add(skipped), length);
    vector
}
