//! What the driver tells one attempt at a task, and what it hears back.

use std::ops::Range;

use howdah_io::Location;
use serde::{Deserialize, Serialize};

use crate::Counters;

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

/// What a successful attempt has done.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) counters: Counters,
    /// The last status that user code set.
    pub(crate) status: Option<String>,
    /// How much it wrote to each partition, if its sink is a shuffle.
    pub(crate) partition_weights: Vec<u64>,
    /// The folders of the units that left files for the output directory.
    pub(crate) outputs: Vec<Location>,
}

/// How an attempt ended: with a report, or with a message for the user.
pub(crate) type Outcome = Result<Report, String>;
