//! Merging runs, on several threads even for a single partition.
//!
//! The [slicer] cuts the merged order into slices of about a megabyte without merging
//! anything. Threads merge a slice each with a [tree of losers](tree), and the [relay] has them
//! hand on their results in order. If the runs are too many for the memory, [passes] first make
//! them fewer.

mod passes;
mod relay;
mod slicer;
mod stretches;
mod tree;

use std::cell::Cell;
use std::path::Path;
use std::sync::Mutex;
use std::thread;

use anyhow::Result;

pub use passes::MergeCost;
use relay::Relay;
pub use relay::Turn;
use slicer::Slicer;
pub use stretches::{Cuts, Stretches};
pub use tree::Record;

use crate::{Run, RunWriter};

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

    /// Writes the records as one run of `partition`, unless there are none.
    pub fn write_run(&self, partition: u32, writer: &mut RunWriter) -> Result<()> {
        if self.runs.is_empty() {
            Ok(())
        } else {
            passes::merge_into(writer, partition, &self.runs, self.budget)
        }
    }

    /// About how many bytes of records a thread merges at a time.
    pub fn slice_weight(&self) -> usize {
        self.budget.slice_weight(self.runs.len())
    }

    /// Runs `work` on several threads, which share out the records in [`Stretches`].
    ///
    /// A thread reaches `output` through its [`Turn`], once all earlier stretches are done with
    /// it. The first error stops all threads, and is returned.
    pub fn share_out<O: Send>(
        &self,
        cuts: Cuts,
        output: &Mutex<O>,
        work: impl Fn(&mut Stretches<'_, '_>, &Turn<'_, O>) -> Result<()> + Sync,
    ) -> Result<()> {
        let weight: u64 = self.runs.iter().map(Run::weight).sum();
        let threads = self.budget.threads.min(1 + weight as usize / self.slice_weight().max(1));
        let slicer = Mutex::new((Slicer::new(&self.runs, self.slice_weight())?, 0));
        let relay = Relay::default();
        let run = || {
            let first_slice = Cell::new(0);
            let turn = Turn::new(&relay, &first_slice, output);
            let mut stretches = Stretches::new(&relay, &slicer, &self.runs, cuts, &first_slice);
            relay.guard(|| work(&mut stretches, &turn));
        };
        thread::scope(|scope| {
            for _ in 1..threads {
                scope.spawn(run);
            }
            run();
        });
        relay.into_result()
    }
}
