//! Follows one pass, and decides what comes of each failure.

use anyhow::{Result, bail};
use howdah_io::input::UnitInput;
use howdah_shuffle::Damaged;

use super::stages::{Harvest, StageRunner};
use crate::attempt::{Pass, Pulse, Report};
use crate::engine::{FailurePlace, Observer};
use crate::failure::{Failure, TaskFailed};
use crate::history::{self, FailureRecord, TaskRecord};
use crate::resume::Culprit;
use crate::{Code, Source, Stage};

pub(super) struct Watcher<'a, 'job, P> {
    pub(super) runner: &'a mut StageRunner<'job, P>,
    pub(super) pass: &'a Pass,
    pub(super) harvest: &'a mut Harvest,
}

impl<P: Code> Observer for Watcher<'_, '_, P> {
    fn check(&self) -> Result<()> {
        self.runner.job.busy.check().and_then(|()| self.runner.monitor.ensure_wanted())
    }

    fn vouch(&self) -> Result<()> {
        self.runner.job.place.ensure_copies_intact()
    }

    fn progress(&mut self, share: f64, pulses: &[Pulse]) {
        if !self.pass.is_merge {
            // Only the end of the stage is all of it.
            self.runner.note_progress(self.pass.stage, share.min(0.99), pulses);
        }
    }

    fn count(&mut self, units: u64, failures: u64) {
        self.runner.count(self.pass.stage, units, failures);
    }

    fn accept(&mut self, task: usize, mut report: Report) {
        self.runner.monitor.accept(&mut report);
        // Several tasks of a merge have the same units.
        self.harvest.accept(if self.pass.is_merge { task } else { 0 }, report);
    }

    fn fail(&mut self, place: FailurePlace, failure: Failure) -> Result<()> {
        // A signal may have reached the task too.
        self.check()?;
        let (job, stage) = (self.runner.job, &self.runner.job.plan.stages[self.pass.stage]);
        self.count(0, 1);
        let is_last = place.is_final
            || place.failures >= job.setup.tolerance.attempts_after(&failure, stage.is_map());
        let (number, mut message) = describe(stage, place.unit(), failure)?;
        if is_last {
            job.ensure_same_input()?;
            let (units, has_timed_out) =
                (place.first..place.unit() + 1, message.contains("timed out after"));
            job.place.lease.note_culprit(Culprit {
                job: job.number,
                stage: self.pass.stage,
                units,
                has_timed_out,
            });
        }
        if is_last && place.failures > 1 {
            let kind = if stage.is_map() { "map" } else { "reduce" };
            message += &format!(
                "\n  attempts: {} (the limit is mapreduce.{kind}.maxattempts)",
                place.failures
            );
        }
        let (start, end, stderr) = (place.trail.began_at, history::now(), place.trail.stderr);
        let task = TaskRecord { number, start, end, stderr, ..TaskRecord::default() };
        let record =
            FailureRecord { stage: 0, task, attempt: place.failures, message: message.clone() };
        self.runner.monitor.task_failed(record, is_last);
        if is_last { Err(TaskFailed(message).into()) } else { Ok(()) }
    }
}

/// The number of the `unit` of `stage`, and what to say of its `failure`. Damage is an error.
pub(super) fn describe(stage: &Stage, unit: usize, failure: Failure) -> Result<(u32, String)> {
    let split = match &stage.source {
        Source::Files(input) => input.units(1).nth(unit).map(UnitInput::first),
        Source::Shuffle { .. } => None,
    };
    let number = split.map_or(unit as u32, |(_, split)| split.number);
    let message = match (failure, split) {
        (Failure::Damaged(file), _) => bail!(Damaged(file)),
        (Failure::Reported(message) | Failure::Stopped(message), _) => message,
        (Failure::Lost { how, .. }, None) => format!("the process of reduce task {number} {how}"),
        (Failure::Lost { how, .. }, Some((file, own))) => format!(
            "the process of map task {number} {how}\n  input: {}, bytes {} to {}",
            file.location,
            own.start,
            own.start + own.length
        ),
        (Failure::Ignored, _) => "this program did not run a task when it was started for that; \
            name its jobs in howdah::main!, or in a test in howdah::tests!"
            .to_owned(),
    };
    Ok((number, message))
}
