//! The driver: runs plans in turn, adds up their counters, and commits their output.

mod commit;
mod inquiry;
mod interim;
mod job;
mod ledger;
mod monitor;
mod narrowing;
mod packing;
mod receipt;
mod setup;
mod stages;
#[cfg(test)]
mod tests;
mod watcher;
mod workplace;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use howdah_io::Location;
use howdah_shuffle::Damaged;

use interim::{Interim, Lacking};
pub use interim::{Standing, ensure_intact, note_read};
use job::Job;
use monitor::Monitor;
use receipt::Receipt;
pub use setup::Setup;
use workplace::Workplace;

use crate::engine::Engine;
use crate::fingerprint;
use crate::resume::{INPUT, Ingredients, Recipe, Shipped};
use crate::signals::Watch;
use crate::work_dir::{self, JobDir};
use crate::{
    Code, Counters, Destination, Parcel, Plan, SideFile, Stage, Tally, side_files, terminal,
};

/// Runs jobs, and keeps what they share. Dropping it [closes](Self::close) it as after an error.
pub struct Driver {
    setup: Setup,
    /// It comes first, so that every task is dead before the directories go.
    engine: Box<dyn Engine>,
    place: Workplace,
    course: Course,
    monitor: Monitor,
    watch: Watch,
}

/// What a driver has done so far. One that is resumed does the same again, under the same names.
#[derive(Default)]
struct Course {
    jobs: usize,
    local_names: usize,
    interim: Interim,
    /// A hash of all parcels that it has been asked to make.
    parcels: u64,
    /// Whether it is resumed, and each job so far was done already.
    is_catching_up: bool,
    /// Whether it has passed over any job, and whether it cannot go on because of that.
    has_skipped: bool,
    is_stuck: bool,
}

impl Driver {
    /// Makes the work directory, and ships the side files into it.
    pub fn new(mut setup: Setup) -> Result<Self> {
        ensure!(
            !crate::is_task(),
            "a task cannot start a job; start it from the driver, and if this is `main` or a test, \
             let howdah::main! or howdah::tests! take over first"
        );
        let watch = Watch::new();
        let _busy = watch.busy()?;
        let place = Workplace::create(&mut setup, &watch)?;
        if place.lease.is_resumed {
            terminal::inform(format_args!("Resuming {}", place.lease.id));
        }
        let monitor = Monitor::new(setup.card.take(), &place.lease.id);
        let course = Course { is_catching_up: place.lease.is_resumed, ..Course::default() };
        Ok(Self { engine: (setup.engine.create)(&place.run), setup, place, course, monitor, watch })
    }

    /// What the driver was made with.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// The place for an output that is scratch. That goes some time after the last clone of this.
    pub fn fresh_interim(&mut self) -> Arc<Location> {
        self.course.interim.fresh(&self.place.lease.shared)
    }

    /// How such an output stands. A job that reads one that is gone is planned without its files.
    pub fn standing(&self, directory: &Location) -> Standing {
        self.course.interim.standing(directory)
    }

    /// A name on the driver's disk, for a file that is to become a [parcel](Self::parcel).
    pub fn fresh_local(&mut self) -> Location {
        self.course.local_names += 1;
        self.place.run.child(self.course.local_names.to_string())
    }

    /// Puts the file or tree at a [fresh](Self::fresh_local) name within reach of all tasks.
    pub fn parcel(&mut self, file: Location) -> Result<Parcel> {
        self.place.seal(&file)?;
        if self.place.lease.is_resumable() {
            let hashes = Shipped::hashes(&file)?;
            let hashes = hashes.iter().map(|(path, hash)| (path.as_os_str(), hash));
            self.course.parcels =
                fingerprint::digest(&(self.course.parcels, Vec::from_iter(hashes)))?;
        }
        self.place.parcel(file)
    }

    /// The copy of the side file `name`, if there is one of that kind.
    pub fn shipped(&self, name: &Path, unpack: bool) -> Option<Parcel> {
        let files = &self.setup.side_files;
        files.iter().find(|file| file.name == *name && file.unpack == unpack)?;
        Some(
            self.place
                .side_copies
                .part(&side_files::working_directory(files, "".as_ref()).join(name)),
        )
    }

    /// Makes a read-only copy of `file` at the [fresh](Self::fresh_local) name `copy`.
    pub fn copy_in(&self, file: &SideFile, copy: &Path) -> Result<()> {
        let _busy = self.watch.busy()?;
        side_files::ship(file, copy, &self.place.run)?;
        side_files::protect(copy, |_| true)
    }

