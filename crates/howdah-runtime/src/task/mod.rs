//! The inside of a task's process: runs the program on each unit of one assignment.

mod directory;
mod part_output;
mod process;
mod program;
mod shuffle_output;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use howdah_io::Location;
use howdah_io::text::TextReader;
use howdah_shuffle::{MergeBudget, Run, RunFile, SortedInput};
use serde::de::DeserializeOwned;

use directory::UnitDirectories;
pub use part_output::PartOutput;
pub use program::{Output, Program, Unit};
pub use shuffle_output::ShuffleOutput;
use shuffle_output::Sorter;

use crate::attempt::{Assignment, Outcome, Report, TaskFailed};
use crate::work_dir::{self, AttemptDir, WorkDir};
use crate::{Builtin, Plan, Sink, Source};

/// The first argument with which the driver starts its own binary as a task.
pub const TASK_COMMAND: &str = "task";

/// Runs the attempt `name` of the job in `work_dir`. It is all that the process should do.
///
/// A failure of the attempt goes to the driver. The error here is that of not reaching the driver.
pub fn run_task<P: Program + DeserializeOwned>(work_dir: &Path, name: &str) -> Result<()> {
    process::die_with_driver();
    let work = WorkDir(Location::new(work_dir)?);
    let attempt = work.attempt(name);
    let plan: Plan<P> = work_dir::load(&work.plan())?;
    let assignment = work_dir::load(&attempt.assignment())?;
    let task = Task { plan: &plan, assignment: &assignment, work: &work, attempt: &attempt };
    let outcome: Outcome = task.run().map_err(|error| TaskFailed(format!("{error:#}")));
    work_dir::store(&attempt.outcome(), &outcome)
        // A full disk fails both, and the first failure is the one to see.
        .with_context(|| {
            outcome.map_or_else(|failure| failure.0, |_| "a task cannot report".into())
        })
}

struct Task<'a, P> {
    plan: &'a Plan<P>,
    assignment: &'a Assignment,
    work: &'a WorkDir,
    attempt: &'a AttemptDir,
}

impl<P: Program> Task<'_, P> {
    fn run(&self) -> Result<Report> {
        let stage = &self.plan.stages[self.assignment.stage];
        fs_err::create_dir(&*self.assignment.output)?;
        let mut started = fs_err::File::create_new(&*self.attempt.started())?;
        let units = self.assignment.units.clone();
        process::allow_open_files(self.assignment.run_files.len());
        let run_files = self.assignment.run_files.iter().map(|path| RunFile::open(path));
        let run_files = run_files.collect::<Result<Vec<_>>>()?;
        // A stage that maps has no run files, and so no runs for any unit.
        let partitions =
            howdah_shuffle::partitions(&run_files, units.start as u32..units.end as u32);
        let mut sorter = match stage.sink {
            Sink::Shuffle { partitions, combine } => Some(Sorter::new(
                self.assignment,
                self.attempt,
                &stage.source,
                partitions,
                combine,
            )?),
            Sink::Parts { .. } => None,
        };

        let mut directories = UnitDirectories::new(&self.plan.side_files, self.work)?;
        let mut report = Report::default();
        for (index, partition) in units.clone().zip(partitions) {
            let (_, runs) = partition?;
            started.write_all(b".")?;
            let unit = self.begin_unit(&stage.source, index, &mut directories)?;
            if let Some(sorter) = &mut sorter {
                let mut output = ShuffleOutput::new(sorter, &self.plan.program, &unit);
                self.process(&unit, runs, Output::Shuffle(&mut output))?;
                // The last spill may start the combiner, which needs a unit to run in.
                if index + 1 == units.end {
                    output.flush()?;
                }
            } else {
                let is_lazy = matches!(stage.sink, Sink::Parts { lazy: true });
                let mut output = PartOutput::new(&unit, is_lazy)?;
                self.process(&unit, runs, Output::Part(&mut output))?;
                output.finish()?;
            }
            end_unit(unit, &mut report)?;
        }

        if let Some(sorter) = sorter {
            sorter.finish(&mut report)?;
        }
        // Synced last and together: by now the disk has done most of it.
        report.outputs.iter().try_for_each(|folder| sync_tree(folder))?;
        process::count_usage(&mut report.tally.counters, &stage.source);
        Ok(report)
    }

    fn begin_unit<'a>(
        &'a self,
        source: &'a Source,
        index: usize,
        directories: &mut UnitDirectories<'_>,
    ) -> Result<Unit<'a>> {
        let input = match source {
            Source::Text(text) => Some((&text.files[text.splits[index].file], &text.splits[index])),
            Source::Shuffle { .. } => None,
        };
        let number = input.map_or(index as u32, |(_, split)| split.number);
        let (directory, temporary_directory) = directories.next(self.attempt.unit(number))?;
        Ok(Unit {
            job_id: &self.plan.id,
            number,
            input,
            directory,
            temporary_directory,
            output_directory: self.assignment.output.child(number.to_string()),
            threads: self.assignment.threads,
            tally: Default::default(),
        })
    }

    /// Runs the user's code on the unit's split, or else on its `runs`.
    fn process(&self, unit: &Unit<'_>, runs: Vec<Run>, output: Output<'_, '_>) -> Result<()> {
        let program = &self.plan.program;
        if let (Source::Text(text), Some((file, split))) =
            (&self.plan.stages[self.assignment.stage].source, unit.input)
        {
            let mut reader = TextReader::open(file, split, &text.delimiter)?;
            program.map(unit, &mut reader, output)?;
            unit.count(Builtin::MapInputRecords, reader.records());
            unit.count(Builtin::InputBytes, reader.stored_bytes());
            unit.count(Builtin::LocalBytesRead, reader.stored_bytes());
            unit.count(Builtin::InputSplitBytes, postcard::to_stdvec(&(file, split))?.len() as u64);
        } else {
            unit.count(Builtin::ReduceShuffleBytes, runs.iter().map(Run::stored_bytes).sum());
            let budget = MergeBudget { memory: self.assignment.memory, threads: unit.threads };
            let input = merge(unit, runs, budget, &self.attempt.0)?;
            unit.count(Builtin::ReduceInputRecords, input.records());
            program.reduce(unit, &input, output)?;
        }
        Ok(())
    }
}

/// Adds what `unit` has counted, said and written to its task's `report`.
fn end_unit(unit: Unit<'_>, report: &mut Report) -> Result<()> {
    report.tally.absorb(std::mem::take(&mut *unit.tally()))?;
    if unit.output_directory.try_exists()? {
        report.outputs.push(unit.output_directory);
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
    let (input, cost) = SortedInput::new(runs, budget, scratch)?;
    unit.count(Builtin::ExtraMergePasses, cost.passes);
    unit.count(Builtin::SpilledRecords, cost.records);
    unit.count(Builtin::LocalBytesWritten, cost.bytes);
    unit.count(Builtin::LocalBytesRead, stored_bytes + cost.bytes);
    Ok(input)
}

fn sync_tree(folder: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(folder).min_depth(1) {
        let entry = entry?;
        if entry.file_type().is_file() || entry.file_type().is_dir() {
            fs_err::File::open(entry.path())?.sync_all()?;
        }
    }
    Ok(())
}
