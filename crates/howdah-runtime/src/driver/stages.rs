//! Runs the stages of one job, or what is missing of them.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use anyhow::Result;
use howdah_io::input::UnitInput;
use howdah_io::{Location, at_once, listing};
use howdah_shuffle::partition::KeySample;

use super::inquiry;
use super::job::Job;
use super::ledger::{self, Done, Ledger};
use super::monitor::Monitor;
use super::packing::{self, CHEAP_START, DEAR_START, Room};
use super::watcher::Watcher;
use crate::attempt::{Assignment, Briefing, Pass, Product, Pulse, Report};
use crate::engine::{Engine, Work};
use crate::history::StageRecord;
use crate::work_dir::{self, PassDir};
use crate::{Builtin, Code, Combining, Sink, Source, Tally};

/// So many receipts are in memory at a time.
const RECEIPTS_AT_ONCE: usize = 64;

/// A look at an input file costs about a fiftieth of this.
const TIME_WORTH_A_LOOK: Duration = Duration::from_micros(200);

/// What the tasks of a stage, or those that merge its input, have made.
#[derive(Default)]
pub(super) struct Harvest {
    /// By their places in the plan, less what is summed here, and with the weights of their run
    /// files.
    reports: BTreeMap<(usize, usize), (Report, u64)>,
    /// About how many bytes each partition holds.
    weights: Vec<u64>,
    sample: Option<KeySample>,
    directories: Vec<PassDir>,
}

impl Harvest {
    /// Adds `report`, which comes after all of a lower `rank`.
    pub(super) fn accept(&mut self, rank: usize, mut report: Report) {
        // Tasks times partitions is too much to keep.
        let weights = std::mem::take(&mut report.partition_weights);
        self.add(&weights, report.sample.take());
        self.reports.insert((rank, report.units.start), (report, weights.iter().sum()));
    }

    fn add(&mut self, weights: &[u64], sample: Option<KeySample>) {
        self.weights.resize(self.weights.len().max(weights.len()), 0);
        self.weights.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight);
        match (&mut self.sample, sample) {
            (Some(own), Some(more)) => own.absorb(more),
            (own @ None, more) => *own = more,
            _ => {}
        }
    }

    /// Each run file in input order, and about how many bytes it holds.
    fn files(&self) -> (Vec<Location>, Vec<u64>) {
        self.reports
            .values()
            .filter_map(|(report, weight)| Some((report.run_file.clone()?, *weight)))
            .unzip()
    }
}

/// What is the same for all passes of a round.
pub(super) struct Round<'a> {
    /// It lacks only its pass.
    pub(super) briefing: Briefing,
    pub(super) outputs: &'a [Location],
    pub(super) ledger: Ledger,
}

pub(super) struct StageRunner<'a, P> {
    pub(super) job: &'a Job<'a, P>,
    pub(super) round: &'a Round<'a>,
    /// What the stages have counted, and where the tasks that are launched and fail are.
    pub(super) sum: &'a mut Tally,
    pub(super) tally: &'a mut Tally,
    pub(super) monitor: &'a mut Monitor,
    /// What units have left, each after its destination's index.
    pub(super) products: Vec<(usize, Product)>,
}

