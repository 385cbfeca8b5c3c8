//! The inside of a task's process: runs the program on each unit of one assignment.

mod bookmark;
mod delivery;
mod directory;
mod entry;
mod lifeline;
pub mod live;
mod part_output;
mod process;
mod program;
mod reorder;
mod runs;
mod shuffle_output;
mod sieve;
mod spill_file;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use howdah_io::at_once::{self, Latency};
use howdah_io::input::UnitInput;
use howdah_io::{Location, progress};
use howdah_shuffle::{MergeBudget, Run, SortedInput};
use walkdir::{DirEntry, WalkDir};

pub(crate) use bookmark::Bookmark;
use delivery::Delivery;
use directory::UnitDirectories;
pub use entry::is_task;
pub(crate) use entry::{NODE, arguments, attempt, own_arguments};
pub use lifeline::expired_timeout;
pub use part_output::PartOutput;
pub use program::{Output, Program, Unit};
pub use shuffle_output::ShuffleOutput;
use shuffle_output::Sorter;
pub use sieve::Sieve;

use crate::attempt::{Assignment, Pass, Product, Report};
use crate::{
    Builtin, Code, Plan, Sink, Source, Stage, Twist, UserCounters, fingerprint, history, side_files,
};

/// Enough for a thread of any codec, with the blocks that wait for it.
const CODEC_THREAD_BYTES: usize = 64 << 20;

const LEAST_LOG_BYTES: usize = 1 << 10;

/// One attempt at a task, as its process sees it.
pub struct Task<P> {
    /// The job.
    pub plan: Plan<P>,
    pass: Pass,
    assignment: Assignment,
    /// The attempt's, which no other has.
    name: String,
    /// How many have failed before it.
    failures: u32,
    side_files: Location,
    /// Its own, on this machine.
    directory: Location,
    report: RefCell<Option<Report>>,
}

impl<P: Code> Task<P> {
    /// The index of the task's stage.
    pub fn stage(&self) -> usize {
        self.pass.stage
    }

    /// The read-only directory that holds the side files, as each unit's own does.
    pub fn shared_directory(&self) -> PathBuf {
        side_files::working_directory(&self.pass.side_files, &self.side_files)
    }

    /// Runs `program` on each of the task's units.
    pub fn run(&self, program: &dyn Program) -> Result<()> {
        let (stage, assignment, clock) = (self.own_stage(), &self.assignment, Instant::now());
        let mut on_disk = self.pass.outputs.iter().filter(|output| !output.is_remote());
        on_disk.try_for_each(|output| fs_err::create_dir(output.join(&self.name)))?;
        let run_files = progress::during(|| self.open_run_files())?;
        let mut sorter = match stage.sink {
            Sink::Shuffle(shuffle) => Some(Sorter::new(self, shuffle)?),
            Sink::Parts(_) => None,
        };

        let mut directories =
            UnitDirectories::new(&self.pass.side_files, &self.side_files, P::HAS_SCRIPTS)?;
        let (mut report, bookmark) = (self.empty_report(), Bookmark::create(&self.directory)?);
        let earlier_units = self.plan.units_before(self.stage());
        let mut inputs = self.inputs_of_units();
        for (index, runs) in assignment.units.clone().zip(self.runs_of_units(&run_files)?) {
            bookmark.begin(report.records.len() as u64 + 1)?;
            let (input, runs, start) = (inputs.next(), runs?, history::now());
            let splits = input.iter().flat_map(|own| own.splits).map(|split| split.length);
            live::begin_unit(
                assignment.units.len(),
                splits.chain(runs.iter().map(Run::stored_bytes)).sum(),
            );
            let unit = progress::during(|| {
                self.begin_unit(index, earlier_units, input, &mut directories)
            })?;
            if let Some(sorter) = &mut sorter {
                let mut output = ShuffleOutput::new(sorter, program, &unit);
                self.process(program, &unit, input, runs, Output::Shuffle(&mut output))?;
                // The last spill may start the combiner, which needs a unit to run in.
                if unit.is_last {
                    output.flush()?;
                }
            } else if let Sink::Parts(parts) = &stage.sink {
                let mut output = PartOutput::main(&unit, parts, self.pass.memory)?;
                self.process(program, &unit, input, runs, Output::Part(&mut output))?;
                output.finish()?;
            }
            progress::during(|| end_unit(unit, start, P::HAS_SCRIPTS, &mut report))?;
        }

        progress::during(|| {
            sorter.into_iter().try_for_each(|sorter| sorter.finish(self, &mut report))?;
            // Synced last and together: by now the disk has done most of it.
            let sync = |path: &PathBuf| fs_err::File::open(path)?.sync_all();
            at_once::try_map(Latency::High, &self.durable_paths(&report.products)?, sync)?;
            for (_, product) in &mut report.products {
                if let Product::Directory(directory, stamp) = product {
                    *stamp = fingerprint::stamp(directory)?;
                }
            }
            anyhow::Ok(())
        })?;
        process::count_usage(&mut report.tally.counters, &stage.source);
        report.seconds = clock.elapsed().as_secs_f64();
        report.script_seconds =
            live::has_scripts().then(|| process::script_time(clock.elapsed()).as_secs_f64());
        self.report.replace(Some(report));
        Ok(())
    }

