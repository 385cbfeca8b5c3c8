//! Keeps a running job's entry on the list, and logs the lines that Hadoop's clients look for.

use anyhow::{Result, bail};

use crate::job_list::{JobCard, JobRecord, Listed, State};
use crate::{Counters, Interrupted, terminal};

/// The error of a job that `job -kill` has stopped.
#[derive(Debug)]
struct Killed;

impl std::fmt::Display for Killed {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("the job was killed; no output was written")
    }
}

impl std::error::Error for Killed {}

/// It does nothing for a job without a card.
#[derive(Default)]
pub(super) struct Monitor {
    record: Option<JobRecord>,
    /// Absent too if the list cannot be written, which is no reason to fail a job.
    entry: Option<Listed>,
}

impl Monitor {
    pub(super) fn begin(card: Option<&JobCard>, id: &str) -> Self {
        let Some(card) = card else { return Self::default() };
        let record = JobRecord::new(card, id);
        let entry = Listed::create(card, &record).inspect_err(|error| {
            terminal::warn(format_args!("`job -list` will not show this job: {error:#}"))
        });
        terminal::inform(format_args!("Running job: {id}"));
        let mut monitor = Self { record: Some(record), entry: entry.ok() };
        monitor.report_progress();
        monitor
    }

    /// Notes how far the maps and the reducers have come, from 0 to 100.
    pub(super) fn set_progress(&mut self, percents: [u8; 2]) {
        if let Some(record) = self.record.as_mut().filter(|record| record.percents != percents) {
            record.percents = percents;
            self.report_progress();
        }
    }

    /// Tells of the latest of so many `failures` of a unit. That of the last is the job's error too.
    pub(super) fn task_failed(
        &self,
        is_map: bool,
        [number, failures]: [u32; 2],
        is_last: bool,
        message: &str,
    ) {
        if let Some(record) = &self.record {
            // This is where mrjob looks for the cause of a failure.
            let (job, kind) =
                (record.id.trim_start_matches("job_"), if is_map { 'm' } else { 'r' });
            let (attempt, message) = (failures - 1, terminal::as_continuation(message));
            terminal::inform(format_args!(
                "Task Id : attempt_{job}_{kind}_{number:06}_{attempt}, Status : FAILED\nError: {message}"
            ));
        } else if !is_last {
            let (kind, cause) =
                (if is_map { "map" } else { "reduce" }, message.lines().next().unwrap_or_default());
            terminal::warn(format_args!("{kind} task {number} is tried again: {cause}"));
        }
    }

    /// Fails once somebody has asked to kill the job.
    pub(super) fn ensure_wanted(&self) -> Result<()> {
        if self.entry.as_ref().is_some_and(Listed::is_to_be_killed) {
            bail!(Killed);
        }
        Ok(())
    }

    pub(super) fn end(mut self, result: &Result<()>, counters: &Counters) {
        let Some(record) = &mut self.record else { return };
        record.state = match result {
            Ok(()) => State::Succeeded,
            Err(error) if error.is::<Killed>() || error.is::<Interrupted>() => State::Killed,
            Err(_) => State::Failed,
        };
        if result.is_err() {
            terminal::inform(format_args!("Job {} failed with state {}", record.id, record.state));
        }
        record.counters =
            if result.is_ok() { counters.to_table() } else { counters.of_tasks().to_table() };
        self.entry.iter_mut().for_each(|entry| entry.update(record));
    }

    fn report_progress(&mut self) {
        if let Some(record @ JobRecord { percents: [map, reduce], .. }) = &self.record {
            terminal::inform(format_args!(" map {map}% reduce {reduce}%"));
            self.entry.iter_mut().for_each(|entry| entry.update(record));
        }
    }
}
