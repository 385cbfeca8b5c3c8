//! Runs the stages of one job.

use std::collections::HashMap;

use anyhow::{Result, bail};
use howdah_io::Location;
use howdah_io::input::UnitInput;
use howdah_shuffle::partition::KeySample;

use super::Workplace;
use super::monitor::Monitor;
use super::packing::{self, Room};
use crate::attempt::{Assignment, Briefing, Failure, Pass, Product, Report, Tally, TaskFailed};
use crate::engine::{Engine, Observer, Work};
use crate::{Builtin, Combining, Parcel, Plan, Sink, Source, work_dir};

/// What the tasks of a pass have left for a later one.
#[derive(Default)]
struct Shuffled {
    /// Each run file in input order, and about how many bytes it holds.
    files: Vec<(Location, u64)>,
    /// The same for each partition.
    weights: Vec<u64>,
    sample: Option<KeySample>,
    directories: Vec<Location>,
}

impl Shuffled {
    fn add(&mut self, weights: &[u64], sample: Option<KeySample>) {
        self.weights.resize(self.weights.len().max(weights.len()), 0);
        self.weights.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight);
        match (&mut self.sample, sample) {
            (Some(own), Some(more)) => own.absorb(more),
            (own @ None, more) => *own = more,
            _ => {}
        }
    }
}

/// What is the same for all passes of a job.
pub(super) struct Job<'a, P> {
    pub(super) plan: &'a Plan<P>,
    pub(super) kind: &'static str,
    pub(super) place: &'a Workplace,
    /// The job's own directory on the driver's disk, and the one that all tasks can reach.
    pub(super) scratch: &'a Location,
    pub(super) shared: &'a Location,
    /// It lacks only its pass.
    pub(super) briefing: Briefing,
    pub(super) outputs: Vec<Location>,
    /// Fails once a signal has come.
    pub(super) check: &'a dyn Fn() -> Result<()>,
}

pub(super) struct StageRunner<'a, P> {
    pub(super) job: Job<'a, P>,
    pub(super) tally: &'a mut Tally,
    pub(super) monitor: &'a mut Monitor,
    /// What units have left, each after its destination's index.
    pub(super) products: Vec<(usize, Product)>,
}

impl<P> StageRunner<'_, P> {
    pub(super) fn run(mut self, engine: &mut dyn Engine) -> Result<Vec<(usize, Product)>> {
        let mut shuffled = HashMap::new();
        for stage in 0..self.job.plan.stages.len() {
            let (mut pass, input) = self.lay_out(stage, &mut shuffled, engine);
            let mut read = input.directories;
            let has_dear_reads = self.job.place.depot.is_some() || pass.directory.is_remote();
            let weights: Vec<u64> = input.files.iter().map(|(_, weight)| *weight).collect();
            let room = room(engine, &weights);
            if has_dear_reads
                && let Some(tasks) = packing::plan_merge(&weights, &mut pass.tasks, room)
            {
                let mut merge = self.pass(stage, true, tasks);
                (merge.run_files, merge.key_ranges) =
                    (std::mem::take(&mut pass.run_files), pass.key_ranges.take());
                let merged = self.run_pass(merge, engine)?;
                pass.run_files = merged.files.into_iter().map(|(file, _)| file).collect();
                std::mem::replace(&mut read, merged.directories).iter().for_each(work_dir::discard);
            }
            shuffled.insert(stage, self.run_pass(pass, engine)?);
            self.note_progress(stage, 1.0);
            // A long chain of stages keeps no more scratch than a short one.
            read.iter().for_each(work_dir::discard);
        }
        Ok(self.products)
    }

    /// The pass of `stage`, and what it reads of the `earlier` ones.
    fn lay_out(
        &self,
        stage: usize,
        earlier: &mut HashMap<usize, Shuffled>,
        engine: &dyn Engine,
    ) -> (Pass, Shuffled) {
        let (plan, mut input, mut key_ranges) = (self.job.plan, Shuffled::default(), None);
        let units = plan.units(stage);
        let weights = match &plan.stages[stage].source {
            Source::Files(files) => files.units(1).map(UnitInput::weight).collect(),
            Source::Shuffle { stages } => {
                input.weights = vec![0; units];
                for own in stages.iter().filter_map(|feeder| earlier.remove(feeder)) {
                    input.add(&own.weights, own.sample);
                    input.files.extend(own.files);
                    input.directories.extend(own.directories);
                }
                if matches!(plan.stages[stages[0]].sink, Sink::Shuffle(shuffle) if shuffle.is_total_order)
                {
                    key_ranges = Some(
                        input.sample.take().unwrap_or(KeySample::new(units as u32)).into_ranges(),
                    );
                    vec![input.weights[0] / units as u64; units]
                } else {
                    input.weights.clone()
                }
            }
        };
        let mut tasks = match plan.stages[stage].sink {
            Sink::Shuffle(shuffle) if shuffle.combining == Combining::Hashed => {
                packing::pack_evenly(&weights, room(engine, &weights))
            }
            _ => packing::pack(&weights, room(engine, &weights)),
        };
        tasks.iter_mut().for_each(|task| task.run_files = 0..input.files.len());
        let run_files = input.files.iter().map(|(file, _)| file.clone()).collect();
        (Pass { run_files, key_ranges, ..self.pass(stage, false, tasks) }, input)
    }

    fn pass(&self, stage: usize, is_merge: bool, tasks: Vec<Assignment>) -> Pass {
        Pass {
            stage,
            is_merge,
            tasks,
            run_files: Vec::new(),
            key_ranges: None,
            directory: self
                .job
                .shared
                .child(format!("{}{stage}", if is_merge { 'm' } else { 's' })),
            side_files: self.job.place.side_files.clone(),
            side_copies: self.job.place.side_copies.clone(),
            outputs: self.job.outputs.clone(),
            memory: 0,
        }
    }

    fn run_pass(&mut self, mut pass: Pass, engine: &mut dyn Engine) -> Result<Shuffled> {
        engine.equip(&mut pass);
        pass.directory.create_directories()?;
        let file = self.job.scratch.child(format!("{}.pass", pass.name()));
        work_dir::store(&file, &pass)?;
        let briefing = Briefing {
            pass: Parcel::new(file, self.job.place.depot.as_ref())?,
            ..self.job.briefing.clone()
        };
        let work = Work { kind: self.job.kind, pass: &pass, briefing, scratch: self.job.scratch };
        let reports = pass.tasks.iter().map(|_| None).collect();
        let mut watcher =
            Watcher { runner: self, pass: &pass, reports, shuffled: Shuffled::default() };
        watcher.count(0, 0);
        if !pass.tasks.is_empty() {
            engine.run(work, &mut watcher)?;
        }
        let Watcher { reports, mut shuffled, .. } = watcher;
        // In the order of the plan, whichever ended first.
        for (report, weight) in reports.into_iter().flatten() {
            self.tally.absorb(report.tally)?;
            self.products.extend(report.products);
            shuffled.files.extend(report.run_file.map(|file| (file, weight)));
        }
        shuffled.directories.push(pass.directory);
        Ok(shuffled)
    }

    /// Tells the monitor that this `share` of `stage` is done, and all stages before it.
    fn note_progress(&mut self, stage: usize, share: f64) {
        let all = &self.job.plan.stages;
        let percent = |of_maps| {
            let is_counted =
                |index: &usize| matches!(all[*index].source, Source::Files(_)) == of_maps;
            let stages = (0..all.len()).filter(is_counted);
            let done: f64 = stages
                .clone()
                .map(|index| if index == stage { share } else { f64::from(index < stage) })
                .sum();
            (100.0 * done / stages.count().max(1) as f64) as u8
        };
        self.monitor.set_progress([true, false].map(percent));
    }
}

