//! What the driver tells one attempt at a task, and what it hears back.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use howdah_io::Location;
use howdah_io::store::Ticket;
use howdah_io::store::registry::Settings;
use howdah_shuffle::Damaged;
use howdah_shuffle::partition::{KeyRange, KeySample};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Tally;
use crate::failure::Failure;
use crate::fingerprint::{self, Stamp};
use crate::history::TaskRecord;
use crate::work_dir::{self, PassDir};
use crate::{Parcel, Secrets, SideFile, Twist, UserCounters};

/// What an attempt reads on its stdin. It holds secrets, so it is never stored.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Briefing {
    pub(crate) plan: Parcel,
    pub(crate) pass: Parcel,
    pub(crate) task: usize,
    /// Those of the task's units that it is to run, if not all.
    pub(crate) units: Option<Range<usize>>,
    /// How many attempts at them have failed.
    pub(crate) failures: u32,
    /// Which of its records it is to read, if not all.
    pub(crate) sifting: Option<Sifting>,
    /// How often the driver would like a pulse.
    pub(crate) pace: Duration,
    /// How long it may go without progress.
    pub(crate) timeout: Option<Duration>,
    pub(crate) secrets: Secrets,
    pub(crate) stores: Vec<(String, Settings)>,
    /// Where this machine keeps its copies of parcels, unless it is the driver's.
    pub(crate) node_cache: Option<PathBuf>,
}

/// Some of a task's records. A reducer's are whole groups, unless `groups` has chosen those
/// already.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sifting {
    /// Their numbers, in order.
    pub(crate) ranges: Vec<Range<u64>>,
    pub(crate) groups: Option<Vec<Range<u64>>>,
    /// Whether the driver wants to know just how far the task has come.
    pub(crate) is_stepped: bool,
}

/// What an attempt says in return, on the same socket.
#[derive(Serialize, Deserialize)]
pub(crate) enum Note {
    /// Its process runs.
    Alive(Pulse),
    /// Its sieve has come to the end of these records.
    Reached(Range<u64>),
    /// It has let this one through.
    Shown(u64, Vec<u8>),
    /// What the scripts of the unit that has failed have printed.
    Log(String),
    Ended(Box<Result<Report, Failure>>),
}

/// How a running attempt stands.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Pulse {
    /// Of its work, from 0 to 1.
    pub(crate) share: f64,
    /// A few of them.
    pub(crate) counters: UserCounters,
    pub(crate) status: Option<String>,
}

/// Writes one message.
pub(crate) fn send(mut socket: impl Write, message: &impl Serialize) -> anyhow::Result<()> {
    let bytes = postcard::to_vec(message)?;
    Ok(socket.write_all(&[&(bytes.len() as u64).to_le_bytes(), &bytes[..]].concat())?)
}

/// Reads one.
pub(crate) fn receive<T: DeserializeOwned>(mut socket: impl Read) -> anyhow::Result<T> {
    let (mut length, mut bytes) = ([0; 8], Vec::new());
    socket.read_exact(&mut length)?;
    io::copy(&mut socket.take(u64::from_le_bytes(length)), &mut bytes)?;
    Ok(postcard::from_bytes(&bytes)?)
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
    /// Where its own run files and its receipts go.
    pub(crate) directory: PassDir,
    /// What each unit finds in its directory, and the tree of their copies.
    pub(crate) side_files: Vec<SideFile>,
    pub(crate) side_copies: Parcel,
    /// For each destination, where its files are delivered.
    pub(crate) outputs: Vec<Location>,
    /// What is done otherwise than usual, if this is a rehearsal.
    pub(crate) twist: Option<Twist>,
    /// The bytes that each task's sort and merge may use.
    pub(crate) memory: usize,
}

impl Pass {
    /// Removes what the attempt `name`, which has failed, has written for others.
    pub(crate) fn discard_attempt(&self, name: &str) {
        work_dir::discard(&self.directory.runs().child(name));
        let has_drafts = |root: &&Location| root.store().is_ok_and(|own| own.uploads().is_none());
        self.outputs
            .iter()
            .filter(has_drafts)
            .for_each(|root| work_dir::discard(&root.child(name)));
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

impl Assignment {
    /// The part of it that has these `units`.
    pub(crate) fn narrowed(&self, units: Range<usize>) -> Self {
        let share = |whole: u64| whole / self.units.len() as u64 * units.len() as u64;
        Self { weight: share(self.weight), cost: share(self.cost), units, ..self.clone() }
    }
}

/// What a successful attempt has done.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Report {
    /// The attempt's name, and its units.
    pub(crate) name: String,
    pub(crate) units: Range<usize>,
    pub(crate) tally: Tally,
    /// One for each unit.
    pub(crate) records: Vec<TaskRecord>,
    /// How long its process ran, and how much of that was its scripts' doing.
    pub(crate) seconds: f64,
    pub(crate) script_seconds: Option<f64>,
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
    /// The files of some units, and their [stamp](crate::resume::stamp).
    Directory(Location, Stamp),
    /// One file on a store that cannot rename: its path in the output, and a hash of its bytes.
    Upload(OsString, u128, Ticket),
}

impl Product {
    /// Fails if its files are not as their attempt left them.
    pub(crate) fn ensure_intact(&self) -> anyhow::Result<()> {
        let Self::Directory(directory, stamp) = self else { return Ok(()) };
        anyhow::ensure!(fingerprint::stamp(directory)? == *stamp, Damaged(directory.to_string()));
        Ok(())
    }
}

/// How an attempt ended.
pub(crate) struct Ending {
    pub(crate) trail: Trail,
    pub(crate) outcome: Result<Report, Failure>,
}

/// What is known of an attempt even if it has died.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Trail {
    /// How many of its units it began, and when it began the last.
    pub(crate) begun: u64,
    pub(crate) began_at: i64,
    /// The end of what its code has printed.
    pub(crate) stderr: String,
    /// The last records that its sieve has let through, if its code has used that.
    pub(crate) reached: Option<Range<u64>>,
    /// The first few of all, by number.
    pub(crate) shown: Vec<(u64, Vec<u8>)>,
}
