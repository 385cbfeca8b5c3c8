//! Which of a job's units are done already, as the receipts in its directory show.
//!
//! Each unit has a *mark*: a hash of its stage's ingredients, and of its splits or else the
//! attempts whose runs it reads. A receipt counts if its units' marks are still those of its pass.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use anyhow::Result;
use howdah_io::input::UnitInput;
use howdah_io::{Location, at_once};

use crate::attempt::{Product, Report};
use crate::fingerprint::digest;
use crate::resume::Ingredients;
use crate::work_dir::{self, JobDir, PassDir};
use crate::{Plan, Source};

/// An attempt that has succeeded.
pub(super) struct Done {
    pub(super) pass: PassDir,
    pub(super) name: String,
    pub(super) units: Range<usize>,
    /// Whether it wrote a run file that has been removed since.
    lacks_runs: bool,
}

#[derive(Default)]
pub(super) struct Ledger {
    /// For each stage, by their first units. No two overlap.
    stages: BTreeMap<usize, BTreeMap<usize, Done>>,
    /// The first input file for which a receipt does not count, though the recipe is the same.
    pub(super) changed_input: Option<Location>,
    /// Whether anything could not be read, or is not as it was left.
    pub(super) has_damage: bool,
}

/// The marks of the units of `stage`, which reads the run files of the attempts `fed_by`.
pub(super) fn marks<P>(
    plan: &Plan<P>,
    stage: usize,
    ingredients: &Ingredients,
    fed_by: &[&str],
) -> Result<Vec<u64>> {
    let own = &plan.stages[stage];
    let common = digest(&(ingredients.digest_for(stage)?, &own.sink, fed_by))?;
    let Source::Files(input) = &own.source else { return Ok(vec![common; plan.units(stage)]) };
    let mark = |unit: UnitInput<'_>| {
        let splits = unit.splits.iter().map(|split| (split, &unit.files[split.file]));
        digest(&(common, unit.format, Vec::from_iter(splits)))
    };
    input.units(1).map(mark).collect()
}

impl Ledger {
    /// Reads the receipts in `job`, but for those of the attempts that are `distrusted`.
    ///
    /// What no longer counts is removed, in the job's `drafts` too.
    pub(super) fn read<P>(
        job: &JobDir,
        plan: &Plan<P>,
        ingredients: &Ingredients,
        drafts: &[Location],
        is_distrusted: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<Self> {
        let (mut ledger, passes) = (Self::default(), job.passes()?);
        for stage in 0..plan.stages.len() {
            let fed_by = plan.stages[stage].feeders().iter().flat_map(|&feeder| ledger.of(feeder));
            let fed_by: Vec<_> = fed_by.map(|done| &*done.name).collect();
            let marks = marks(plan, stage, ingredients, &fed_by)?;
            for (_, pass) in passes.iter().filter(|own| own.0 == Some(stage)) {
                ledger.read_pass(plan, stage, pass, &marks, is_distrusted)?;
            }
        }
        while ledger.drop_unusable(plan) {}

        let kept: HashSet<_> =
            ledger.stages.values().flatten().map(|(_, done)| &*done.name).collect();
        for (_, pass) in &passes {
            let names = pass.finished()?;
            if !names.iter().any(|name| kept.contains(&**name)) {
                work_dir::discard(&pass.0);
                continue;
            }
            for name in names.iter().filter(|name| !kept.contains(&***name)) {
                [pass.receipt(name), pass.runs().child(name)].iter().for_each(work_dir::discard);
            }
        }
        drafts
            .iter()
            .try_for_each(|draft| work_dir::keep_only(draft, |name| kept.contains(name)))?;
        Ok(ledger)
    }

    /// The attempts that need not be repeated in `stage`, in order.
    pub(super) fn of(&self, stage: usize) -> impl Iterator<Item = &Done> {
        self.stages.get(&stage).into_iter().flat_map(BTreeMap::values)
    }

    /// How many units those have.
    pub(super) fn units_done(&self, stage: usize) -> usize {
        self.of(stage).map(|done| done.units.len()).sum()
    }

    fn read_pass<P>(
        &mut self,
        plan: &Plan<P>,
        stage: usize,
        pass: &PassDir,
        marks: &[u64],
        is_distrusted: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<()> {
        let (mut names, earlier) =
            (pass.finished()?, work_dir::load::<Vec<u64>>(&pass.marks()).ok());
        names.retain(|name| !is_distrusted(name));
        let run_files: HashSet<_> =
            work_dir::entries(&pass.runs())?.into_iter().map(|own| own.0).collect();
        let read = |name: &String| {
            let report: Report =
                work_dir::load(&pass.receipt(name)).ok().filter(|_| earlier.is_some())?;
            let has_runs =
                report.run_file.is_none() || run_files.contains(std::ffi::OsStr::new(name));
            // An upload is abandoned with its run.
            let is_kept = !report.products.iter().any(|own| matches!(own.1, Product::Upload(..)));
            report.products.iter().try_for_each(|own| own.1.ensure_intact()).ok()?;
            let done = Done {
                pass: pass.clone(),
                name: name.clone(),
                units: report.units,
                lacks_runs: !has_runs,
            };
            Some((done, is_kept))
        };
        let (earlier, kept) =
            (earlier.as_deref().unwrap_or_default(), self.stages.entry(stage).or_default());
        for found in at_once::map(&pass.0, &names, read) {
            self.has_damage |= found.is_none();
            let Some((done, is_kept)) = found else { continue };
            match done.units.clone().find(|&unit| marks.get(unit) != earlier.get(unit)) {
                Some(unit)
                    if let Source::Files(input) = &plan.stages[stage].source
                        && self.changed_input.is_none() =>
                {
                    self.changed_input =
                        input.units(1).nth(unit).map(|own| own.first().0.location.clone());
                }
                None if is_kept => {
                    let before = kept.range(..done.units.end).next_back();
                    if before.is_none_or(|(_, other)| other.units.end <= done.units.start) {
                        kept.insert(done.units.start, done);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Drops the attempts whose runs are needed but gone, and those that have read runs which are
    /// to be made anew. It returns whether there were any.
    fn drop_unusable<P>(&mut self, plan: &Plan<P>) -> bool {
        let count = |ledger: &Self| ledger.stages.values().map(BTreeMap::len).sum::<usize>();
        let is_whole = |ledger: &Self, stage| ledger.units_done(stage) == plan.units(stage);
        let before = count(self);
        for (stage, own) in plan.stages.iter().enumerate() {
            if !own.feeders().iter().all(|&feeder| is_whole(self, feeder)) {
                self.stages.remove(&stage);
            }
            if !is_whole(self, stage) {
                for &feeder in own.feeders() {
                    self.stages.entry(feeder).or_default().retain(|_, done| !done.lacks_runs);
                }
            }
        }
        count(self) < before
    }
}
