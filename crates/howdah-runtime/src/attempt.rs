//! What the driver tells one attempt at a task, and what it hears back.

use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;

use howdah_io::Location;
use howdah_io::store::Ticket;
use howdah_io::store::registry::Settings;
use howdah_shuffle::partition::{KeyRange, KeySample};
use serde::{Deserialize, Serialize};

use crate::{Counters, Parcel, Secrets, SideFile};

const MAX_WARNINGS: usize = 3;

/// What an attempt reads on its stdin. It holds secrets, so it is never stored.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Briefing {
    pub(crate) plan: Parcel,
    pub(crate) pass: Parcel,
    pub(crate) task: usize,
    pub(crate) secrets: Secrets,
    pub(crate) stores: Vec<(String, Settings)>,
    /// Where this machine keeps its copies of parcels, unless it is the driver's.
    pub(crate) node_cache: Option<PathBuf>,
}

/// The tasks of a stage, or those that merge its input first.
#[derive(Serialize, Deserialize)]
pub(crate) struct Pass {
    pub(crate) stage: usize,
    /// Whether the tasks run no user code, and only make fewer run files of many.
    pub(crate) is_merge: bool,
    pub(crate) tasks: Vec<Assignment>,
    /// The run files that it reads, in input order.
    pub(crate) run_files: Vec<Location>,
    /// The keys of each unit, if those files hold a total order.
    pub(crate) key_ranges: Option<Vec<KeyRange>>,
    /// Where its own run files go.
    pub(crate) directory: Location,
    /// What each unit finds in its directory, and the tree of their copies.
    pub(crate) side_files: Vec<SideFile>,
    pub(crate) side_copies: Parcel,
    /// For each destination, where its files are delivered.
    pub(crate) outputs: Vec<Location>,
    /// The bytes that each task's sort and merge may use.
    pub(crate) memory: usize,
}

impl Pass {
    /// That of its directory.
    pub(crate) fn name(&self) -> impl std::fmt::Display {
        self.directory.file_name().unwrap_or_default().display()
    }

    /// What the name of each attempt at `task` starts with.
    pub(crate) fn task_name(&self, task: usize) -> String {
        format!("{}-t{task}", self.name())
    }

    /// About how many bytes all its tasks read.
    pub(crate) fn weight(&self) -> u64 {
        self.tasks.iter().map(|task| task.weight).sum()
    }
}

/// One task's part of a pass.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Assignment {
    /// Consecutive splits or partitions.
    pub(crate) units: Range<usize>,
    /// Those of the pass's run files that hold their records.
    pub(crate) run_files: Range<usize>,
    /// About how many bytes they read, and the same with what it costs to start each.
    pub(crate) weight: u64,
    pub(crate) cost: u64,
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
    /// Its run file and how much that holds of each partition, if it writes one.
    pub(crate) run_file: Option<Location>,
    pub(crate) partition_weights: Vec<u64>,
    /// Some of the keys that it wrote, if that is a total order.
    pub(crate) sample: Option<KeySample>,
    /// What its units have left, each after the index of its destination.
    pub(crate) products: Vec<(usize, Product)>,
}

/// Output that waits to be committed.
#[derive(Serialize, Deserialize)]
pub(crate) enum Product {
    /// All files of one unit.
    Directory(Location),
    /// One file on a store that cannot rename: its path in the output, and a hash of its bytes.
    Upload(OsString, u128, Ticket),
}

/// Why a task has failed its job, as a message for the user.
#[derive(Debug)]
pub(crate) struct TaskFailed(pub(crate) String);

impl std::fmt::Display for TaskFailed {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::error::Error for TaskFailed {}

/// How an attempt ended.
#[derive(Serialize, Deserialize)]
pub(crate) struct Ending {
    /// How many of its units it began.
    pub(crate) begun: u64,
    pub(crate) outcome: Result<Report, Failure>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Failure {
    /// It gave this message.
    Reported(String),
    /// Its process ended with this status, and no word.
    Died(String),
    /// The binary did not take it for a task.
    Ignored,
}
