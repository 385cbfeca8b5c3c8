//! The sending side of the shuffle: decides when to spill, and when to run the combiner.
//!
//! ```text
//! records ─► buffer ─────────────────────────────────────────────► the task's run file
//!                   └─► uncombined runs ─► merge ─► combiner ─► buffer ─┘
//! ```
//!
//! A combiner sees several spills at once, so it starts less often and finds more to combine. Its
//! output is sorted again, so one that prints a hash table in any order still gives a right result.

use anyhow::Result;
use howdah_io::Location;
use howdah_shuffle::partition::KeySample;
use howdah_shuffle::{MergeBudget, RunWriter, SortBuffer};

use super::spill_file::SpillFile;
use super::{Program, Task, Unit};
use crate::attempt::Report;
use crate::{Builtin, Code, Combining, Shuffle, Twist};

/// A buffer of this size sorts within the last level of the cache. A larger one is slower.
const USUAL_BUFFER: usize = 8 << 20;

/// But a spill should have this much for each partition, since every run costs its reader a read.
const BYTES_PER_RUN: usize = 32 << 10;

/// A task with a spare core spills this often at least, so that it can map and sort at once. But a
/// smaller buffer than this is not worth a thread.
const OVERLAPPED_SPILLS: u64 = 8;
const LEAST_OVERLAPPED_BUFFER: usize = 2 << 20;

/// The buffer grows past its usual size to keep a stage's spills to about this many.
const WANTED_SPILLS: u64 = 64;

/// A small task begins with this much, and with this many times its input, in case that is enough.
const LEAST_BUFFER: usize = 64 << 10;
const LIKELY_EXPANSION: u64 = 16;

/// The combiner runs once this many bytes of runs are waiting for it.
const COMBINE_BYTES: u64 = 128 << 20;

/// A rehearsal's parts grow from a few records on, so that even a tiny input has some of unequal
/// size.
const FIRST_PART: usize = 128;
const PART_GROWTH: usize = 4;

/// A larger table saves little more: its keys are then too rare to be in any cache.
const MAX_TABLE_BYTES: usize = 512 << 20;

/// The state that lasts from one unit of a task to the next.
pub(super) struct Sorter {
    buffer: SortBuffer,
    sizing: BufferSizing,
    /// Kept for the merge that feeds a combiner, or for the program's table.
    combining_memory: usize,
    /// How many partitions it writes, and how many the next stage has.
    partitions: u32,
    readers: u32,
    sample: Option<KeySample>,
    runs: SpillFile,
    /// Where spills go if there is a combiner, except while it runs.
    uncombined: Option<SpillFile>,
    scratch: Location,
    /// Whether the combiner runs at each spill, in a rehearsal.
    combines_in_parts: bool,
    /// The task's run file, while `runs` is to be combined once more.
    last_runs: Option<SpillFile>,
}

impl Sorter {
    pub(super) fn new<P: Code>(task: &Task<P>, shuffle: Shuffle) -> Result<Self> {
        let (assignment, scratch, memory) = (&task.assignment, &task.directory, task.memory_each());
        let Shuffle { partitions, combining, is_total_order } = shuffle;
        let combining_memory = memory / 4 * if combining == Combining::Hashed { 3 } else { 1 };
        let (most, stage_bytes) = (memory - combining_memory, task.pass.weight());
        let overlaps =
            assignment.threads > 1 && task.pass.twist.is_none() && most >= 2 * USUAL_BUFFER;
        let most = if overlaps { most / 2 } else { most };
        let least = partitions as usize * BYTES_PER_RUN;
        let sizing = BufferSizing { least, most, overlaps, stage_bytes, spilled_bytes: 0 };
        let likely = LEAST_BUFFER + (LIKELY_EXPANSION * assignment.weight) as usize;
        let combine = combining == Combining::Sorted;
        let twist = task.pass.twist.filter(|_| combine);
        let combines_in_parts =
            matches!(twist, Some(Twist::CombinedInParts | Twist::CombinedTwice));
        let (mut runs, mut last_runs) =
            (SpillFile::new(RunWriter::create(&task.own_runs())?), None);
        if twist == Some(Twist::CombinedTwice) {
            last_runs = Some(std::mem::replace(&mut runs, temporary(scratch)?));
        }
        Ok(Self {
            combines_in_parts,
            last_runs,
            buffer: SortBuffer::new(if combines_in_parts {
                FIRST_PART
            } else {
                sizing.wanted().min(likely)
            })?,
            sizing,
            combining_memory,
            partitions: if is_total_order { 1 } else { partitions },
            readers: partitions,
            sample: is_total_order.then(|| KeySample::new(partitions)),
            runs,
            uncombined: combine.then(|| temporary(scratch)).transpose()?,
            scratch: scratch.clone(),
        })
    }

    /// Completes the run file, after the last unit has flushed.
    pub(super) fn finish<P: Code>(self, task: &Task<P>, report: &mut Report) -> Result<()> {
        drop(self.buffer);
        report.sample = self.sample;
        task.deliver_runs(self.runs.finish()?, [self.partitions, self.readers], report)
    }
}

fn temporary(scratch: &Location) -> Result<SpillFile> {
    RunWriter::temporary(scratch).map(SpillFile::new)
}

/// What decides the size of the buffer.
struct BufferSizing {
    least: usize,
    most: usize,
    /// Whether there are two, of which one fills while the other spills.
    overlaps: bool,
    /// About how much the whole stage reads, and how much this task has spilled.
    stage_bytes: u64,
    spilled_bytes: u64,
}