    /// Adds counters that belong to no unit, once the task has [run](Self::run).
    pub fn count_user(&self, counters: &UserCounters) -> Result<()> {
        self.report
            .borrow_mut()
            .as_mut()
            .map_or(Ok(()), |report| report.tally.counters.user.absorb(counters))
    }

    /// Each file and directory in `products` that must reach this disk.
    fn durable_paths(&self, products: &[(usize, Product)]) -> Result<Vec<PathBuf>> {
        let durable = products.iter().filter_map(|(index, product)| match product {
            Product::Directory(directory, _) if !directory.is_remote() => {
                (!self.plan.destinations[*index].is_scratch).then_some(directory)
            }
            _ => None,
        });
        let entries = durable.flat_map(|directory| WalkDir::new(directory).min_depth(1));
        let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
        entries.retain(|entry| entry.file_type().is_file() || entry.file_type().is_dir());
        Ok(entries.into_iter().map(DirEntry::into_path).collect())
    }

    fn empty_report(&self) -> Report {
        Report {
            name: self.name.clone(),
            units: self.assignment.units.clone(),
            ..Report::default()
        }
    }

    fn own_stage(&self) -> &Stage {
        &self.plan.stages[self.stage()]
    }

    /// The memory for the task's merge, and for its sort, if it has one.
    fn memory_each(&self) -> usize {
        let has_both = matches!(
            self.own_stage(),
            Stage { source: Source::Shuffle { .. }, sink: Sink::Shuffle(_) }
        );
        self.pass.memory / if has_both { 2 } else { 1 }
    }

