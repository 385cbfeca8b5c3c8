//! Runs the stages of one job.

use std::collections::HashMap;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::Result;
use howdah_io::Location;
use howdah_io::input::UnitInput;
use howdah_shuffle::partition::{KeyRange, KeySample};

use super::Setup;
use super::commit::Staging;
use super::engine::LocalEngine;
use super::monitor::Monitor;
use super::packing::{self, Pack};
use crate::attempt::{Assignment, Outcome, Report, Tally, TaskFailed};
use crate::work_dir::{self, WorkDir};
use crate::{Builtin, Combining, Plan, Sink, Source};

/// How often the driver looks whether its job is still wanted.
const PATIENCE: Duration = Duration::from_millis(100);

/// A task that has succeeded.
struct Finished {
    run_file: Location,
    report: Report,
}

/// What the units of a stage read.
struct StageInput {
    /// About how many bytes each does.
    weights: Vec<u64>,
    run_files: Vec<Location>,
    key_ranges: Option<Vec<KeyRange>>,
}

pub(super) struct StageRunner<'a, P> {
    pub(super) plan: &'a Plan<P>,
    pub(super) setup: &'a Setup,
    pub(super) work: WorkDir,
    pub(super) stagings: &'a [Staging<'a>],
    pub(super) engine: LocalEngine,
    pub(super) tally: &'a mut Tally,
    pub(super) monitor: &'a mut Monitor,
    /// What the tasks of each stage have drawn for a total order, until the next stage reads it.
    pub(super) samples: HashMap<usize, KeySample>,
}

