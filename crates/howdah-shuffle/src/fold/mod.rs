//! Folds the values of equal keys in a hash table, before any sort.
//!
//! Records arrive in a [batch](FoldBatch), so that the memory for all of them can be asked for
//! before any is needed. The table spills when it is full, and steps aside for a while when keys
//! repeat too little to pay for it.

mod batch;
mod heap;
mod slots;

use anyhow::Result;

pub use batch::FoldBatch;
use heap::HeapEstimate;
use slots::Slots;

/// The table reviews whether it pays each time it has taken this many new keys.
const KEYS_PER_REVIEW: usize = 1 << 16;

/// It pays if more than this share of the records find their key.
const LEAST_HIT_RATE: f64 = 0.25;

/// It steps aside for this many times the records that it has taken in vain.
const BYPASS_FACTOR: usize = 16;

/// How values of type `V` become states, and where states go when they leave the table.
pub trait Folder<V> {
    /// What is kept for a key.
    type State;

    /// The state of a key's first value.
    fn start(&mut self, value: V) -> Self::State;

    /// Adds a later value.
    fn add(&mut self, state: &mut Self::State, value: V) -> Result<()>;

    /// About how many bytes `state` would take up in a file.
    fn size(&mut self, state: &Self::State) -> usize;

    /// Takes a state away. The states of one key come in the order of their values.
    fn spill(&mut self, key: &[u8], state: &Self::State) -> Result<()>;
}

/// A state of type `S` for each key.
pub struct FoldTable<S> {
    slots: Slots<S>,
    memory: usize,
    heap: HeapEstimate,
    /// The records taken since the last spill, and the keys and records at the last review.
    records: usize,
    reviewed: (usize, usize),
    /// How many more records go around the table.
    bypass: usize,
}

impl<S> FoldTable<S> {
    /// A table that spills once it takes up about `memory` bytes.
    pub fn new(memory: usize) -> Self {
        let (slots, heap) = (Slots::new(memory), HeapEstimate::default());
        Self { slots, memory, heap, records: 0, reviewed: (0, 0), bypass: 0 }
    }

    /// Takes all records out of `batch`.
    pub fn absorb<V>(
        &mut self,
        batch: &mut FoldBatch<V>,
        folder: &mut impl Folder<V, State = S>,
    ) -> Result<()> {
        if self.bypass > 0 {
            self.bypass = self.bypass.saturating_sub(batch.len());
            return batch.drain(|key, value| {
                let state = folder.start(value);
                folder.spill(key, &state)
            });
        }
        self.records += batch.len();
        self.slots.absorb(batch, folder, &mut self.heap)?;

        let used = self.slots.memory() + self.heap.bytes();
        let is_full = used >= self.memory || self.slots.is_full();
        if is_full || self.slots.len() >= self.reviewed.0 + KEYS_PER_REVIEW {
            if !self.pays(used) {
                self.bypass = BYPASS_FACTOR * self.records;
            }
            self.reviewed = (self.slots.len(), self.records);
            if is_full || self.bypass > 0 {
                self.spill(folder)?;
            }
        }
        Ok(())
    }

    /// Empties the table into `folder`.
    pub fn spill<V>(&mut self, folder: &mut impl Folder<V, State = S>) -> Result<()> {
        (self.heap, self.records, self.reviewed) = Default::default();
        self.slots.drain(|key, state| folder.spill(key, state))
    }

    /// Whether enough records find their key, or will by the time that the table is full.
    ///
    /// If keys come at random, the hit rate grows in step with the table, and reaches 1 once the
    /// table has them all.
    fn pays(&self, used: usize) -> bool {
        let new_keys = self.slots.len() - self.reviewed.0;
        let hit_rate = 1.0 - new_keys as f64 / (self.records - self.reviewed.1) as f64;
        hit_rate > LEAST_HIT_RATE || hit_rate * self.memory as f64 > used as f64
    }
}
