//! A stable sort of small entries that visits a key only to load its next few bytes.
//!
//! 1. Skip the bytes that all keys of the group share, so that a long common head costs one pass.
//! 2. Load the next seven bytes of each key into its entry, and sort the entries as integers.
//! 3. Entries that tie, and whose keys go on, form a new group seven bytes deeper.

use bytemuck::{Pod, Zeroable};

use super::radix;
use crate::bytes::{common_prefix, leading_word, prefetch};

/// The key bytes in a rank. The eighth byte says how many of them are real.
const RANK_BYTES: usize = 7;

/// The last byte of the rank of a key that has more bytes than the rank holds.
const GOES_ON: u64 = RANK_BYTES as u64 + 1;

/// How many entries ahead keys are asked for. After the first step they lie in random order.
const PREFETCH_DISTANCE: usize = 16;

/// Stands for a record while it is sorted.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Entry {
    /// What the current step sorts by: first the partition, then some bytes of the key.
    pub(super) rank: u64,
    pub(super) key_start: u32,
    pub(super) key_length: u32,
}

impl Entry {
    /// The bytes of `records` from `depth` into the key on, and how many of them are the key's.
    #[inline(always)]
    fn key_from<'a>(&self, records: &'a [u8], depth: usize) -> (&'a [u8], usize) {
        (&records[self.key_start as usize + depth..], self.key_length as usize - depth)
    }

    #[inline(always)]
    fn prefetch(&self, records: &[u8], depth: usize) {
        prefetch(records, self.key_start as usize + depth);
        prefetch(records, self.key_start as usize + depth + 31);
    }
}

/// Sorts `entries` by their keys in `records`, which ends in padding. `spare` is as long.
#[inline(never)]
pub(super) fn sort(entries: &mut [Entry], spare: &mut [Entry], records: &[u8]) {
    // An explicit stack, because long keys can nest deeper than the thread's stack allows.
    let mut groups = vec![(entries, 0)];
    while let Some((group, depth)) = groups.pop() {
        if let Some((next, depth)) = groups.last() {
            next.iter().take(PREFETCH_DISTANCE).for_each(|entry| entry.prefetch(records, *depth));
        }
        let depth = depth + shared_head(group, records, depth);
        for index in 0..group.len() {
            if let Some(ahead) = group.get(index + PREFETCH_DISTANCE) {
                ahead.prefetch(records, depth);
            }
            let entry = &mut group[index];
            let (bytes, left) = entry.key_from(records, depth);
            entry.rank = leading_word(bytes, left.min(RANK_BYTES)) | GOES_ON.min(left as u64);
        }
        radix::sort(group, spare);
        let ties = group.chunk_by_mut(|a, b| a.rank == b.rank);
        let unsettled = ties.filter(|ties| ties.len() > 1 && ties[0].rank & 0xff == GOES_ON);
        groups.extend(unsettled.map(|ties| (ties, depth + RANK_BYTES)));
    }
}

/// How many bytes after `depth` all keys of `group` have in common.
fn shared_head(group: &[Entry], records: &[u8], depth: usize) -> usize {
    let (head, mut shared) = group[0].key_from(records, depth);
    for (index, entry) in group.iter().enumerate().skip(1) {
        if shared == 0 {
            break;
        }
        if let Some(ahead) = group.get(index + PREFETCH_DISTANCE) {
            ahead.prefetch(records, depth);
        }
        let (bytes, left) = entry.key_from(records, depth);
        shared = common_prefix(head, bytes, shared.min(left));
    }
    shared
}
