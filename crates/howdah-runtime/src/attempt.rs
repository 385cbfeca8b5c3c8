//! What the driver tells one attempt at a task, and what it hears back.

use std::ops::Range;

use howdah_io::Location;
use howdah_shuffle::partition::{KeyRange, KeySample};
use serde::{Deserialize, Serialize};

use crate::{Counters, SideFile};

const MAX_WARNINGS: usize = 3;

/// The part of the plan that an attempt runs, and its share of the machine.
#[derive(Serialize, Deserialize)]
pub(crate) struct Assignment {
    pub(crate) stage: usize,
    /// Consecutive splits or partitions.
    pub(crate) units: Range<usize>,
    /// About how many bytes they read, and the whole stage does.
    pub(crate) weight: u64,
    pub(crate) stage_weight: u64,
    /// The run files of the stages that this one reads, in input order.
    pub(crate) run_files: Vec<Location>,
    /// The keys of each unit, if those files hold a total order.
    pub(crate) key_ranges: Option<Vec<KeyRange>>,
    /// What each unit finds in its directory.
    pub(crate) side_files: Vec<SideFile>,
    /// For each destination, where to leave its files, in a directory for each unit.
    pub(crate) outputs: Vec<Location>,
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
    pub fn absorb(&mut self, later: Self) -> anyhow::Result<()> {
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
    /// Some of the keys that it wrote, if that is a total order.
    pub(crate) sample: Option<KeySample>,
    /// The directories in which units left files, each after the index of its destination.
    pub(crate) outputs: Vec<(usize, Location)>,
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
