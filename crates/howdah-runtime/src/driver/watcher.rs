//! Follows one pass, and decides what comes of each failure.

use anyhow::{Result, bail};
use howdah_io::input::UnitInput;
use howdah_shuffle::Damaged;

use super::stages::{Harvest, StageRunner};
use crate::attempt::{Pass, Report};
use crate::engine::{FailurePlace, Observer};
use crate::failure::{Failure, TaskFailed};
use crate::{Code, Source};

pub(super) struct Watcher<'a, 'job, P> {
    pub(super) runner: &'a mut StageRunner<'job, P>,
    pub(super) pass: &'a Pass,
    pub(super) harvest: &'a mut Harvest,
}

impl<P: Code> Observer for Watcher<'_, '_, P> {
    fn check(&self) -> Result<()> {
        self.runner.job.busy.check().and_then(|()| self.runner.monitor.ensure_wanted())
    }

    fn progress(&mut self, share: f64) {
        if !self.pass.is_merge {
            self.runner.note_progress(self.pass.stage, share);
        }
    }

    fn count(&mut self, units: u64, failures: u64) {
        self.runner.count(self.pass.stage, units, failures);
    }

    fn accept(&mut self, task: usize, report: Report) {
        // Several tasks of a merge have the same units.
        self.harvest.accept(if self.pass.is_merge { task } else { 0 }, report);
    }

    fn fail(
        &mut self,
        FailurePlace { unit, failures, is_final }: FailurePlace,
        failure: Failure,
    ) -> Result<()> {
        // A signal may have reached the task too.
        self.check()?;
        let (job, stage) = (self.runner.job, &self.runner.job.plan.stages[self.pass.stage]);
        self.count(0, 1);
        let attempts = job.setup.tolerance.attempts_after(&failure, stage.is_map());
        let split = match &stage.source {
            Source::Files(input) => input.units(1).nth(unit).map(UnitInput::first),
            Source::Shuffle { .. } => None,
        };
        let number = split.map_or(unit as u32, |(_, split)| split.number);
        let kind = if stage.is_map() { "map" } else { "reduce" };
        let mut message = match failure {
            Failure::Damaged(file) => bail!(Damaged(file)),
            Failure::Reported(message) | Failure::Stopped(message) => message,
            Failure::Lost { how, .. } => {
                let input = split.map(|(file, own)| {
                    format!(
                        "\n  input: {}, bytes {} to {}",
                        file.location,
                        own.start,
                        own.start + own.length
                    )
                });
                format!("the process of {kind} task {number} {how}{}", input.unwrap_or_default())
            }
            Failure::Ignored => "this program did not run a task when it was started for that; \
                name its jobs in howdah::main!, or in a test in howdah::tests!"
                .to_owned(),
        };
        let is_last = is_final || failures >= attempts;
        if is_last {
            job.ensure_same_input()?;
        }
        if is_last && failures > 1 {
            message +=
                &format!("\n  attempts: {failures} (the limit is mapreduce.{kind}.maxattempts)");
        }
        self.runner.monitor.task_failed(stage.is_map(), [number, failures], is_last, &message);
        if is_last { Err(TaskFailed(message).into()) } else { Ok(()) }
    }
}
