//! Merging runs, on several threads even for a single partition.
//!
//! The [slicer] cuts the merged order into slices of about a megabyte without merging
//! anything. Threads merge a slice each with a [tree of losers](tree), and hand on their results in
//! order. If the runs are too many for the memory, [passes] first make them fewer.

mod passes;
mod slicer;
mod tree;

use std::path::Path;
use std::sync::{Mutex, mpsc};
use std::thread;

use anyhow::Result;

pub use passes::MergeCost;
use slicer::Slicer;
pub use tree::{Merge, Record};

use crate::Run;

/// The least weight of a slice. With what is made of it, it stays near a core's own cache.
const SLICE_WEIGHT: usize = 512 << 10;

/// A slice's weight for each run. Less leaves the slicer too much of the reading; more makes slices
/// much larger than a pipe, so that the threads work in fits and starts.
const SLICE_WEIGHT_PER_RUN: usize = 16 << 10;

/// A thread is worth starting only if it can have this much memory.
const MEMORY_PER_THREAD: usize = 8 << 20;

/// What one merge may use.
#[derive(Clone, Copy)]
pub struct MergeBudget {
    /// Bytes, including the buffers that slices are turned into.
    pub memory: usize,
    /// Threads, including the caller's.
    pub threads: usize,
}

impl MergeBudget {
    /// Half of the memory holds slices, each once as stored and once as the caller prepares it.
    fn slice_weight(self, runs: usize) -> usize {
        let affordable = self.memory / 2 / (2 * self.threads);
        SLICE_WEIGHT.max(runs * SLICE_WEIGHT_PER_RUN).min(affordable)
    }

    /// The other half is for what each run needs, whatever the size of a slice.
    fn memory_for_runs(self) -> usize {
        self.memory / 2
    }

    /// By how much one merge of all `runs` would exceed that.
    fn excess(self, runs: &[Run]) -> usize {
        runs.iter()
            .map(|run| self.cost_of(run))
            .sum::<usize>()
            .saturating_sub(self.memory_for_runs())
    }

    /// At worst the slicer has four copies of a run's heaviest block, and each thread three.
    fn cost_of(self, run: &Run) -> usize {
        run.heaviest_block() * (4 + 3 * self.threads)
    }
}

/// The records of one partition in key order. Equal keys keep the order of their runs.
pub struct SortedInput {
    runs: Vec<Run>,
    budget: MergeBudget,
}

impl SortedInput {
    /// Prepares to merge `runs`, first merging some into files under `scratch` if need be.
    pub fn new(
        runs: Vec<Run>,
        mut budget: MergeBudget,
        scratch: &Path,
    ) -> Result<(Self, MergeCost)> {
        budget.threads = budget.threads.min(budget.memory / MEMORY_PER_THREAD).max(1);
        // A thread less is cheaper than a pass more.
        while budget.threads > 1 && budget.excess(&runs) > 0 {
            budget.threads -= 1;
        }
        let (runs, cost) = passes::narrow(runs, budget, scratch)?;
        Ok((Self { runs, budget }, cost))
    }

    /// The number of records.
    pub fn records(&self) -> u64 {
        self.runs.iter().map(Run::records).sum()
    }

    /// Runs `prepare` on several slices at once, and `consume` on each result, in key order.
    ///
    /// Each thread reuses one `B`. A slice is never empty, and may begin or end among the records
    /// of one key. The first error stops all threads, and is returned.
    pub fn for_each_slice<B: Default>(
        &self,
        prepare: impl Fn(Merge<'_>, &mut B) -> Result<()> + Sync,
        mut consume: impl FnMut(&mut B) -> Result<()> + Send,
    ) -> Result<()> {
        let slice_weight = self.budget.slice_weight(self.runs.len());
        let weight: u64 = self.runs.iter().map(Run::weight).sum();
        let threads = self.budget.threads.min(1 + weight as usize / slice_weight.max(1));

        // `consume` is a baton. Whoever takes a slice receives it from the holder of the slice
        // before, and passes it on. A thread that fails drops it, which stops all that follow.
        let (first_sender, first_receiver) = mpsc::channel();
        let _ = first_sender.send(&mut consume);
        let queue = Mutex::new((Slicer::new(&self.runs, slice_weight)?, first_receiver));
        let work = || -> Result<()> {
            let (mut slice, mut prepared) = Default::default();
            loop {
                let (pass_on, next_receiver) = mpsc::channel();
                let Ok(mut queue) = queue.lock() else { return Ok(()) };
                let receiver = std::mem::replace(&mut queue.1, next_receiver);
                if !queue.0.cut(&mut slice)? {
                    return Ok(());
                }
                drop(queue);
                prepare(slice.load(&self.runs)?, &mut prepared)?;
                let Ok(consume) = receiver.recv() else { return Ok(()) };
                consume(&mut prepared)?;
                let _ = pass_on.send(consume);
            }
        };
        thread::scope(|scope| {
            let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
            let own = work();
            let joined = helpers.into_iter().map(|helper| helper.join());
            joined
                .map(|ended| ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .fold(own, Result::and)
        })
    }
}
