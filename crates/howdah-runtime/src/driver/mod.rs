//! The driver: runs plans in turn, adds up their counters, and commits their output.

mod commit;
mod monitor;
mod packing;
mod signals;
mod stages;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use howdah_io::Location;
use howdah_io::store::{DRAFT_PREFIX, registry};

pub use commit::PathRefusal;
use monitor::Monitor;
use signals::Watch;
pub use signals::{Interrupted, catch_signals};
use stages::{Job, StageRunner};

use crate::attempt::Briefing;
use crate::engine::{Engine, Sight};
use crate::job_list::JobCard;
use crate::work_dir::{self, PrivateDir};
use crate::{
    Code, Counters, Destination, EngineChoice, Parcel, Plan, SideFile, Source, Tally, side_files,
};

/// The nodes look for one file in each of this many input directories.
const MAX_INPUT_SIGHTS: usize = 100;

/// What holds for all jobs of one driver.
pub struct Setup {
    /// What runs their tasks.
    pub engine: EngineChoice,
    /// The directory on this machine in which the driver makes its own.
    pub scratch: Location,
    /// If set, run files and what else tasks share go into a hidden directory in this one.
    pub shared: Option<Location>,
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
            !self
                .shared
                .iter()
                .chain([&self.scratch])
                .any(|work| work.starts_with(output)
                    || work.identity().starts_with(output.identity())),
            "the work directory cannot be inside the output {output}; choose another with --work-dir"
        );
        Ok(())
    }
}

/// A driver's directories. Dropping it removes them.
struct Workplace {
    local: PrivateDir,
    shared: Option<PrivateDir>,
    /// Where parcels go, if the engine has other machines.
    depot: Option<Location>,
    side_files: Vec<SideFile>,
    side_copies: Parcel,
}

impl Workplace {
    fn create(setup: &Setup, watch: &Watch) -> Result<Self> {
        const ADVICE: &str = "cannot make a work directory; choose another place with --work-dir";
        let create = |parent: &Location, prefix| {
            let directory =
                parent.create_directories().and_then(|()| PrivateDir::create_in(parent, prefix));
            directory.inspect(|own| watch.remove_on_signal(&own.0)).context(ADVICE)
        };
        let local = create(&setup.scratch, "howdah-")?;
        let shared = setup.shared.as_ref().map(|parent| {
            create(parent, DRAFT_PREFIX)
                .with_context(|| format!("{parent} is to hold the shuffle, and perhaps the output"))
        });
        let shared = shared.transpose().map_err(PathRefusal::from)?;
        let depot =
            setup.engine.has_nodes().then(|| shared.as_ref().unwrap_or(&local).0.child("parcels"));
        depot.iter().try_for_each(Location::create_directories)?;
        let side_copies =
            Parcel::new(side_files::copy_in(&setup.side_files, &local.0)?, depot.as_ref())?;
        Ok(Self { local, shared, depot, side_files: setup.side_files.clone(), side_copies })
    }

    /// The one that all tasks can reach.
    fn shared(&self) -> &Location {
        &self.shared.as_ref().unwrap_or(&self.local).0
    }
}

