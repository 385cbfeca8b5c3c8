//! Tells of a driver's jobs: in the history, on the terminal, and in the lines that Hadoop's
//! clients look for.

use std::time::Duration;

use anyhow::{Result, bail};
use howdah_io::secrets;

use crate::attempt::{Pulse, Report};
use crate::history::{
    self, Details, Event, FailureRecord, JobCard, JobRecord, Listed, StageRecord, State,
};
use crate::terminal::progress::Progress;
use crate::{Builtin, Interrupted, Tally, UserCounters, terminal};

/// How fresh the news of tasks is if nobody watches.
const IDLE_PACE: Duration = Duration::from_secs(10);

/// The error of a job that `howdah kill` has stopped.
#[derive(Debug, thiserror::Error)]
#[error("the job was killed; no output was written")]
struct Killed;

/// It tells nobody anything for a driver without a card.
#[derive(Default)]
pub(super) struct Monitor {
    record: Option<JobRecord>,
    reducers_option: &'static str,
    /// Absent too if the history cannot be written, which is no reason to fail a job.
    entry: Option<Listed>,
    progress: Option<Progress>,
    details: Details,
    /// The latest stage, less its tasks, and the number of the first one of its round.
    stage: StageRecord,
    first_stage: usize,
    /// Some counters of the attempts that have been accepted, and the latest status.
    counters: UserCounters,
    status: Option<String>,
}

impl Monitor {
    pub(super) fn new(card: Option<JobCard>, id: &str) -> Self {
        let Some(card) = card else { return Self::default() };
        let entry = card.directory.as_ref().and_then(|directory| {
            let warn = |error: &_| {
                terminal::warn(format_args!("the history will lack this job: {error:#}"))
            };
            Listed::create(directory, id).inspect_err(warn).ok()
        });
        let (record, progress) = (Some(JobRecord::new(&card, id)), Progress::new());
        let mut monitor = Self {
            record,
            reducers_option: card.reducers_option,
            entry,
            progress,
            ..Self::default()
        };
        monitor.save();
        monitor.note(Event::Settings(card.settings));
        monitor
    }

    /// How often it would like a pulse of each task.
    pub(super) fn pace(&self) -> Duration {
        self.progress.as_ref().map_or(IDLE_PACE, Progress::pace)
    }

    pub(super) fn begin_job(&mut self) {
        if let Some(record) = self.record.as_mut().filter(|_| terminal::speaks_as_hadoop()) {
            record.percents = [0, 0];
            terminal::inform(format_args!("Running job: {}", record.id));
            terminal::inform(" map 0% reduce 0%");
        }
    }

    /// The stages that follow are numbered from 0 in their plan.
    pub(super) fn begin_round(&mut self) {
        self.first_stage = self.details.stages.len();
        self.progress.iter_mut().for_each(Progress::clear);
    }

    /// Takes a `stage` with its plan's numbers, which has about so many `bytes` to read.
    pub(super) fn begin_stage(&mut self, mut stage: StageRecord, bytes: u64) {
        stage.feeders.iter_mut().for_each(|feeder| *feeder += self.first_stage);
        self.progress.iter_mut().for_each(|own| own.begin_stage(stage.kind(), bytes));
        self.stage =
            StageRecord { number: self.details.stages.len(), start: history::now(), ..stage };
        self.note(Event::Stage(self.stage.clone()));
    }

    /// Takes the records out of the `report` of an attempt at the latest stage.
    pub(super) fn accept(&mut self, report: &mut Report) {
        let (stage, tasks) = (&mut self.stage, std::mem::take(&mut report.records));
        tasks.iter().for_each(|task| stage.flow.add(task.flow));
        stage.groups += report.tally.counters.get(Builtin::ReduceInputGroups);
        stage.process_seconds += report.seconds;
        if let Some(seconds) = report.script_seconds {
            *stage.script_seconds.get_or_insert_default() += seconds;
        }
        self.counters.absorb_shown(&report.tally.counters.user);
        self.status = report.tally.status.clone().or(self.status.take());
        self.note(Event::Tasks { stage: self.stage.number, tasks });
    }