    /// The splits of each unit. A stage that reduces has none.
    fn inputs_of_units(&self) -> impl Iterator<Item = UnitInput<'_>> {
        let input =
            if let Source::Files(input) = &self.own_stage().source { Some(input) } else { None };
        input
            .into_iter()
            .flat_map(|input| input.units(self.codec_threads()))
            .skip(self.assignment.units.start)
    }

    fn codec_threads(&self) -> usize {
        (self.pass.memory / CODEC_THREAD_BYTES).clamp(1, self.assignment.threads)
    }

    fn begin_unit<'a>(
        &'a self,
        index: usize,
        earlier_units: usize,
        input: Option<UnitInput<'a>>,
        directories: &mut UnitDirectories<'_>,
    ) -> Result<Unit<'a>> {
        let input = input.map(UnitInput::first);
        let number = input.map_or(index as u32, |(_, split)| split.number);
        let (directory, temporary_directory) =
            directories.next(self.directory.child(number.to_string()))?;
        let own = Path::new(&self.name).join(number.to_string());
        let outputs = self.pass.outputs.iter().zip(&self.plan.destinations).enumerate();
        let (output_directories, deliveries) = outputs
            .map(|(index, (root, destination))| match root.is_remote() {
                true => (
                    self.directory.child(format!("output-{index}-{number}")),
                    Some(Delivery::new(root, &own, !destination.is_scratch)),
                ),
                false if P::HAS_SCRIPTS => (root.child(&own), None),
                // Our own files have names of their own, and a directory each would cost as much.
                false => (root.child(&self.name).child("all"), None),
            })
            .unzip();
        Ok(Unit {
            job_id: &self.plan.id,
            number,
            number_in_job: earlier_units as u32 + number,
            failures: self.failures,
            is_last: index + 1 == self.assignment.units.end,
            input,
            directory,
            temporary_directory,
            output_directories,
            deliveries,
            threads: if self.pass.twist.is_some() { 1 } else { self.assignment.threads },
            codec_threads: self.codec_threads(),
            destinations: &self.plan.destinations,
            twist: self.pass.twist,
            tally: Default::default(),
            heaviest: Default::default(),
        })
    }

    /// Runs the user's code on the unit's `input`, or else on its `runs`.
    fn process(
        &self,
        program: &dyn Program,
        unit: &Unit<'_>,
        input: Option<UnitInput<'_>>,
        runs: Vec<Run>,
        output: Output<'_, '_>,
    ) -> Result<()> {
        if let Some(input) = input {
            program.map(unit, input, output)?;
            for split in input.splits {
                unit.count(Builtin::InputBytes, split.length);
                unit.count(Builtin::bytes_read(&input.files[split.file].location), split.length);
                let description = postcard::to_vec(&(&input.files[split.file], split))?;
                unit.count(Builtin::InputSplitBytes, description.len() as u64);
            }
        } else {
            unit.count(Builtin::ReduceShuffleBytes, runs.iter().map(Run::stored_bytes).sum());
            let budget = MergeBudget { memory: self.memory_each(), threads: unit.threads };
            let mut input = merge(unit, runs, budget, &self.directory)?;
            if let Some(twist @ (Twist::Reversed | Twist::Shuffled)) = self.pass.twist {
                input = merge(
                    unit,
                    reorder::reorder(&input, twist, &self.directory)?,
                    budget,
                    &self.directory,
                )?;
            }
            unit.count(Builtin::ReduceInputRecords, input.records());
            program.reduce(unit, &input, output)?;
        }
        Ok(())
    }
}

/// Adds what `unit` has counted, said and written to its task's `report`.
fn end_unit(unit: Unit<'_>, start: i64, has_scripts: bool, report: &mut Report) -> Result<()> {
    let mut record = unit.record(start);
    // Each later unit may keep less, so that a report stays small however many it has.
    live::keep_end(
        &mut record.stderr,
        (live::LOG_BYTES / (report.records.len() + 1)).max(LEAST_LOG_BYTES),
    );
    report.records.push(record);
    live::end_unit(&unit.tally());
    report.tally.absorb(std::mem::take(&mut *unit.tally()))?;
    for (index, (directory, delivery)) in
        unit.output_directories.into_iter().zip(unit.deliveries).enumerate()
    {
        let products = match delivery {
            Some(delivery) => delivery.finish(&directory)?,
            None if !has_scripts && !unit.is_last => continue,
            None => {
                Vec::from_iter(directory.try_exists()?.then_some(Product::Directory(directory, 0)))
            }
        };
        report.products.extend(products.into_iter().map(|product| (index, product)));
    }
    Ok(())
}

/// Prepares the merge of one partition's `runs`, and counts what reading them takes.
fn merge(
    unit: &Unit<'_>,
    runs: Vec<Run>,
    budget: MergeBudget,
    scratch: &Path,
) -> Result<SortedInput> {
    let stored_bytes: u64 = runs.iter().map(Run::stored_bytes).sum();
    let (input, cost) = progress::during(|| SortedInput::new(runs, budget, scratch))?;
    unit.count(Builtin::ExtraMergePasses, cost.passes);
    unit.count(Builtin::SpilledRecords, cost.records);
    unit.count(Builtin::LocalBytesWritten, cost.bytes);
    unit.count(Builtin::LocalBytesRead, stored_bytes + cost.bytes);
    Ok(input)
}