/// Runs jobs, and keeps what they share. Dropping it removes all scratch.
pub struct Driver {
    setup: Setup,
    /// It comes first, so that every task is dead before the directories go.
    engine: Box<dyn Engine>,
    place: Workplace,
    /// How many names in those have been given out.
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
        let _busy = watch.busy()?;
        let place = Workplace::create(&setup, &watch)?;
        Ok(Self { engine: setup.engine.create(&place.local.0), setup, place, names: 0, watch })
    }

    /// What the driver was made with.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// A name in the work directory that nothing has yet. All tasks can reach it.
    pub fn fresh_shared(&mut self) -> Location {
        let name = self.fresh_name();
        self.place.shared().child(name)
    }

    /// The same on the driver's disk, for a file that is to become a [parcel](Self::parcel).
    pub fn fresh_local(&mut self) -> Location {
        let name = self.fresh_name();
        self.place.local.0.child(name)
    }

    /// Puts the file or tree at a [fresh](Self::fresh_local) name within reach of all tasks.
    pub fn parcel(&self, file: Location) -> Result<Parcel> {
        Parcel::new(file, self.place.depot.as_ref())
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
        side_files::ship(file, copy, &self.place.local.0)?;
        side_files::protect(copy, |_| true)
    }

    /// Runs a job, and commits it if its counters pass `check`. After an error there is no new
    /// output. The plan is left without its secrets.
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
        let mut monitor = Monitor::begin(self.setup.card.as_ref(), &plan.id);
        let result = self.run_watched(plan, tally, check, &mut monitor);
        monitor.end(&result, &tally.counters);
        result
    }

    fn run_watched<P: Code>(
        &mut self,
        plan: &mut Plan<P>,
        tally: &mut Tally,
        check: impl FnOnce(&Counters) -> Result<()>,
        monitor: &mut Monitor,
    ) -> Result<()> {
        let (busy, name) = (self.watch.busy()?, self.fresh_name());
        let [scratch, shared] =
            [&self.place.local.0, self.place.shared()].map(|root| PrivateDir(root.child(&name)));
        scratch.0.create_directories()?;
        let secrets = plan.program.take_secrets();
        let (plan, file) = (&*plan, scratch.0.child("plan"));
        work_dir::store(&file, plan)?;
        let file = self.parcel(file)?;
        let briefing = Briefing {
            plan: file.clone(),
            pass: file,
            task: 0,
            secrets,
            stores: registry::export(),
            node_cache: None,
        };
        let mut stagings =
            plan.destinations.iter().map(commit::stage).collect::<Result<Vec<_>>>()?;
        let outputs: Vec<Location> =
            stagings.iter().map(|staging| staging.root().clone()).collect();
        let is_wanted = || busy.check().and_then(|()| monitor.ensure_wanted());
        let sights = self.sights(plan, &outputs);
        self.engine.prepare(P::KIND, &sights, &is_wanted)?;

        let (place, scratch, shared) = (&self.place, &scratch.0, &shared.0);
        let job = Job {
            plan,
            kind: P::KIND,
            place,
            scratch,
            shared,
            briefing,
            outputs,
            check: &|| busy.check(),
        };
        let mut products =
            StageRunner { job, tally, monitor, products: Vec::new() }.run(&mut *self.engine)?;
        check(&tally.counters)?;
        for (index, staging) in stagings.iter_mut().enumerate() {
            staging
                .gather(products.extract_if(.., |own| own.0 == index).map(|own| own.1).collect())?;
        }
        busy.check()?;
        monitor.ensure_wanted()?;
        let mut stagings: Vec<_> = stagings.iter_mut().zip(&plan.destinations).collect();
        stagings.sort_by_key(|(_, destination)| !destination.is_scratch);
        stagings.into_iter().try_for_each(|(staging, _)| staging.publish())
    }

    /// What the tasks of `plan` must see. They deliver their files to `outputs`.
    fn sights<P>(&self, plan: &Plan<P>, outputs: &[Location]) -> Vec<Sight> {
        let work = self.place.shared();
        let files = plan.stages.iter().flat_map(|stage| match &stage.source {
            Source::Files(input) => &input.files[..],
            Source::Shuffle { .. } => &[],
        });
        let mut files: Vec<_> = files.filter(|file| !file.location.starts_with(work)).collect();
        files.dedup_by(|a, b| a.location.parent() == b.location.parent());
        let inputs = files.iter().step_by(files.len() / MAX_INPUT_SIGHTS + 1);
        let outputs = outputs.iter().zip(&plan.destinations).filter(|(_, own)| !own.is_scratch);
        inputs
            .map(|file| Sight::Input(file.location.clone(), file.length))
            .chain(outputs.map(|(root, own)| Sight::Output(root.clone(), own.directory.clone())))
            .chain([Sight::WorkDirectory(work.clone())])
            .collect()
    }

    fn fresh_name(&mut self) -> String {
        self.names += 1;
        self.names.to_string()
    }
}
