//! One job, from its plan to its commit.
//!
//! Its stages run in *rounds*. Each takes up what those before it have finished, in this run or in
//! an earlier one. A further round is needed only if scratch turns out damaged, or the disk full.

use std::time::Duration;

use anyhow::Result;
use howdah_io::store::{Status, registry};
use howdah_io::{Location, at_once, listing};
use howdah_shuffle::Damaged;
use rustix::io::Errno;

use super::ledger::Ledger;
use super::monitor::Monitor;
use super::receipt::Receipt;
use super::stages::{Round, StageRunner};
use super::{Setup, Workplace, commit};
use crate::attempt::{Briefing, Pass, Product};
use crate::engine::{Engine, Sight, Work};
use crate::fingerprint::{self, Stamp};
use crate::resume::{INPUT, Ingredients};
use crate::signals::Busy;
use crate::work_dir::{self, JobDir};
use crate::{Code, Counters, Plan, Secrets, Stage, Tally, failure, terminal};

/// The nodes look for one file in each of this many input directories.
const MAX_INPUT_SIGHTS: usize = 100;

/// At so many damaged files no other is trusted. At twice as many the job fails.
const MUCH_DAMAGE: usize = 3;

/// No more changes than this are named.
const MOST_NAMED: usize = 5;

pub(super) struct Job<'a, P> {
    /// Its place among the driver's jobs, from 1.
    pub(super) number: usize,
    pub(super) plan: &'a Plan<P>,
    pub(super) secrets: Secrets,
    pub(super) setup: &'a Setup,
    pub(super) place: &'a Workplace,
    pub(super) busy: &'a Busy,
    /// Its own directory on the driver's disk, and the one that all tasks can reach.
    pub(super) scratch: Location,
    pub(super) directory: JobDir,
    pub(super) ingredients: Ingredients,
    /// Those of the run before, if it is resumed.
    pub(super) earlier: Option<Ingredients>,
}

