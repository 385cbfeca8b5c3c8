//! The interface between a task and the user's code.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use howdah_io::codec::Codec;
use howdah_io::input::UnitInput;
use howdah_io::listing::InputFile;
use howdah_io::split::Split;
use howdah_io::{Location, secrets};
use howdah_shuffle::SortedInput;

use super::{Delivery, PartOutput, ShuffleOutput, live};
use crate::history::{self, Flow, TaskRecord};
use crate::{Builtin, Counters, Destination, Heaviest, Tally, Twist, UserCounters};

/// The user's code for one stage, as a task has rebuilt it from the plan.
///
/// An error from any method fails the attempt, and is shown to the user.
pub trait Program: Sync {
    /// Maps one split. All of `input` must be read, so that it is checked.
    fn map(&self, unit: &Unit<'_>, input: UnitInput<'_>, output: Output<'_, '_>) -> Result<()>;

    /// Combines some records of `partition` into others, in any order. `input` is not empty.
    fn combine(
        &self,
        unit: &Unit<'_>,
        partition: u32,
        input: &SortedInput,
        output: &mut ShuffleOutput<'_>,
    ) -> Result<()>;

    /// Reduces one partition, which may be empty.
    fn reduce(&self, unit: &Unit<'_>, input: &SortedInput, output: Output<'_, '_>) -> Result<()>;
}

/// Where a unit's records go: the sink of its stage.
pub enum Output<'a, 'unit> {
    /// To a later stage.
    Shuffle(&'a mut ShuffleOutput<'unit>),
    /// To the unit's part file.
    Part(&'a mut PartOutput<'unit>),
}

/// One split or one partition. To user code it is what Hadoop calls a task.
pub struct Unit<'a> {
    /// The job's id.
    pub job_id: &'a str,
    /// Hadoop's task number, which also names the part file.
    pub number: u32,
    /// A number that no other unit of the job has.
    pub number_in_job: u32,
    /// How many attempts at it have failed.
    pub failures: u32,
    /// Whether the task ends with this unit.
    pub is_last: bool,
    /// The split and its file, if the unit maps. Of several that are combined, the first.
    pub input: Option<(&'a InputFile, &'a Split)>,
    /// A directory of its own, which holds the side files and nothing else. Without scripts, it is
    /// the current one.
    pub directory: PathBuf,
    /// An empty directory of its own for the temporary files of its scripts, if it has any.
    pub temporary_directory: Location,
    /// For each destination, where to leave files that are to be committed. As in Hadoop, it exists
    /// from the start only if the unit writes a part file there. Without scripts, the units of a
    /// task share it.
    pub output_directories: Vec<Location>,
    /// For each that is remote, what takes those files there.
    pub(super) deliveries: Vec<Option<Arc<Delivery>>>,
    /// How many cores the unit can expect to have.
    pub threads: usize,
    /// How many of those its memory allows a codec.
    pub(super) codec_threads: usize,
    pub(super) destinations: &'a [Destination],
    /// What is done otherwise, if the job is only being checked on a sample.
    pub twist: Option<Twist>,
    pub(super) tally: Mutex<Tally>,
    pub(super) heaviest: Mutex<Heaviest>,
}

impl Unit<'_> {
    /// A number for its first record, from which its others count on. No two of a job have one.
    pub fn first_place(&self) -> u64 {
        u64::from(self.number_in_job) << 40
    }

    /// Adds to a built-in counter. It takes a lock, so call it with totals.
    pub fn count(&self, counter: Builtin, amount: u64) {
        self.tally().counters.add(counter, amount);
    }

    /// Adds `counters`, of both kinds.
    pub fn count_all(&self, counters: &Counters) -> Result<()> {
        self.tally().counters.absorb(counters)
    }

    /// Adds the user's own counters.
    pub fn count_user(&self, counters: &UserCounters) -> Result<()> {
        self.tally().counters.user.absorb(counters)
    }

    /// Adds the keys of which one of its threads has reduced the most records.
    pub fn note_heaviest(&self, keys: Heaviest) {
        self.heaviest.lock().unwrap_or_else(PoisonError::into_inner).absorb(keys);
    }

    /// Says what the user's code is doing.
    pub fn set_status(&self, status: String) {
        self.tally().status = Some(secrets::hide(status));
    }

    /// Tells the user something at the end of the job, unless there is much to tell.
    pub fn warn(&self, warning: String) {
        self.tally().warn(secrets::hide(warning));
    }

    /// What the history keeps of it. It began at `start`, and has just ended.
    pub(super) fn record(&self, start: i64) -> TaskRecord {
        let sum = |counters: [Builtin; 2]| {
            counters.map(|own| self.tally().counters.get(own)).iter().sum()
        };
        let flow = Flow {
            records_in: sum([Builtin::MapInputRecords, Builtin::ReduceInputRecords]),
            bytes_in: sum([Builtin::InputBytes, Builtin::ReduceShuffleBytes]),
            records_out: sum([Builtin::MapOutputRecords, Builtin::ReduceOutputRecords]),
            bytes_out: sum([Builtin::MapOutputBytes, Builtin::OutputBytes]),
        };
        let file = self.input.map(|(file, _)| file);
        let heaviest =
            std::mem::take(&mut *self.heaviest.lock().unwrap_or_else(PoisonError::into_inner));
        TaskRecord {
            number: self.number,
            start,
            end: history::now(),
            flow,
            input: file.map(|file| file.location.to_string()).unwrap_or_default(),
            is_unsplittable: file
                .is_some_and(|file| !matches!(file.codec, Codec::Plain | Codec::Bzip2)),
            heaviest_keys: heaviest
                .into_list()
                .into_iter()
                .map(|(key, count)| (secrets::hide(key), count))
                .collect(),
            stderr: live::take_log(),
        }
    }

    pub(super) fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
