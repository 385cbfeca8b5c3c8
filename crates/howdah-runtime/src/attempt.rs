//! What the driver tells one attempt at a task, and what it hears back.

use std::ops::Range;

use howdah_io::Location;
use serde::{Deserialize, Serialize};

use crate::Counters;

const MAX_WARNINGS: usize = 3;

/// The part of the plan that an attempt runs, and its share of the machine.
#[derive(Serialize, Deserialize)]
pub(crate) struct Assignment {
    pub(crate) stage: usize,
    /// Consecutive splits or partitions.
    pub(crate) units: Range<usize>,
    /// The run files of the stage that this one reads, in input order.
    pub(crate) run_files: Vec<Location>,
    /// Where to leave files for the output directory, in a folder for each unit.
    pub(crate) output: Location,
    /// The bytes that the sort and the merge may use.
    pub(crate) memory: usize,
    pub(crate) threads: usize,
}

/// What user code and the runtime have counted and said, in a unit, a task or a whole job.
#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    /// The sums of the counters.
    pub counters: Counters,
    /// The last status that user code set, in the order of the plan.
    pub status: Option<String>,
    /// The first few things that the user should hear of, though they failed nothing.
    pub warnings: Vec<String>,
}

impl Tally {
    pub(crate) fn warn(&mut self, warning: String) {
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Adds `later`, which comes after this one in the plan.
    pub(crate) fn absorb(&mut self, later: Self) -> anyhow::Result<()> {
        self.status = later.status.or(self.status.take());
        later.warnings.into_iter().for_each(|warning| self.warn(warning));
        self.counters.absorb(&later.counters)
    }
}

/// What a successful attempt has done.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) tally: Tally,
    /// How much it wrote to each partition, if its sink is a shuffle.
    pub(crate) partition_weights: Vec<u64>,
    /// The folders of the units that left files for the output directory.
    pub(crate) outputs: Vec<Location>,
}

/// Why an attempt failed, as a message for the user.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct TaskFailed(pub(crate) String);

impl std::fmt::Display for TaskFailed {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::error::Error for TaskFailed {}

/// How an attempt ended.
pub(crate) type Outcome = Result<Report, TaskFailed>;
