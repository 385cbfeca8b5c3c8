//! Lets only some of a task's records through, while `howdah debug` looks for those that make it
//! fail.
//!
//! Records are numbered from 0, over all the task's units. It then has one thread.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::lifeline;
use crate::attempt::{Note, Sifting};

/// The driver is told of this many steps through a selection, and of this many records.
const STEPS: u64 = 256;
const MOST_SHOWN: u64 = 100;

/// Where the end is not known, a step is this fraction of the way so far.
const GROWTH: u64 = 32;

static SIEVE: OnceLock<Sieve> = OnceLock::new();

/// A selection of records, and how far they have been read.
pub struct Sieve {
    /// In order.
    ranges: Vec<Range<u64>>,
    groups: Option<Vec<Range<u64>>>,
    count: u64,
    /// How many steps the driver wants to hear of.
    steps: u64,
    admitted: AtomicU64,
    is_of_maps: bool,
    is_used: AtomicBool,
    /// The number of the next record, and the first from there on that is let through.
    next: AtomicU64,
    next_wanted: AtomicU64,
    /// Where the current step starts and ends.
    step: [AtomicU64; 2],
}

pub(super) fn install(Sifting { ranges, groups, is_stepped }: Sifting, is_of_maps: bool) {
    let (steps, admitted) = (if is_stepped { STEPS } else { 1 }, 0.into());
    let count = ranges.iter().map(|range| range.end - range.start).sum();
    let next_wanted = ranges.first().map_or(u64::MAX, |range| range.start).into();
    let (is_used, next, step) = Default::default();
    SIEVE.get_or_init(|| Sieve {
        ranges,
        groups,
        count,
        steps,
        admitted,
        is_of_maps,
        is_used,
        next,
        next_wanted,
        step,
    });
}

impl Sieve {
    /// The one for what a mapper reads, if there is one.
    pub fn of_maps() -> Option<&'static Self> {
        Self::of(true)
    }

    /// The same for a reducer, which a combiner is not.
    pub fn of_reducers() -> Option<&'static Self> {
        Self::of(false)
    }

    /// Whether this task is one of the many replays of `howdah debug`.
    pub fn is_installed() -> bool {
        SIEVE.get().is_some()
    }

    /// Whether the next record is let through. If so, `text` may be asked what that is.
    ///
    /// Now and then it first calls `settle`, to wait until user code has taken all records so far.
    /// That returns whether the code wants more.
    #[inline]
    pub fn admits(&self, text: impl FnOnce() -> Vec<u8>, settle: impl FnOnce() -> bool) -> bool {
        let number = self.next.load(Relaxed);
        self.next.store(number + 1, Relaxed);
        if number < self.next_wanted.load(Relaxed) {
            return false;
        }
        let later = self.ranges.get(self.ranges.partition_point(|range| range.end <= number + 1));
        self.next_wanted.store(later.map_or(u64::MAX, |range| range.start), Relaxed);
        if number >= self.step[1].load(Relaxed) {
            if !settle() {
                self.next_wanted.store(u64::MAX, Relaxed);
                return false;
            }
            self.begin_step(number);
        }
        if self.admitted.fetch_add(1, Relaxed) < MOST_SHOWN {
            lifeline::tell(&Note::Shown(number, text()));
        }
        true
    }

    /// The numbers of the groups whose single records it sifts, unless it sifts whole groups.
    pub fn groups(&self) -> Option<&[Range<u64>]> {
        self.groups.as_deref()
    }

    /// Whether no further record is let through.
    pub fn is_spent(&self) -> bool {
        self.next_wanted.load(Relaxed) == u64::MAX
    }

    fn of(is_of_maps: bool) -> Option<&'static Self> {
        let sieve = SIEVE.get().filter(|own| own.is_of_maps == is_of_maps)?;
        if !sieve.is_used.swap(true, Relaxed) {
            lifeline::tell(&Note::Reached(0..0));
        }
        Some(sieve)
    }

    /// User code may yet fail of the step before.
    fn begin_step(&self, number: u64) {
        let length =
            if self.count == u64::MAX { number / GROWTH } else { self.count.div_ceil(self.steps) };
        let end = number + length.max(1);
        self.step[1].store(end, Relaxed);
        lifeline::tell(&Note::Reached(self.step[0].swap(number, Relaxed)..end));
    }
}