    /// Runs a job, and commits it if its counters pass `check`. After an error there is no new
    /// output. The plan gets its id, and is left without its secrets.
    ///
    /// `tally` gets the sum of each stage that succeeds, and the tasks launched and failed in any.
    pub fn run<P: Code>(
        &mut self,
        plan: &mut Plan<P>,
        tally: &mut Tally,
        check: impl FnOnce(&Counters) -> Result<()>,
    ) -> Result<()> {
        for destination in &plan.destinations {
            self.setup.ensure_free(destination, plan.inputs())?;
        }
        let (busy, lease) = (self.watch.busy()?, self.place.lease.clone());
        self.course.jobs += 1;
        plan.id.clone_from(&lease.id);
        let directory = JobDir::new(&lease.shared, self.course.jobs);
        let is_resumed = self.course.is_catching_up;
        let receipt: Option<Receipt> =
            is_resumed.then(|| work_dir::load(&directory.receipt()).ok()).flatten();
        let earlier = is_resumed.then(|| work_dir::load(&directory.recipe()).ok()).flatten();
        let earlier = earlier.or(receipt.as_ref().map(|own| own.ingredients.clone()));
        let ingredients = self.ingredients(plan, earlier.as_ref())?;
        let receipt = receipt.filter(|own| own.ingredients == ingredients);
        if is_resumed && let Some(done) = self.catch_up(&plan.destinations, &directory, receipt)? {
            return tally.absorb(done).and_then(|()| check(&tally.counters));
        }
        ensure!(!self.course.is_stuck, Lacking);
        self.course.interim.tidy(lease.is_resumable());
        self.place.tidy();
        lease.begin(plan.outputs().map(|own| &own.directory));
        for destination in &mut plan.destinations {
            destination.overwrite |= self.setup.own_outputs.contains(&destination.directory);
        }

        self.setup.rehearsal.iter().try_for_each(|own| own.begin(plan))?;
        self.monitor.begin_job();
        let job = Job {
            secrets: plan.program.take_secrets(),
            number: self.course.jobs,
            plan,
            setup: &self.setup,
            place: &self.place,
            busy: &busy,
            scratch: JobDir::new(&self.place.run, self.course.jobs).0,
            directory,
            ingredients,
            earlier: is_resumed.then(|| earlier.unwrap_or_default()),
        };
        let result = job.run(&mut *self.engine, tally, check, &mut self.monitor);
        self.monitor.end_job(&result);
        self.setup.rehearsal.iter().for_each(|own| own.audience.end());
        plan.destinations.iter().zip(result?).try_for_each(|(own, stamp)| {
            self.course.interim.set(&own.directory, Standing::Written, stamp)
        })
    }

    /// Whether the jobs that have ended with `result` must be run again from the first, because a
    /// resumed driver has found that it lacks what one of those wrote. If so, it is ready for that.
    pub fn start_over(&mut self, result: &Result<()>) -> Result<bool> {
        let course = &self.course;
        let is_damaged = result.as_ref().is_err_and(|error| error.is::<Damaged>());
        if !(course.has_skipped
            && (course.is_stuck || course.interim.lacks_any(false) || is_damaged))
        {
            return Ok(false);
        }
        terminal::inform("  a dataset is gone or damaged, so all jobs are run again");
        self.forget_jobs_after(0)?;
        (1..=course.local_names)
            .try_for_each(|name| work_dir::remove(&self.place.run.child(name.to_string())))?;
        self.setup.own_outputs = self.place.lease.own_outputs();
        self.course = Course::default();
        Ok(true)
    }

    /// Removes all scratch, or after an error all that a resumed job could not use.
    ///
    /// `tally` is that of all its jobs, and gets its summary.
    pub fn close(self, result: Result<()>, tally: &mut Tally) -> Result<()> {
        drop(self.engine);
        self.monitor.end(&result, tally);
        match (self.place.lease.end(result.is_ok()), result) {
            (Some(resumable), Err(error)) => Err(error.context(resumable)),
            (_, result) => result,
        }
    }

    fn ingredients<P: Code>(
        &self,
        plan: &Plan<P>,
        earlier: Option<&Ingredients>,
    ) -> Result<Ingredients> {
        if !self.place.lease.is_resumable() {
            return Ok(Ingredients::default());
        }
        let mut recipe = Recipe::default();
        plan.program.describe(&mut recipe, &self.setup.side_files)?;
        recipe.add("a cached file or a shared value", 0, &self.course.parcels)?;
        let outputs = plan.destinations.iter().map(|own| (&own.directory, &own.part_prefix));
        recipe.add("the output", 0, &Vec::from_iter(outputs))?;
        // Interim inputs are as they were if all jobs before this one are. No stage depends on the
        // input as a whole, since each unit's mark has its own splits.
        let files = plan.stages.iter().flat_map(Stage::files);
        let files = files.filter(|file| !file.location.starts_with(&self.place.lease.shared));
        recipe.add(INPUT, usize::MAX, &Vec::from_iter(files))?;
        let directory = JobDir::new(&self.place.lease.shared, self.course.jobs);
        let last_done = earlier.map(|_| directory.last_done()).transpose()?.flatten();
        recipe.finish(&self.place.shipped, &self.place.lease.id, earlier, last_done)
    }

    /// What the job has counted, if it is done. Else it is the first that this run works on.
    fn catch_up(
        &mut self,
        destinations: &[Destination],
        directory: &JobDir,
        receipt: Option<Receipt>,
    ) -> Result<Option<Tally>> {
        let course = &mut self.course;
        if let Some(receipt) = receipt
            && let Some(standings) = receipt.standings(directory, destinations)?
        {
            for ((own, standing), stamp) in destinations.iter().zip(standings).zip(receipt.stamps) {
                course.interim.set(&own.directory, standing, Some(stamp))?;
            }
            course.has_skipped = true;
            return Ok(Some(receipt.tally));
        }
        (course.is_catching_up, course.is_stuck) = (false, course.interim.lacks_any(true));
        if course.has_skipped && !course.is_stuck {
            terminal::inform(format_args!("  jobs: {} kept", course.jobs - 1));
        }
        work_dir::remove(&directory.receipt())?;
        self.forget_jobs_after(self.course.jobs).map(|()| None)
    }

    fn forget_jobs_after(&self, last_kept: usize) -> Result<()> {
        let lease = &self.place.lease;
        for job in JobDir::all_in(&lease.shared)?.split_off(&(last_kept + 1)).values() {
            lease.drop_drafts(&job.0);
            work_dir::remove(&job.receipt()).and_then(|()| work_dir::remove(&job.0))?;
        }
        Ok(())
    }
}