    /// Notes the `share` of the latest stage that is done, and how far all maps and reducers are,
    /// from 0 to 100.
    pub(super) fn advance(&mut self, share: f64, percents: [u8; 2], pulses: &[Pulse]) {
        if let Some(progress) = &mut self.progress {
            progress.advance(share);
            if progress.is_due() {
                let mut counters = self.counters.clone();
                pulses.iter().for_each(|pulse| counters.absorb_shown(&pulse.counters));
                let status = pulses.iter().find_map(|pulse| pulse.status.as_deref());
                progress.show(&counters, status.or(self.status.as_deref()));
            }
        }
        if let Some(record) = self.record.as_mut().filter(|record| record.percents != percents) {
            record.percents = percents;
            if terminal::speaks_as_hadoop() {
                terminal::inform(format_args!(" map {}% reduce {}%", percents[0], percents[1]));
            }
            self.save();
        }
    }

    pub(super) fn end_stage(&mut self) {
        self.stage.end = Some(history::now());
        self.note(Event::Stage(self.stage.clone()));
    }

    /// Tells of a `failure` in the latest stage. That of the last attempt is the job's error too.
    pub(super) fn task_failed(&mut self, failure: FailureRecord, is_last: bool) {
        let (kind, number) = (self.stage.kind(), failure.task.number);
        if let Some(record) = self.record.as_ref().filter(|_| terminal::speaks_as_hadoop()) {
            // This is where mrjob looks for the cause of a failure.
            let (job, attempt) = (record.id.trim_start_matches("job_"), failure.attempt - 1);
            let (kind, message) = (&kind[..1], terminal::as_continuation(&failure.message));
            terminal::tell(format_args!(
                "Task Id : attempt_{job}_{kind}_{number:06}_{attempt}, Status : FAILED\nError: {message}"
            ));
        } else if !is_last {
            let cause = failure.message.lines().next().unwrap_or_default();
            terminal::warn(format_args!("{kind} task {number} is tried again: {cause}"));
        }
        self.note(Event::Failure(FailureRecord { stage: self.stage.number, ..failure }));
    }

    /// Fails once somebody has asked to kill the job.
    pub(super) fn ensure_wanted(&self) -> Result<()> {
        if self.entry.as_ref().is_some_and(Listed::is_to_be_killed) {
            bail!(Killed);
        }
        Ok(())
    }

    pub(super) fn end_job<T>(&mut self, result: &Result<T>) {
        self.progress.iter_mut().for_each(Progress::clear);
        if self.stage.start > 0 && self.stage.end.is_none() {
            self.end_stage();
        }
        if let Some(record) =
            self.record.as_ref().filter(|_| result.is_err() && terminal::speaks_as_hadoop())
        {
            terminal::inform(format_args!("Job {} failed with state {}", record.id, state(result)));
        }
    }

    /// Completes the entry of a driver that has ended with `result`, and gives `tally` its summary.
    pub(super) fn end(mut self, result: &Result<()>, tally: &mut Tally) {
        let Some(record) = &mut self.record else { return };
        let end = *record.end.insert(history::now());
        record.state = state(result);
        record.error = result.as_ref().err().map(|error| secrets::hide(format_args!("{error:#}")));
        record.counters = if result.is_ok() {
            tally.counters.to_table()
        } else {
            tally.counters.of_tasks().to_table()
        };
        if result.is_ok() {
            record.summary =
                history::summarize(&self.details, [record.start, end], self.reducers_option);
            tally.summary.clone_from(&record.summary);
        }
        self.save();
        self.entry.into_iter().for_each(Listed::make_room);
    }

    fn save(&mut self) {
        self.entry.iter_mut().zip(&self.record).for_each(|(entry, record)| entry.update(record));
    }

    fn note(&mut self, event: Event) {
        self.entry.iter_mut().for_each(|entry| entry.add(&event));
        if self.record.is_some() {
            self.details.apply(event);
        }
    }
}

fn state<T>(result: &Result<T>) -> State {
    match result {
        Ok(_) => State::Succeeded,
        Err(error) if error.is::<Killed>() || error.is::<Interrupted>() => State::Killed,
        Err(_) => State::Failed,
    }
}