impl<P> StageRunner<'_, P> {
    /// Returns the directories in which units left files, each after its destination's index.
    pub(super) fn run(mut self) -> Result<Vec<(usize, Location)>> {
        let mut finished = Vec::new();
        for stage in 0..self.plan.stages.len() {
            let input = self.input_of(stage, &finished);
            finished.push(self.run_stage(stage, &input)?);
            self.note_progress(stage, 1.0);
            // A long chain of stages keeps no more scratch than a short one.
            input.run_files.iter().try_for_each(|file| fs_err::remove_file(&**file))?;
        }
        Ok(finished.into_iter().flatten().flat_map(|task| task.report.outputs).collect())
    }

    fn input_of(&mut self, stage: usize, finished: &[Vec<Finished>]) -> StageInput {
        let feeders = match &self.plan.stages[stage].source {
            Source::Files(input) => {
                let weights = input.units(1).map(UnitInput::weight).collect();
                return StageInput { weights, run_files: Vec::new(), key_ranges: None };
            }
            Source::Shuffle { stages } => stages,
        };
        let units = self.plan.units(stage);
        let is_total_order = matches!(self.plan.stages[feeders[0]].sink, Sink::Shuffle(shuffle) if shuffle.is_total_order);
        let (mut weights, mut run_files) = (vec![0; units], Vec::new());
        let mut sample = KeySample::new(units as u32);
        for &feeder in feeders {
            if let Some(drawn) = self.samples.remove(&feeder) {
                sample.absorb(drawn);
            }
            for Finished { run_file, report } in &finished[feeder] {
                run_files.push(run_file.clone());
                for (unit, weight) in weights.iter_mut().enumerate() {
                    *weight += match is_total_order {
                        true => report.partition_weights[0] / units as u64,
                        false => report.partition_weights[unit],
                    };
                }
            }
        }
        StageInput { weights, run_files, key_ranges: is_total_order.then(|| sample.into_ranges()) }
    }

    /// Runs all tasks of `stage`, and returns them in input order.
    fn run_stage(&mut self, stage: usize, input: &StageInput) -> Result<Vec<Finished>> {
        let (launched, failed) = match self.plan.stages[stage].source {
            Source::Files(_) => (Builtin::LaunchedMaps, Builtin::FailedMaps),
            Source::Shuffle { .. } => (Builtin::LaunchedReduces, Builtin::FailedReduces),
        };
        let cores = self.setup.resources.cores();
        let tasks = match self.plan.stages[stage].sink {
            Sink::Shuffle(shuffle) if shuffle.combining == Combining::Hashed => {
                packing::pack_evenly(&input.weights, cores)
            }
            _ => packing::pack(&input.weights, cores),
        };
        let names: Vec<String> = (0..tasks.len()).map(|task| format!("s{stage}-t{task}")).collect();
        let result = self.run_tasks(stage, &tasks, &names, input);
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

    /// Tells the monitor that this `share` of `stage` is done, and all stages before it.
    fn note_progress(&mut self, stage: usize, share: f64) {
        let percent = |of_maps| {
            let is_counted = |index: &usize| {
                matches!(self.plan.stages[*index].source, Source::Files(_)) == of_maps
            };
            let stages = (0..self.plan.stages.len()).filter(is_counted);
            let done: f64 = stages
                .clone()
                .map(|index| if index == stage { share } else { f64::from(index < stage) })
                .sum();
            (100.0 * done / stages.count().max(1) as f64) as u8
        };
        self.monitor.set_progress([true, false].map(percent));
    }

    /// The report of the attempt `name` at `pack`, whose process has ended with `status`.
    fn report_of(
        &self,
        stage: usize,
        pack: &Pack,
        name: &str,
        status: ExitStatus,
    ) -> Result<Report> {
        let attempt = self.work.attempt(name);
        let begun = attempt.started().metadata().map_or(0, |file| file.len() as usize);
        let last_unit = pack.units.start + begun.saturating_sub(1);
        let last_split = || match &self.plan.stages[stage].source {
            Source::Files(input) => input.units(1).nth(last_unit).map(UnitInput::first),
            Source::Shuffle { .. } => None,
        };
        let outcome: Outcome = if status.success() && attempt.outcome().exists() {
            work_dir::load(&attempt.outcome())?
        } else if attempt.started().exists() || !status.success() {
            let input =
                last_split().filter(|_| begun > 0).map_or_else(String::new, |(file, split)| {
                    format!(
                        "\n  input: {}, bytes {} to {}",
                        file.location,
                        split.start,
                        split.start + split.length
                    )
                });
            Err(TaskFailed(format!("the process of task {name} died ({status}){input}")))
        } else {
            Err(TaskFailed(format!(
                "this program did not run task {name} when it was started for that; \
                 name its jobs in howdah::main!, or in a test in howdah::tests!"
            )))
        };
        Ok(outcome.inspect_err(|failure| {
            let number = last_split().map(|(_, split)| split.number);
            self.monitor.task_failed(
                number.is_some(),
                number.unwrap_or(last_unit as u32),
                &failure.0,
            );
        })?)
    }

    /// Keeps the machine busy until every task has a report, or one has failed.
    fn run_tasks(
        &mut self,
        stage: usize,
        tasks: &[Pack],
        names: &[String],
        input: &StageInput,
    ) -> Result<Vec<Report>> {
        let shares = self.setup.resources.divide(tasks.len());
        let total_weight = tasks.iter().map(|task| task.weight).sum();
        let stage_weight = input.weights.iter().sum();
        let mut waiting: Vec<usize> = (0..tasks.len()).rev().collect();
        waiting.sort_by_key(|&task| tasks[task].weight);
        let mut reports: Vec<Report> = tasks.iter().map(|_| Report::default()).collect();
        let mut done_weight = 0;
        for _ in tasks {
            while shares.may_start(self.engine.running(), waiting.len())
                && let Some(task) = waiting.pop()
            {
                let threads = self.setup.resources.threads_for(tasks[task].weight, total_weight);
                let units = tasks[task].units.clone();
                let assignment = Assignment {
                    stage,
                    weight: input.weights[units.clone()].iter().sum(),
                    stage_weight,
                    run_files: input.run_files.clone(),
                    key_ranges: input
                        .key_ranges
                        .as_ref()
                        .map(|ranges| ranges[units.clone()].to_vec()),
                    units,
                    side_files: self.setup.side_files.clone(),
                    outputs: self
                        .stagings
                        .iter()
                        .map(|staging| staging.attempt(&names[task]))
                        .collect(),
                    memory: shares.memory_each,
                    threads,
                };
                let attempt = self.work.attempt(&names[task]);
                fs_err::create_dir(&*attempt.0)?;
                work_dir::store(&attempt.assignment(), &assignment)?;
                self.engine.start(task, &self.work, &names[task])?;
            }
            let (task, status) = loop {
                self.monitor.ensure_wanted()?;
                if let Some(ended) = self.engine.wait(PATIENCE)? {
                    break ended;
                }
            };
            reports[task] = self.report_of(stage, &tasks[task], &names[task], status)?;
            done_weight += tasks[task].weight;
            self.note_progress(stage, done_weight as f64 / total_weight as f64);
            if let Some(mut drawn) = reports[task].sample.take() {
                self.samples.remove(&stage).into_iter().for_each(|earlier| drawn.absorb(earlier));
                self.samples.insert(stage, drawn);
            }
        }
        Ok(reports)
    }
}