impl<P: Code> Job<'_, P> {
    /// Returns the stamp that each interim output had before it got its name, if it had one.
    pub(super) fn run(
        &self,
        engine: &mut dyn Engine,
        tally: &mut Tally,
        check: impl FnOnce(&Counters) -> Result<()>,
        monitor: &mut Monitor,
    ) -> Result<Vec<Option<Stamp>>> {
        let result = self.run_and_commit(engine, tally, check, monitor);
        let is_over = result.is_ok() || !self.place.lease.is_resumable();
        // Freeing the pages of a large shuffle would else be a good part of the serial time.
        let mut pieces = work_dir::children(&self.scratch, Status::is_directory);
        if is_over && !self.directory.0.is_remote() {
            let passes = self.directory.passes().unwrap_or_default();
            pieces.extend(
                passes.iter().flat_map(|(_, pass)| work_dir::children(&pass.runs(), |_| true)),
            );
        }
        at_once::map(at_once::Latency::High, &pieces, work_dir::discard);
        work_dir::discard(&self.scratch);
        if is_over {
            self.place.lease.drop_drafts(&self.directory.0);
            work_dir::discard(&self.directory.0);
        }
        result
    }

    /// Fails if any input is not as it was planned.
    pub(super) fn ensure_same_input(&self) -> Result<()> {
        self.plan.stages.iter().try_for_each(|stage| listing::ensure_unchanged(stage.files()))
    }

    /// Makes the directory of `pass`, and puts that within reach of tasks that have this
    /// `briefing`.
    pub(super) fn prepare<'a>(&'a self, pass: &'a Pass, briefing: &Briefing) -> Result<Work<'a>> {
        pass.directory.runs().create_directories()?;
        let file = self.scratch.child(format!("{}.pass", pass.directory.name()));
        work_dir::store(&file, pass)?;
        let briefing = Briefing { pass: self.place.parcel(file)?, ..briefing.clone() };
        Ok(Work { kind: P::KIND, pass, briefing, attempts: Some(1), scratch: &self.scratch })
    }

    fn run_and_commit(
        &self,
        engine: &mut dyn Engine,
        tally: &mut Tally,
        check: impl FnOnce(&Counters) -> Result<()>,
        monitor: &mut Monitor,
    ) -> Result<Vec<Option<Stamp>>> {
        let (plan, lease) = (self.plan, &self.place.lease);
        [&self.scratch, &self.directory.0]
            .into_iter()
            .try_for_each(Location::create_directories)?;
        if lease.is_resumable() {
            work_dir::remove(&self.directory.recipe())?;
            work_dir::store(&self.directory.recipe(), &self.ingredients)?;
        }
        let stage =
            |(index, destination)| commit::stage(destination, self.directory.parts(index), lease);
        let mut stagings =
            plan.destinations.iter().enumerate().map(stage).collect::<Result<Vec<_>>>()?;
        let outputs: Vec<Location> = stagings.iter().map(|own| own.root().clone()).collect();
        let is_wanted = || self.busy.check().and_then(|()| monitor.ensure_wanted());
        engine.prepare(P::KIND, &self.sights(&outputs), &is_wanted)?;

        let mut sum = Tally::default();
        let products = self.run_rounds(engine, &outputs, &mut sum, tally, monitor);
        tally.absorb(sum.clone())?;
        // No task that may have read such a copy is to be kept.
        self.place.ensure_copies_intact().inspect_err(|_| work_dir::discard(&self.directory.0))?;
        let mut products = products?;
        self.ensure_same_input()?;
        check(&tally.counters)?;
        for (index, staging) in stagings.iter_mut().enumerate() {
            staging
                .gather(products.extract_if(.., |own| own.0 == index).map(|own| own.1).collect())?;
        }
        self.busy.check()?;
        monitor.ensure_wanted()?;

        let mut stamps = Vec::new();
        for (staging, destination) in stagings.iter().zip(&plan.destinations) {
            let interim = staging.gathered().filter(|_| destination.is_scratch);
            stamps.push(interim.as_ref().map(fingerprint::stamp).transpose()?);
        }
        // The receipt comes first where it can, so that no output is ever without one.
        let gathered: Option<Vec<_>> = stagings.iter().map(|own| own.gathered()).collect();
        gathered.iter().try_for_each(|gathered| self.sign(gathered, &sum))?;
        let mut stagings: Vec<_> = stagings.iter_mut().zip(&plan.destinations).collect();
        stagings.sort_by_key(|(_, destination)| !destination.is_scratch);
        stagings.into_iter().try_for_each(|(staging, _)| staging.publish())?;
        if gathered.is_none() {
            // The output is whole and visible. To fail now would deny it.
            let _ = self.sign(
                &Vec::from_iter(plan.destinations.iter().map(|own| own.directory.clone())),
                &sum,
            );
        }
        Ok(stamps)
    }

    /// Writes the receipt of a job whose destinations have their files in `directories`.
    fn sign(&self, directories: &[Location], sum: &Tally) -> Result<()> {
        if !self.place.lease.is_resumable() {
            return Ok(());
        }
        let stamps = directories.iter().map(fingerprint::stamp).collect::<Result<Vec<_>>>()?;
        for (own, &stamp) in
            self.plan.destinations.iter().zip(&stamps).filter(|own| !own.0.is_scratch)
        {
            self.place.lease.note_published(&own.directory, stamp);
        }
        let receipt = Receipt { ingredients: self.ingredients.clone(), tally: sum.clone(), stamps };
        work_dir::store(&self.directory.receipt(), &receipt)
    }

    /// `sum` gets what the stages count, and `tally` the tasks that are launched and fail.
    fn run_rounds(
        &self,
        engine: &mut dyn Engine,
        outputs: &[Location],
        sum: &mut Tally,
        tally: &mut Tally,
        monitor: &mut Monitor,
    ) -> Result<Vec<(usize, Product)>> {
        let (mut ledger, mut damage) = (Ledger::default(), 0);
        let mut drafts = outputs.to_vec();
        drafts.retain(|root| root.store().is_ok_and(|store| store.uploads().is_none()));
        let read = |is_distrusted: &(dyn Fn(&str) -> bool + Sync)| {
            Ledger::read(&self.directory, self.plan, &self.ingredients, &drafts, is_distrusted)
        };
        if let Some(earlier) = &self.earlier {
            ledger = read(&|_| false)?;
            self.announce(&ledger, earlier);
        }
        loop {
            *sum = Tally::default();
            monitor.begin_round();
            let round = Round { briefing: self.briefing(monitor.pace())?, outputs, ledger };
            let runner =
                StageRunner { job: self, round: &round, sum, tally, monitor, products: Vec::new() };
            let error = match runner.run(engine) {
                Ok(products) => return Ok(products),
                Err(error) => error,
            };
            damage += usize::from(error.is::<Damaged>());
            ledger = match error.downcast_ref() {
                // An interim input is an earlier job's to make again.
                Some(Damaged(file))
                    if damage < 2 * MUCH_DAMAGE
                        && !self.plan.inputs().any(|own| own.to_string() == *file) =>
                {
                    terminal::warn(format_args!(
                        "the scratch file {file} is damaged, and is made again"
                    ));
                    read(&|name| damage == MUCH_DAMAGE || file.ends_with(&format!("/{name}")))?
                }
                None if failure::tells_of(&format!("{error:#}"), Errno::NOSPC)
                    && self.place.lease.make_room() =>
                {
                    terminal::warn(
                        "the disk is full, so what other jobs kept for `howdah resume` is removed",
                    );
                    read(&|_| false)?
                }
                _ => return Err(error),
            };
        }
    }

    /// That of any task, but for its pass.
    fn briefing(&self, pace: Duration) -> Result<Briefing> {
        let file = work_dir::fresh_name(&self.scratch, "plan-");
        work_dir::store(&file, self.plan)?;
        let file = self.place.parcel(file)?;
        Ok(Briefing {
            plan: file.clone(),
            pass: file,
            task: 0,
            units: None,
            failures: 0,
            sifting: None,
            pace,
            timeout: self.setup.tolerance.timeout,
            secrets: self.secrets.clone(),
            stores: registry::export(),
            node_cache: None,
        })
    }

    /// Says what has changed since the run before, and what is left to do.
    fn announce(&self, ledger: &Ledger, earlier: &Ingredients) {
        let changes = self.ingredients.changes(earlier).filter(|_| !earlier.is_empty());
        let spell = |name: &str| match &ledger.changed_input {
            Some(file) if name == INPUT && self.ingredients.changes(earlier).count() == 1 => {
                format!("{name}, first at {file}")
            }
            _ => name.to_owned(),
        };
        let mut changes: Vec<_> = changes.map(spell).collect();
        if changes.len() > MOST_NAMED {
            let rest = changes.split_off(MOST_NAMED - 1);
            changes.push(format!("and {} more", rest.len()));
        }
        if !changes.is_empty() {
            terminal::inform(format_args!("  changed: {}", changes.join(", ")));
        }
        if ledger.has_damage {
            terminal::inform("  some scratch is damaged, and is made again");
        }
        for (stage, own) in self.plan.stages.iter().enumerate() {
            let (kind, kept) =
                (if own.is_map() { "maps" } else { "reducers" }, ledger.units_done(stage));
            terminal::inform(format_args!(
                "  {kind}: {kept} kept, {} to run",
                self.plan.units(stage) - kept
            ));
        }
    }

    /// What the tasks must see. They deliver their files to `outputs`.
    fn sights(&self, outputs: &[Location]) -> Vec<Sight> {
        let work = &self.place.lease.shared;
        let files = self.plan.stages.iter().flat_map(Stage::files);
        let mut files: Vec<_> = files.filter(|file| !file.location.starts_with(work)).collect();
        files.dedup_by(|a, b| a.location.parent() == b.location.parent());
        let inputs = files.iter().step_by(files.len() / MAX_INPUT_SIGHTS + 1);
        let outputs =
            outputs.iter().zip(&self.plan.destinations).filter(|(_, own)| !own.is_scratch);
        inputs
            .map(|file| Sight::Input(file.location.clone(), file.length))
            .chain(outputs.map(|(root, own)| Sight::Output(root.clone(), own.directory.clone())))
            .chain([Sight::WorkDirectory(work.clone())])
            .collect()
    }
}