fn room(engine: &dyn Engine, weights: &[u64]) -> Room {
    Room { cores: engine.slots(), heaviest: engine.heaviest_task(weights.iter().sum()) }
}

/// Follows one pass.
struct Watcher<'a, 'job, P> {
    runner: &'a mut StageRunner<'job, P>,
    pass: &'a Pass,
    /// That of each task, less what has gone into `shuffled`, and the weight of its run file.
    reports: Vec<Option<(Report, u64)>>,
    shuffled: Shuffled,
}

impl<P> Watcher<'_, '_, P> {
    /// The error of `task`, which has failed in the last of the units that it has `begun`.
    fn describe(&self, task: usize, begun: u64, failure: Failure) -> TaskFailed {
        let last_unit = self.pass.tasks[task].units.start + begun.saturating_sub(1) as usize;
        let last_split = match &self.runner.job.plan.stages[self.pass.stage].source {
            Source::Files(input) => input.units(1).nth(last_unit).map(UnitInput::first),
            Source::Shuffle { .. } => None,
        };
        let name = self.pass.task_name(task);
        let message = match failure {
            Failure::Reported(message) => message,
            Failure::Died(status) => {
                let input = last_split.filter(|_| begun > 0).map(|(file, split)| {
                    format!(
                        "\n  input: {}, bytes {} to {}",
                        file.location,
                        split.start,
                        split.start + split.length
                    )
                });
                format!("the process of task {name} died ({status}){}", input.unwrap_or_default())
            }
            Failure::Ignored => format!(
                "this program did not run task {name} when it was started for that; \
                 name its jobs in howdah::main!, or in a test in howdah::tests!"
            ),
        };
        let number = last_split.map_or(last_unit as u32, |(_, split)| split.number);
        self.runner.monitor.task_failed(last_split.is_some(), number, &message);
        TaskFailed(message)
    }
}

impl<P> Observer for Watcher<'_, '_, P> {
    fn check(&self) -> Result<()> {
        (self.runner.job.check)().and_then(|()| self.runner.monitor.ensure_wanted())
    }

    fn progress(&mut self, share: f64) {
        if !self.pass.is_merge {
            self.runner.note_progress(self.pass.stage, share);
        }
    }

    /// Hadoop's task is our unit, so these count units, not the processes that they shared.
    fn count(&mut self, units: u64, failures: u64) {
        let (launched, failed) = match self.runner.job.plan.stages[self.pass.stage].source {
            Source::Files(_) => (Builtin::LaunchedMaps, Builtin::FailedMaps),
            Source::Shuffle { .. } => (Builtin::LaunchedReduces, Builtin::FailedReduces),
        };
        self.runner.tally.counters.add(launched, units);
        self.runner.tally.counters.add(failed, failures);
    }

    fn ended(&mut self, task: usize, begun: u64, outcome: Result<Report, Failure>) -> Result<()> {
        let mut report = match outcome {
            Ok(report) => report,
            Err(failure) => {
                self.count(0, 1);
                bail!(self.describe(task, begun, failure))
            }
        };
        // Tasks times partitions is too much to keep.
        let weights = std::mem::take(&mut report.partition_weights);
        self.shuffled.add(&weights, report.sample.take());
        self.reports[task] = Some((report, weights.iter().sum()));
        Ok(())
    }
}
