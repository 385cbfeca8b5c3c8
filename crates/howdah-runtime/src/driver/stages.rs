//! Runs the stages of one job.

use std::collections::HashMap;

use anyhow::Result;
use howdah_io::Location;
use howdah_io::split::Split;
use howdah_shuffle::partition::{KeyRange, KeySample};

use super::Setup;
use super::commit::Staging;
use super::engine::LocalEngine;
use super::packing::{self, Pack};
use crate::attempt::{Assignment, Outcome, Report, Tally, TaskFailed};
use crate::work_dir::{self, WorkDir};
use crate::{Builtin, Combining, Plan, Sink, Source};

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
            // A long chain of stages keeps no more scratch than a short one.
            input.run_files.iter().try_for_each(|file| fs_err::remove_file(&**file))?;
        }
        Ok(finished.into_iter().flatten().flat_map(|task| task.report.outputs).collect())
    }

    fn input_of(&mut self, stage: usize, finished: &[Vec<Finished>]) -> StageInput {
        let feeders = match &self.plan.stages[stage].source {
            Source::Text(text) => {
                let weights = text.splits.iter().map(|split| text.weight(split)).collect();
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
            Source::Text(_) => (Builtin::LaunchedMaps, Builtin::FailedMaps),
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

    /// A line for a message that says what `unit` of `stage` reads, if that is a split.
    fn describe_input(&self, stage: usize, unit: Option<usize>) -> String {
        let (Source::Text(text), Some(unit)) = (&self.plan.stages[stage].source, unit) else {
            return String::new();
        };
        let Split { file, start, length, .. } = text.splits[unit];
        format!("\n  input: {}, bytes {start} to {}", text.files[file].location, start + length)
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
            let (task, status) = self.engine.wait()?;
            let (name, attempt) = (&names[task], self.work.attempt(&names[task]));
            let outcome: Outcome = if status.success() && attempt.outcome().exists() {
                work_dir::load(&attempt.outcome())?
            } else if attempt.started().exists() || !status.success() {
                let begun = attempt.started().metadata().map_or(0, |file| file.len() as usize);
                let input =
                    self.describe_input(stage, tasks[task].units.clone().take(begun).next_back());
                Err(TaskFailed(format!("the process of task {name} died ({status}){input}")))
            } else {
                Err(TaskFailed(format!(
                    "this program did not run task {name} when it was started for that; \
                     name its jobs in howdah::main!, or in a test in howdah::tests!"
                )))
            };
            reports[task] = outcome?;
            if let Some(mut drawn) = reports[task].sample.take() {
                self.samples.remove(&stage).into_iter().for_each(|earlier| drawn.absorb(earlier));
                self.samples.insert(stage, drawn);
            }
        }
        Ok(reports)
    }
}