impl BufferSizing {
    fn wanted(&self) -> usize {
        let bytes = self.stage_bytes.max(self.spilled_bytes);
        let for_spills = |spills| ((bytes / spills) as usize).next_power_of_two();
        let usual = match self.overlaps {
            true => for_spills(OVERLAPPED_SPILLS).clamp(LEAST_OVERLAPPED_BUFFER, USUAL_BUFFER),
            false => USUAL_BUFFER,
        };
        for_spills(WANTED_SPILLS).max(usual).max(self.least).min(self.most)
    }
}

/// Takes a unit's records for a later stage.
pub struct ShuffleOutput<'a> {
    sorter: &'a mut Sorter,
    unit: &'a Unit<'a>,
    program: &'a dyn Program,
}

impl<'a> ShuffleOutput<'a> {
    pub(super) fn new(
        sorter: &'a mut Sorter,
        program: &'a dyn Program,
        unit: &'a Unit<'a>,
    ) -> Self {
        unit.count(Builtin::CombineInputRecords, 0);
        unit.count(Builtin::CombineOutputRecords, 0);
        unit.count(Builtin::FullBufferSpills, 0);
        Self { sorter, unit, program }
    }

    /// The unit whose records these are.
    pub fn unit(&self) -> &'a Unit<'a> {
        self.unit
    }

    /// The bytes that the program's own table may use, if the shuffle is to have one.
    pub fn table_memory(&self) -> usize {
        self.sorter.combining_memory.min(MAX_TABLE_BYTES)
    }

    /// The sample to which the program must offer its keys, if the shuffle is a total order.
    #[inline(always)]
    pub fn sample(&mut self) -> Option<&mut KeySample> {
        self.sorter.sample.as_mut()
    }

    /// The number of partitions to choose from.
    pub fn partitions(&self) -> u32 {
        self.sorter.partitions
    }

    /// Adds a record, to be ordered by the bytes of `key` within `partition`.
    #[inline(always)]
    pub fn push(&mut self, partition: u32, key: &[u8], value: &[u8]) -> Result<()> {
        while !self.sorter.buffer.try_push(partition, key, value) {
            self.make_room(SortBuffer::capacity_for(key, value)?)?;
        }
        Ok(())
    }

    /// Spills, and sizes the buffer anew. A record larger than the grant gets a buffer of its own.
    #[cold]
    fn make_room(&mut self, needed: usize) -> Result<()> {
        let Sorter { sizing, buffer, .. } = &self.sorter;
        let is_by_choice = sizing.overlaps && buffer.capacity() < USUAL_BUFFER;
        self.unit.count(Builtin::FullBufferSpills, u64::from(!is_by_choice));
        // Two of the buffers that a huge record has needed might not fit.
        self.spill(sizing.overlaps && buffer.capacity() <= sizing.most)?;
        let (mut wanted, mut least_combined) = (self.sorter.sizing.wanted(), COMBINE_BYTES);
        if self.sorter.combines_in_parts {
            (wanted, least_combined) = (wanted.min(PART_GROWTH * self.sorter.buffer.capacity()), 0);
        }
        if self.sorter.uncombined.as_ref().is_some_and(|runs| runs.size() >= least_combined) {
            self.combine()?;
        }
        let capacity = wanted.max(needed);
        if capacity != self.sorter.buffer.capacity() {
            self.sorter.buffer = SortBuffer::new(capacity)?;
        }
        Ok(())
    }

    /// Moves all that the task still holds into its run file.
    pub(super) fn flush(&mut self) -> Result<()> {
        self.spill(false)?;
        self.combine()?;
        let Some(last_runs) = self.sorter.last_runs.take() else { return Ok(()) };
        self.sorter.uncombined = Some(std::mem::replace(&mut self.sorter.runs, last_runs));
        self.combine()
    }

    fn spill(&mut self, is_aside: bool) -> Result<()> {
        let sorter = &mut *self.sorter;
        self.unit.count(Builtin::SpilledRecords, sorter.buffer.len() as u64);
        sorter.sizing.spilled_bytes += sorter.buffer.capacity() as u64;
        let runs = sorter.uncombined.as_mut().unwrap_or(&mut sorter.runs);
        if is_aside { runs.spill_aside(&mut sorter.buffer) } else { runs.spill(&mut sorter.buffer) }
    }

    fn combine(&mut self) -> Result<()> {
        let Some(mut uncombined) = self.sorter.uncombined.take() else { return Ok(()) };
        // The buffer is empty, so this only waits for a spill that is under way.
        uncombined.spill(&mut self.sorter.buffer)?;
        self.unit.count(Builtin::LocalBytesWritten, uncombined.size());
        let budget =
            MergeBudget { memory: self.sorter.combining_memory, threads: self.unit.threads };
        for partition in howdah_shuffle::partitions(&[uncombined.finish()?], 0..self.partitions()) {
            let (partition, runs) = partition?;
            if runs.is_empty() {
                continue;
            }
            let input = super::merge(self.unit, runs, budget, &self.sorter.scratch)?;
            self.unit.count(Builtin::CombineInputRecords, input.records());
            self.program.combine(self.unit, partition, &input, self)?;
        }
        self.spill(false)?;
        self.sorter.uncombined = Some(temporary(&self.sorter.scratch)?);
        Ok(())
    }
}
