//! The driver: runs plans in turn, adds up their counters, and commits their output.

mod commit;
mod engine;
mod monitor;
mod packing;
mod resources;
mod signals;
mod stages;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use howdah_io::Location;

pub use commit::PathRefusal;
use commit::Staging;
use engine::LocalEngine;
use monitor::Monitor;
pub use resources::Resources;
use signals::Watch;
pub use signals::{Interrupted, catch_signals};
use stages::StageRunner;

use crate::job_list::JobCard;
use crate::work_dir::{self, PrivateDir, WorkDir};
use crate::{Code, Counters, Destination, Plan, SideFile, Tally, side_files};

/// What holds for all jobs of one driver.
pub struct Setup {
    /// Their memory and cores.
    pub resources: Resources,
    /// The directory in which the driver makes its own.
    pub scratch: PathBuf,
    /// What each task finds in its directory.
    pub side_files: Vec<SideFile>,
    /// If set, the jobs are on the [list](crate::job_list), and log their progress as Hadoop's do.
    pub card: Option<JobCard>,
}

impl Setup {
    /// Fails if writing `destination` would destroy something, such as one of `inputs`.
    pub fn ensure_free<'a>(
        &'a self,
        destination: &Destination,
        inputs: impl Iterator<Item = &'a Location>,
    ) -> Result<()> {
        if destination.is_scratch {
            return Ok(());
        }
        let inputs = inputs.chain(self.side_files.iter().map(|file| &file.source));
        commit::ensure_free(destination, inputs).map_err(PathRefusal::from)?;
        let output = &destination.directory;
        ensure!(
            !Location::new(&self.scratch)?.starts_with(output),
            "the work directory cannot be inside the output {output}; choose another with --work-dir"
        );
        Ok(())
    }
}

/// Runs jobs, and keeps what they share. Dropping it removes all scratch.
pub struct Driver {
    setup: Setup,
    root: PrivateDir,
    /// How many names in `root` have been given out.
    names: usize,
    watch: Watch,
}

impl Driver {
    /// Makes the work directory, and ships the side files into it.
    pub fn new(setup: Setup) -> Result<Self> {
        ensure!(
            !crate::is_task(),
            "a task cannot start a job; start it from the driver, and if this is `main` or a test, \
             let howdah::main! or howdah::tests! take over first"
        );
        let watch = Watch::new();
        let _busy = watch.busy(None)?;
        let root = fs_err::create_dir_all(&setup.scratch)
            .map_err(anyhow::Error::from)
            .and_then(|()| PrivateDir::create_in(&setup.scratch, "howdah-"))
            .context("cannot make a work directory; choose another place with --work-dir")?;
        watch.remove_on_signal(&root.0);
        side_files::copy_in(&setup.side_files, &root.0)?;
        Ok(Self { setup, root, names: 0, watch })
    }

    /// What the driver was made with.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// A name in the work directory that nothing has yet. All tasks can reach it.
    pub fn fresh_location(&mut self) -> Location {
        self.names += 1;
        self.root.0.child(self.names.to_string())
    }

    /// The copy of the side file `name`, if there is one of that kind.
    pub fn shipped(&self, name: &Path, unpack: bool) -> Option<Location> {
        let files = &self.setup.side_files;
        let copies = side_files::working_directory(files, &work_dir::side_files(&self.root.0));
        files.iter().find(|file| file.name == *name && file.unpack == unpack)?;
        Location::new(copies.join(name)).ok()
    }

    /// Makes a read-only copy of `file` that all tasks can reach, and returns where it is.
    pub fn cache(&mut self, file: &SideFile) -> Result<Location> {
        let _busy = self.watch.busy(None)?;
        let copy = self.fresh_location();
        side_files::ship(file, &copy, &self.root.0)?;
        side_files::protect(&copy)?;
        Ok(copy)
    }

    /// Runs a job, and commits it if its counters pass `check`. After an error there is no new
    /// output.
    ///
    /// `tally` gets the sum of each stage that succeeds, and the tasks launched and failed in any.
    pub fn run<P: Code>(
        &mut self,
        plan: &Plan<P>,
        tally: &mut Tally,
        check: impl FnOnce(&Counters) -> Result<()>,
    ) -> Result<()> {
        for destination in &plan.destinations {
            self.setup.ensure_free(destination, plan.inputs())?;
        }
        let mut monitor = Monitor::begin(self.setup.card.as_ref(), &plan.id);
        let result = self.run_watched(plan, tally, check, &mut monitor);
        monitor.end(&result, &tally.counters);
        result
    }

    fn run_watched<P: Code>(
        &mut self,
        plan: &Plan<P>,
        tally: &mut Tally,
        check: impl FnOnce(&Counters) -> Result<()>,
        monitor: &mut Monitor,
    ) -> Result<()> {
        let engine = LocalEngine::new(P::KIND)?;
        let busy = self.watch.busy(Some(engine.events()))?;
        let directory = PrivateDir(self.fresh_location());
        fs_err::create_dir(&*directory.0)?;
        let work = WorkDir(directory.0.clone());
        work_dir::store(&work.plan(), plan)?;
        let stagings = plan.destinations.iter().map(Staging::create).collect::<Result<Vec<_>>>()?;

        // The engine goes with the runner, so every task is dead before its directories go.
        let (setup, samples) = (&self.setup, Default::default());
        let outputs =
            StageRunner { plan, setup, work, stagings: &stagings, engine, tally, monitor, samples }
                .run()?;
        check(&tally.counters)?;
        for (index, staging) in stagings.iter().enumerate() {
            let own = outputs.iter().filter(|(destination, _)| *destination == index);
            staging.gather(own.map(|(_, directory)| directory))?;
        }
        busy.check()?;
        monitor.ensure_wanted()?;
        let mut stagings: Vec<_> = stagings.iter().zip(&plan.destinations).collect();
        stagings.sort_by_key(|(_, destination)| !destination.is_scratch);
        stagings.into_iter().try_for_each(|(staging, _)| staging.publish())
    }
}