impl<P: Code> StageRunner<'_, P> {
    pub(super) fn run(mut self, engine: &mut dyn Engine) -> Result<Vec<(usize, Product)>> {
        let (plan, mut harvests) = (self.job.plan, HashMap::<usize, Harvest>::new());
        for (stage, own) in plan.stages.iter().enumerate() {
            let mut input = Harvest::default();
            for (rank, earlier) in
                own.feeders().iter().filter_map(|own| harvests.remove(own)).enumerate()
            {
                input.add(&earlier.weights, earlier.sample);
                input.reports.extend(
                    earlier.reports.into_iter().map(|((_, unit), own)| ((rank, unit), own)),
                );
                input.directories.extend(earlier.directories);
            }
            if let Some(inquiry) = self.job.place.lease.inquiry(self.job.number, stage) {
                let pass = self.lay_out(stage, &mut input, engine);
                return Err(inquiry::inquire(self.job, self.round, pass, &inquiry, engine));
            }
            let (clock, mut harvest) = (Instant::now(), self.take_up(stage)?);
            self.run_missing(stage, &mut input, &mut harvest, engine)?;
            self.add_up(&mut harvest)?;
            harvests.insert(stage, harvest);
            self.note_progress(stage, 1.0, &[]);
            self.monitor.end_stage();
            if stage + 1 < plan.stages.len() {
                // The job looks again at its end, so this only makes it fail sooner.
                if clock.elapsed() > TIME_WORTH_A_LOOK * own.files().len() as u32 {
                    listing::ensure_unchanged(own.files())?;
                }
                // A long chain of stages keeps no more scratch than a short one.
                input.directories.iter().for_each(|pass| work_dir::discard(&pass.runs()));
            }
        }
        let remote = self.round.outputs.iter().find(|own| own.is_remote());
        at_once::try_map(remote.unwrap_or(&self.job.scratch), &self.products, |own| {
            own.1.ensure_intact()
        })?;
        Ok(self.products)
    }

    /// What earlier rounds have made of `stage`.
    fn take_up(&mut self, stage: usize) -> Result<Harvest> {
        let (mut harvest, done) = (Harvest::default(), Vec::from_iter(self.round.ledger.of(stage)));
        for some in done.chunks(RECEIPTS_AT_ONCE) {
            let load = |done: &&Done| work_dir::load(&done.pass.receipt(&done.name));
            at_once::try_map(&self.job.directory.0, some, load)?
                .into_iter()
                .for_each(|report| harvest.accept(0, report));
        }
        harvest.directories = done.iter().map(|done| done.pass.clone()).collect();
        harvest.directories.dedup();
        self.count(stage, 0, 0);
        Ok(harvest)
    }

    fn run_missing(
        &mut self,
        stage: usize,
        input: &mut Harvest,
        harvest: &mut Harvest,
        engine: &mut dyn Engine,
    ) -> Result<()> {
        let (mut pass, (_, weights)) = (self.lay_out(stage, input, engine), input.files());
        let (plan, own) = (self.job.plan, &self.job.plan.stages[stage]);
        let record = StageRecord {
            is_map: own.is_map(),
            feeders: own.feeders().to_vec(),
            task_count: plan.units(stage),
            kept: self.round.ledger.units_done(stage),
            slots: engine.slots(),
            is_combined: matches!(own.sink, Sink::Shuffle(shuffle) if shuffle.combining != Combining::None),
            ..StageRecord::default()
        };
        self.monitor.begin_stage(record, pass.weight());
        if pass.tasks.is_empty() {
            return Ok(());
        }
        let fed_by: Vec<_> = input.reports.values().map(|(report, _)| &*report.name).collect();
        let marks = ledger::marks(self.job.plan, stage, &self.job.ingredients, &fed_by)?;
        let mut merged = Harvest::default();
        if self.job.place.has_dear_reads()
            && let Some(tasks) =
                packing::plan_merge(&weights, &mut pass.tasks, room(engine, &weights, DEAR_START))
        {
            let mut merge = self.pass(stage, true, tasks);
            (merge.run_files, merge.key_ranges) =
                (std::mem::take(&mut pass.run_files), pass.key_ranges.take());
            self.run_pass(merge, &[], &mut merged, engine)?;
            self.add_up(&mut merged)?;
            pass.run_files = merged.files().0;
        }
        self.run_pass(pass, &marks, harvest, engine)?;
        merged.directories.iter().for_each(|pass| work_dir::discard(&pass.0));
        Ok(())
    }

    /// The pass for the units of `stage` that are not done.
    fn lay_out(&self, stage: usize, input: &mut Harvest, engine: &dyn Engine) -> Pass {
        let (plan, mut key_ranges) = (self.job.plan, None);
        let units = plan.units(stage);
        input.add(&vec![0; units], None);
        let weights = match &plan.stages[stage].source {
            Source::Files(files) => files.units(1).map(UnitInput::weight).collect(),
            Source::Shuffle { stages } => match plan.stages[stages[0]].sink {
                Sink::Shuffle(shuffle) if shuffle.is_total_order => {
                    key_ranges = Some(
                        input.sample.take().unwrap_or(KeySample::new(units as u32)).into_ranges(),
                    );
                    vec![input.weights[0] / units as u64; units]
                }
                _ => input.weights.clone(),
            },
        };
        let pack = match plan.stages[stage].sink {
            _ if self.job.setup.rehearsal.is_some() => packing::pack_singly,
            Sink::Shuffle(shuffle) if shuffle.combining == Combining::Hashed => {
                packing::pack_evenly
            }
            _ if !P::HAS_SCRIPTS && packing::is_brief(&weights, engine.slots()) => {
                packing::pack_evenly
            }
            _ => packing::pack,
        };
        let done = self.round.ledger.of(stage).map(|done| done.units.clone());
        let own = &plan.stages[stage];
        let is_cheap = !P::HAS_SCRIPTS
            && matches!(own.sink, Sink::Shuffle(_))
            && own.files().first().is_some_and(|file| !file.location.is_remote());
        let start = if is_cheap { CHEAP_START } else { DEAR_START };
        let mut tasks =
            packing::pack_around(&weights, done, |rest| room(engine, rest, start), pack);
        let run_files = input.files().0;
        tasks.iter_mut().for_each(|task| task.run_files = 0..run_files.len());
        Pass { run_files, key_ranges, ..self.pass(stage, false, tasks) }
    }

    fn pass(&self, stage: usize, is_merge: bool, tasks: Vec<Assignment>) -> Pass {
        Pass {
            stage,
            is_merge,
            tasks,
            run_files: Vec::new(),
            key_ranges: None,
            directory: PassDir::new(&self.job.directory, stage, is_merge),
            side_files: self.job.setup.side_files.clone(),
            side_copies: self.job.place.side_copies.clone(),
            outputs: self.round.outputs.to_vec(),
            twist: self.job.setup.rehearsal.as_ref().map(|own| own.twist_for(self.job.plan)),
            memory: 0,
        }
    }

    fn run_pass(
        &mut self,
        mut pass: Pass,
        marks: &[u64],
        harvest: &mut Harvest,
        engine: &mut dyn Engine,
    ) -> Result<()> {
        let job = self.job;
        engine.equip(&mut pass);
        let attempts = job.setup.tolerance.given_attempts(job.plan.stages[pass.stage].is_map());
        let work = Work { attempts, ..job.prepare(&pass, &self.round.briefing)? };
        work_dir::store(&pass.directory.marks(), &marks)?;
        harvest.directories.push(pass.directory.clone());
        engine.run(work, &mut Watcher { runner: self, pass: &pass, harvest })
    }

    /// Takes the counters and the products, in the order of the plan, whichever ended first.
    fn add_up(&mut self, harvest: &mut Harvest) -> Result<()> {
        harvest.reports.values_mut().try_for_each(|(report, _)| {
            self.products.append(&mut report.products);
            self.sum.absorb(std::mem::take(&mut report.tally))
        })
    }

    /// Hadoop's task is our unit, so these count units, not the processes that they shared.
    pub(super) fn count(&mut self, stage: usize, units: u64, failures: u64) {
        let (launched, failed) = match self.job.plan.stages[stage].is_map() {
            true => (Builtin::LaunchedMaps, Builtin::FailedMaps),
            false => (Builtin::LaunchedReduces, Builtin::FailedReduces),
        };
        self.tally.counters.add(launched, units);
        self.tally.counters.add(failed, failures);
    }

    /// Tells the monitor that this `share` of `stage` is done, and all stages before it.
    pub(super) fn note_progress(&mut self, stage: usize, share: f64, pulses: &[Pulse]) {
        let all = &self.job.plan.stages;
        let percent = |of_maps| {
            let stages = (0..all.len()).filter(move |&index| all[index].is_map() == of_maps);
            let done: f64 = stages
                .clone()
                .map(|index| if index == stage { share } else { f64::from(index < stage) })
                .sum();
            (100.0 * done / stages.count().max(1) as f64) as u8
        };
        self.monitor.advance(share, [true, false].map(percent), pulses);
    }
}

fn room(engine: &dyn Engine, weights: &[u64], start: u64) -> Room {
    Room { cores: engine.slots(), heaviest: engine.heaviest_task(weights.iter().sum()), start }
}
