//! The sending side of a fold: one table for all units of a task.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use howdah_runtime::{Builtin, ShuffleOutput};
use howdah_shuffle::{FoldBatch, FoldTable, Folder};

use super::{Lane, Router};
use crate::failure::OFFSET;
use crate::{Fold, codec};

/// A fold, with the types of its states hidden from the emitter.
pub(crate) trait FoldExit<V>: Sync {
    /// Takes all values out of `batch`. Each comes after the offset of its record.
    fn absorb(&self, batch: &mut FoldBatch<(u64, V)>, lane: &Lane<'_>) -> Result<()>;

    /// Empties the table, at the end of the task.
    fn finish(&self, shuffle: &mut ShuffleOutput<'_>) -> Result<()>;
}

pub(crate) struct Folding<'a, F: Fold<V>, V> {
    fold: &'a F,
    router: Router<'a>,
    table: Mutex<Option<FoldTable<F::State>>>,
}

impl<'a, F: Fold<V>, V> Folding<'a, F, V> {
    pub(crate) fn new(fold: &'a F, router: Router<'a>) -> Self {
        Self { fold, router, table: Mutex::new(None) }
    }

    fn with_table(
        &self,
        shuffle: &mut ShuffleOutput<'_>,
        work: impl FnOnce(&mut FoldTable<F::State>, &mut Spiller<'_, '_, F>) -> Result<()>,
    ) -> Result<()> {
        let mut table = self.table.lock().unwrap_or_else(PoisonError::into_inner);
        let table = table.get_or_insert_with(|| FoldTable::new(shuffle.table_memory()));
        let mut spiller = Spiller {
            fold: self.fold,
            router: self.router,
            shuffle,
            encoded: Vec::new(),
            states: 0,
            bytes: 0,
        };
        // After a failure, the offset stays that of the value that was being folded.
        let offset = OFFSET.get();
        work(table, &mut spiller)?;
        OFFSET.set(offset);
        if spiller.states > 0 {
            let unit = spiller.shuffle.unit();
            unit.count(Builtin::CombineOutputRecords, spiller.states);
            unit.count(Builtin::MapOutputBytes, spiller.bytes);
        }
        Ok(())
    }
}

impl<F: Fold<V>, V> FoldExit<V> for Folding<'_, F, V> {
    fn absorb(&self, batch: &mut FoldBatch<(u64, V)>, lane: &Lane<'_>) -> Result<()> {
        lane.outlet.shuffle(&mut |shuffle, _| {
            self.with_table(shuffle, |table, spiller| table.absorb(batch, spiller))
        })
    }

    fn finish(&self, shuffle: &mut ShuffleOutput<'_>) -> Result<()> {
        self.with_table(shuffle, |table, spiller| table.spill::<(u64, V)>(spiller))
    }
}

/// Runs the user's fold for the table, and sends what leaves the table to the shuffle.
struct Spiller<'a, 'unit, F> {
    fold: &'a F,
    router: Router<'a>,
    shuffle: &'a mut ShuffleOutput<'unit>,
    encoded: Vec<u8>,
    /// What has been sent.
    states: u64,
    bytes: u64,
}

impl<F: Fold<V>, V> Folder<(u64, V)> for Spiller<'_, '_, F> {
    type State = F::State;

    #[inline(always)]
    fn start(&mut self, (offset, value): (u64, V)) -> F::State {
        OFFSET.set(offset);
        self.fold.start(value)
    }

    #[inline(always)]
    fn add(&mut self, state: &mut F::State, (offset, value): (u64, V)) -> Result<()> {
        OFFSET.set(offset);
        self.fold.add(state, value)
    }

    fn size(&mut self, state: &F::State) -> usize {
        codec::weigh(state, &mut self.encoded)
    }

    #[inline(always)]
    fn spill(&mut self, key: &[u8], state: &F::State) -> Result<()> {
        self.encoded.clear();
        self.router.layout.values.encode(state, &mut self.encoded)?;
        // How often a key leaves the table depends on the machine, so each counts once.
        if let Some(sample) = self.shuffle.sample() {
            sample.offer_key(key);
        }
        self.states += 1;
        self.bytes += (key.len() + self.encoded.len()) as u64;
        self.shuffle.push(self.router.partition(key, self.shuffle)?, key, &self.encoded)
    }
}
