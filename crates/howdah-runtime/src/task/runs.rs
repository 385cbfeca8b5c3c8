//! The run files that a task reads, and the one that it leaves.

use anyhow::Result;
use howdah_io::Location;
use howdah_shuffle::partition::KeyRange;
use howdah_shuffle::{MergeBudget, Run, RunFile, RunWriter, SortedInput};

use super::Task;
use crate::attempt::Report;
use crate::exchange::{self, LEAST_GOOD_READ};
use crate::{Builtin, Code, Counters};

type RunsOfUnits<'a> = Box<dyn Iterator<Item = Result<Vec<Run>>> + 'a>;

impl<P: Code> Task<P> {
    /// Opens the files that hold the records of the task's units.
    pub(super) fn open_run_files(&self) -> Result<Vec<RunFile>> {
        let (files, units) =
            (&self.pass.run_files[self.assignment.run_files.clone()], &self.assignment.units);
        let (partitions, keys) = match &self.pass.key_ranges {
            Some(ranges) => (0..1, ranges[units.start].through(&ranges[units.end - 1])),
            None => (units.start as u32..units.end as u32, KeyRange::default()),
        };
        exchange::open(files, partitions, &keys, &self.directory)
    }

    /// The runs that each unit reads. A stage that maps has no files, and so no runs for any unit.
    pub(super) fn runs_of_units<'a>(&'a self, files: &'a [RunFile]) -> Result<RunsOfUnits<'a>> {
        let units = self.assignment.units.clone();
        let Some(key_ranges) = &self.pass.key_ranges else {
            return Ok(runs_of(files, units.start as u32..units.end as u32));
        };
        let whole: Vec<Run> = runs_of(files, 0..1).next().transpose()?.unwrap_or_default();
        Ok(Box::new(key_ranges[units].iter().map(move |keys| {
            whole.iter().filter_map(|run| run.within(keys).transpose()).collect()
        })))
    }

    /// Where the task writes its run file: in its final place, unless that is remote.
    pub(super) fn own_runs(&self) -> Location {
        if self.pass.directory.0.is_remote() {
            self.directory.child("runs")
        } else {
            self.shared_runs()
        }
    }

    /// All that a task of a merge pass does.
    pub(super) fn merge_run_files(&self) -> Result<Report> {
        let (files, mut report) = (self.open_run_files()?, self.empty_report());
        let first = self.assignment.units.start as u32;
        self.merge_each(
            self.runs_of_units(&files)?,
            first,
            &self.own_runs(),
            &mut report.tally.counters,
        )?;
        self.send_runs(&self.own_runs(), &mut report).map(|()| report)
    }

    /// Hands over `file`, which is at [`own_runs`](Self::own_runs) and has so many `partitions`.
    ///
    /// `readers` will each fetch a part of it.
    pub(super) fn deliver_runs(
        &self,
        file: RunFile,
        [partitions, readers]: [u32; 2],
        report: &mut Report,
    ) -> Result<()> {
        let (files, mut size, mut spills) = ([file], 0, 0);
        for runs in runs_of(&files, 0..partitions) {
            let runs = runs?;
            size += runs.iter().map(Run::stored_bytes).sum::<u64>();
            spills = runs.len().max(spills);
            report.partition_weights.push(runs.iter().map(Run::weight).sum());
        }
        report.tally.counters.add(Builtin::MapOutputMaterializedBytes, size);
        report.tally.counters.add(Builtin::LocalBytesWritten, size);
        let mut finished = self.own_runs();
        // A reader's share of one run is in one place.
        if self.pass.directory.0.is_remote()
            && spills > 1
            && size / (spills as u64 * u64::from(readers)) < LEAST_GOOD_READ
        {
            finished = self.directory.child("merged");
            self.merge_each(
                runs_of(&files, 0..partitions),
                0,
                &finished,
                &mut report.tally.counters,
            )?;
        }
        self.send_runs(&finished, report)
    }

    /// Writes the runs of each partition from `first` on as one, into the new file `target`.
    fn merge_each(
        &self,
        partitions: RunsOfUnits<'_>,
        first: u32,
        target: &Location,
        counters: &mut Counters,
    ) -> Result<()> {
        let (mut writer, budget) =
            (RunWriter::create(target)?, MergeBudget { memory: self.pass.memory / 2, threads: 1 });
        for (partition, runs) in (first..).zip(partitions) {
            let (input, cost) = SortedInput::new(runs?, budget, &self.directory)?;
            input.write_run(partition, &mut writer)?;
            counters.add(Builtin::SpilledRecords, cost.records + input.records());
        }
        counters.add(Builtin::ExtraMergePasses, 1);
        counters.add(Builtin::LocalBytesWritten, writer.size());
        writer.finish().map(drop)
    }

    fn send_runs(&self, finished: &Location, report: &mut Report) -> Result<()> {
        let shared = report.run_file.insert(self.shared_runs());
        if shared.is_remote() {
            report
                .tally
                .counters
                .add(Builtin::bytes_written(shared), exchange::upload(finished, shared)?);
        }
        Ok(())
    }

    fn shared_runs(&self) -> Location {
        self.pass.directory.runs().child(&self.name)
    }
}

fn runs_of(files: &[RunFile], partitions: std::ops::Range<u32>) -> RunsOfUnits<'_> {
    Box::new(howdah_shuffle::partitions(files, partitions).map(|partition| Ok(partition?.1)))
}
