//! Turns slices, which may end anywhere, into stretches that end only between groups.
//!
//! ```text
//! slices      | a a b b c | c c d e e | e e e e e | e f f g |
//! stretches   | a a b b c   c c|d e e   e e e e e   e|f f g |
//! ```
//!
//! Whoever cuts a slice hands its first group over to the thread that has the slice before. So a
//! group of any size streams through one thread, while the others merge ahead of it.

use std::cell::Cell;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use anyhow::Result;

use super::relay::{Handover, Relay, lock};
use super::slicer::Slicer;
use super::tree::{Merge, Record};
use crate::{Run, varints};

/// Where one stretch may end and the next begin.
#[derive(Clone, Copy)]
pub enum Cuts {
    /// Between any two records.
    Anywhere,
    /// Between different keys.
    BetweenKeys,
    /// Between keys that differ in their head, whose length this gives. No head begins another.
    BetweenGroups(fn(&[u8]) -> Result<usize>),
    /// Nowhere: one thread gets all records, in a single stretch.
    Nowhere,
}

/// Where the current stretch gets its next record.
#[derive(PartialEq)]
enum Feed {
    Merge,
    Handover,
    Nothing,
}

/// The stretches of records that one thread gets. Only an empty input has an empty one.
pub struct Stretches<'a, 'runs> {
    relay: &'a Relay,
    /// The slicer, and how many slices it has cut.
    slicer: &'a Mutex<(Slicer<'runs>, usize)>,
    runs: &'a [Run],
    cuts: Cuts,
    /// The current stretch has, or has had, the slices from `first_slice` up to `next_slice`.
    first_slice: &'a Cell<usize>,
    next_slice: usize,
    feed: Feed,
    merge: Merge,
    handover: Handover,
    /// The current record's place in the handover.
    key: Range<usize>,
    value: Range<usize>,
}

impl<'a, 'runs> Stretches<'a, 'runs> {
    pub(super) fn new(
        relay: &'a Relay,
        slicer: &'a Mutex<(Slicer<'runs>, usize)>,
        runs: &'a [Run],
        cuts: Cuts,
        first_slice: &'a Cell<usize>,
    ) -> Self {
        let (merge, handover, key, value) = Default::default();
        let (next_slice, feed) = (0, Feed::Nothing);
        Self {
            relay,
            slicer,
            runs,
            cuts,
            first_slice,
            next_slice,
            feed,
            merge,
            handover,
            key,
            value,
        }
    }

    /// Ends the current stretch and its turn, and begins another unless none is left.
    ///
    /// A thread must call this until it returns false, and read each stretch to its end.
    pub fn next_stretch(&mut self) -> Result<bool> {
        if self.first_slice.get() < self.next_slice {
            self.relay.pass_turn(self.first_slice.get(), self.next_slice)?;
            self.first_slice.set(self.next_slice);
        }
        while let Some(slice) = self.cut(lock(self.slicer))? {
            if slice == 0 || self.hand_over_front(slice)? {
                // Slices and handovers pass from thread to thread.
                howdah_os::shed_foreign_memory();
                self.first_slice.set(slice);
                (self.next_slice, self.feed) = (slice + 1, Feed::Merge);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Moves to the next record of the stretch, or returns false after its last.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<bool> {
        Ok(self.feed == Feed::Merge && self.merge.advance()? || self.advance_beyond_slice()?)
    }

    /// The record that [`advance`](Self::advance) has moved to.
    #[inline(always)]
    pub fn record(&self) -> Record<'_> {
        if self.feed == Feed::Merge {
            return self.merge.record();
        }
        let records = &self.handover.records;
        let (key, value) = (&records[self.key.clone()], &records[self.value.clone()]);
        Record { key, value, repeats_key: None }
    }

    fn advance_beyond_slice(&mut self) -> Result<bool> {
        loop {
            let goes_on = match self.feed {
                Feed::Merge => !matches!(self.cuts, Cuts::Anywhere),
                Feed::Handover => {
                    let records = &self.handover.records;
                    if let Some(([key, value], rest)) = varints::take(&records[self.value.end..]) {
                        let start = records.len() - rest.len();
                        self.key = start..start + key;
                        self.value = self.key.end..self.key.end + value;
                        return Ok(true);
                    }
                    self.handover.is_whole
                }
                Feed::Nothing => return Ok(false),
            };
            self.feed = if goes_on { self.extend()? } else { Feed::Nothing };
            if self.feed == Feed::Merge {
                return self.merge.advance();
            }
        }
    }

    /// Adds the next slice to the stretch, or the front of it if another thread has it.
    fn extend(&mut self) -> Result<Feed> {
        let slicer = lock(self.slicer);
        if slicer.1 == self.next_slice {
            let is_cut = self.cut(slicer)?.is_some();
            self.next_slice += usize::from(is_cut);
            return Ok(if is_cut { Feed::Merge } else { Feed::Nothing });
        }
        drop(slicer);
        self.handover = self.relay.take_over(self.next_slice)?;
        self.next_slice += usize::from(self.handover.is_whole);
        self.value = 0..0;
        Ok(Feed::Handover)
    }

    /// Starts to merge the next slice, and returns its number. There is always a slice 0.
    fn cut(&mut self, mut slicer: MutexGuard<'_, (Slicer<'_>, usize)>) -> Result<Option<usize>> {
        self.relay.ensure_going()?;
        let number = slicer.1;
        if !slicer.0.cut(&mut self.merge.slice)? && number > 0 {
            return Ok(None);
        }
        slicer.1 += 1;
        drop(slicer);
        self.merge.start(self.runs)?;
        Ok(Some(number))
    }

    /// Gives away the first group of `slice`, and returns whether any record is left.
    fn hand_over_front(&mut self, slice: usize) -> Result<bool> {
        self.merge.advance()?;
        let first_key = self.merge.record().key;
        let head = match self.cuts {
            Cuts::Anywhere => {
                self.merge.put_back();
                return Ok(true);
            }
            Cuts::BetweenKeys => None,
            Cuts::BetweenGroups(head_length) => Some(first_key[..head_length(first_key)?].to_vec()),
            Cuts::Nowhere => Some(Vec::new()),
        };
        let mut records = Vec::new();
        let is_whole = loop {
            let Record { key, value, .. } = self.merge.record();
            varints::push(&mut records, [key.len(), value.len()]);
            records.extend_from_slice(key);
            records.extend_from_slice(value);
            if !self.merge.advance()? {
                break true;
            }
            let next = self.merge.record();
            if !head
                .as_ref()
                .map_or(next.repeats_key == Some(true), |head| next.key.starts_with(head))
            {
                break false;
            }
        };
        self.merge.put_back();
        self.relay.hand_over(slice, Handover { records, is_whole })?;
        Ok(!is_whole)
    }
}
