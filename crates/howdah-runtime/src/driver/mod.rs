//! The driver: runs a plan's stages in turn, adds up their counters, and commits the output.

mod commit;
mod engine;
mod packing;
mod resources;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use howdah_io::Location;
use serde::Serialize;

use commit::Staging;
pub use engine::Interrupted;
use engine::LocalEngine;
use packing::Pack;
pub use resources::Resources;

use crate::attempt::{Assignment, Outcome, Report, Tally, TaskFailed};
use crate::work_dir::{self, PrivateDir, WorkDir};
use crate::{Builtin, Plan, Program, Source, side_files};

/// A plan whose output directory is free to be written.
pub struct Job<P> {
    plan: Plan<P>,
}

impl<P: Program + Serialize> Job<P> {
    /// Accepts `plan`, unless its output would destroy something. Nothing is written yet.
    pub fn new(plan: Plan<P>) -> Result<Self> {
        commit::ensure_free(&plan.destination, plan.inputs())?;
        Ok(Self { plan })
    }

    /// The job's id.
    pub fn id(&self) -> &str {
        &self.plan.id
    }

    /// Where the output appears.
    pub fn output(&self) -> &Location {
        &self.plan.destination.directory
    }

    /// Runs the job with its scratch under `scratch`. After an error there is no new output.
    ///
    /// `tally` gets the sum of each stage that succeeds, and the tasks launched and failed in any.
    pub fn run(&self, resources: Resources, scratch: &Path, tally: &mut Tally) -> Result<()> {
        let plan = &self.plan;
        let output = self.output();
        ensure!(
            !Location::new(scratch)?.starts_with(output),
            "the work directory cannot be inside the output {output}; choose another with --work-dir"
        );
        // Signals are caught from before the first directory exists.
        let engine = LocalEngine::new()?;
        let scratch = fs_err::create_dir_all(scratch)
            .map_err(anyhow::Error::from)
            .and_then(|()| PrivateDir::create_in(scratch, "howdah-"))
            .context("cannot make a work directory; choose another place with --work-dir")?;
        let work = WorkDir(scratch.0.clone());
        side_files::copy_in(&plan.side_files, &work)?;
        work_dir::store(&work.plan(), plan)?;
        // Made after the copies, since it may lie inside a shipped directory.
        let staging = Staging::create(&plan.destination)?;

        // Dropped first, so that every task is dead before its directories go.
        let mut driver = Driver { plan, resources, work, staging: &staging, engine, tally };
        let mut stages = Vec::new();
        for stage in 0..plan.stages.len() {
            stages.push(driver.run_stage(stage, &stages)?);
        }
        staging.gather(stages.iter().flatten().flat_map(|task| &task.report.outputs))?;
        driver.engine.check_signals()?;
        staging.publish()
    }
}

/// A task that has succeeded.
struct Finished {
    run_file: Location,
    report: Report,
}

struct Driver<'a, P> {
    plan: &'a Plan<P>,
    resources: Resources,
    work: WorkDir,
    staging: &'a Staging<'a>,
    engine: LocalEngine,
    tally: &'a mut Tally,
}

impl<P> Driver<'_, P> {
    /// Runs all tasks of `stage`, and returns them in input order.
    fn run_stage(&mut self, stage: usize, earlier: &[Vec<Finished>]) -> Result<Vec<Finished>> {
        let (upstream, launched, failed) = match self.plan.stages[stage].source {
            Source::Text(_) => (&[][..], Builtin::LaunchedMaps, Builtin::FailedMaps),
            Source::Shuffle { stage } => {
                (&earlier[stage][..], Builtin::LaunchedReduces, Builtin::FailedReduces)
            }
        };
        let tasks = packing::pack(&self.unit_weights(stage, upstream), self.resources.cores());
        let names: Vec<String> = (0..tasks.len()).map(|task| format!("s{stage}-t{task}")).collect();
        let result = self.run_tasks(stage, &tasks, &names, upstream);
        self.engine.stop_all();

        // Hadoop's task is our unit, so these count units, not the processes that they shared.
        let started =
            names.iter().filter_map(|name| self.work.attempt(name).started().metadata().ok());
        let counters = &mut self.tally.counters;
        counters.add(launched, started.map(|file| file.len()).sum());
        counters.add(failed, result.as_ref().is_err_and(|error| error.is::<TaskFailed>()).into());

        let mut finished = Vec::new();
        for (name, mut report) in names.iter().zip(result?) {
            self.tally.absorb(std::mem::take(&mut report.tally))?;
            finished.push(Finished { run_file: self.work.attempt(name).runs(), report });
        }
        Ok(finished)
    }

    /// Keeps the machine busy until every task has a report, or one has failed.
    fn run_tasks(
        &mut self,
        stage: usize,
        tasks: &[Pack],
        names: &[String],
        upstream: &[Finished],
    ) -> Result<Vec<Report>> {
        let shares = self.resources.divide(tasks.len());
        let total_weight = tasks.iter().map(|task| task.weight).sum();
        let mut waiting: Vec<usize> = (0..tasks.len()).rev().collect();
        waiting.sort_by_key(|&task| tasks[task].weight);
        let mut reports: Vec<Report> = tasks.iter().map(|_| Report::default()).collect();
        for _ in tasks {
            while shares.may_start(self.engine.running(), waiting.len())
                && let Some(task) = waiting.pop()
            {
                let threads = self.resources.threads_for(tasks[task].weight, total_weight);
                let assignment = Assignment {
                    stage,
                    units: tasks[task].units.clone(),
                    run_files: upstream.iter().map(|task| task.run_file.clone()).collect(),
                    output: self.staging.attempt(&names[task]),
                    memory: shares.memory_each,
                    threads,
                };
                let attempt = self.work.attempt(&names[task]);
                fs_err::create_dir(&*attempt.0)?;
                work_dir::store(&attempt.assignment(), &assignment)?;
                self.engine.start(task, &self.work, &names[task])?;
            }
            let (task, status) = self.engine.wait()?;
            let outcome: Outcome = if status.success() {
                work_dir::load(&self.work.attempt(&names[task]).outcome())?
            } else {
                Err(TaskFailed(format!("the process of task {} died ({status})", names[task])))
            };
            reports[task] = outcome?;
        }
        Ok(reports)
    }

    /// About how many bytes each unit of `stage` reads.
    fn unit_weights(&self, stage: usize, upstream: &[Finished]) -> Vec<u64> {
        let weight = |unit: usize| match &self.plan.stages[stage].source {
            Source::Text(text) => text.weight(&text.splits[unit]),
            Source::Shuffle { .. } => {
                upstream.iter().map(|task| task.report.partition_weights[unit]).sum()
            }
        };
        (0..self.plan.units(stage)).map(weight).collect()
    }
}
