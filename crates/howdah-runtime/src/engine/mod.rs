//! Engines: what starts the attempts of a pass, and says how they ended.

mod listener;
mod local;
mod process;
mod resources;
mod spark;

use std::time::Duration;

use anyhow::Result;
use howdah_io::Location;

pub use resources::Resources;
pub use spark::SparkSettings;
pub(crate) use spark::serve_node;

use crate::attempt::{Briefing, Pass, Pulse, Report, Trail};
use crate::failure::Failure;

/// How often an engine asks whether its job is still wanted.
const PATIENCE: Duration = Duration::from_millis(50);

/// Which engine runs a driver's jobs. Each engine makes one of its own settings.
pub struct EngineChoice {
    /// Whether tasks run on other machines than the driver's.
    pub has_nodes: bool,
    /// What each task gets, in words.
    pub resources: String,
    pub(crate) create: Create,
}

/// Makes the engine of a driver that has this directory of its own.
type Create = Box<dyn Fn(&Location) -> Box<dyn Engine> + Send + Sync>;

/// Something that all tasks must be able to see.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) enum Sight {
    /// A file, and its size.
    Input(Location, u64),
    /// The place where files are delivered, and the output that they are for.
    Output(Location, Location),
    WorkDirectory(Location),
}

/// The work of one pass.
pub(crate) struct Work<'a> {
    /// The kind of the plan's code.
    pub(crate) kind: &'static str,
    pub(crate) pass: &'a Pass,
    /// That of its first task.
    pub(crate) briefing: Briefing,
    /// How many attempts each of its tasks gets, if the user has said.
    pub(crate) attempts: Option<u32>,
    /// The job's directory on the driver's disk.
    pub(crate) scratch: &'a Location,
}

pub(crate) trait Engine: Send {
    /// Gets ready for a job, and fails unless its tasks will have all `sights`.
    fn prepare(
        &mut self,
        kind: &'static str,
        sights: &[Sight],
        check: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        let _ = (kind, sights, check);
        Ok(())
    }

    /// How many tasks run at once, as a rule.
    fn slots(&self) -> usize;

    /// The most that one task should read of a stage of `weight` bytes.
    fn heaviest_task(&self, weight: u64) -> u64;

    /// Gives the tasks of `pass` their memory and threads.
    fn equip(&self, pass: &mut Pass);

    /// Runs until `observer` has had a report of every unit, or gives an error.
    ///
    /// Each attempt that succeeds leaves a receipt, and none is left running afterwards.
    fn run(&mut self, work: Work<'_>, observer: &mut dyn Observer) -> Result<()>;
}

/// Hears how a pass is going.
pub(crate) trait Observer {
    /// Fails once the job is no longer wanted.
    fn check(&self) -> Result<()>;

    /// Fails if a task on this machine may have read a damaged copy, so that its work is not kept.
    fn vouch(&self) -> Result<()> {
        Ok(())
    }

    /// This `share` of the work is done. Attempts that are not yet accepted have these `pulses`.
    fn progress(&mut self, share: f64, pulses: &[Pulse]);

    /// Attempts have begun so many more `units`, and so many `failures` have been outlived.
    fn count(&mut self, units: u64, failures: u64);

    /// Takes the one report on some units of `task`.
    fn accept(&mut self, task: usize, report: Report);

    /// Takes a failure. It fails in turn unless there is to be another attempt.
    fn fail(&mut self, place: FailurePlace, failure: Failure) -> Result<()>;
}

/// Where an attempt has failed.
pub(crate) struct FailurePlace {
    /// Its first unit.
    pub(crate) first: usize,
    pub(crate) trail: Trail,
    /// How many attempts at its [unit](Self::unit) have failed, with this one.
    pub(crate) failures: u32,
    /// Whether the engine has given up by itself.
    pub(crate) is_final: bool,
}

impl FailurePlace {
    /// The last unit that it began, or else its first.
    pub(crate) fn unit(&self) -> usize {
        self.first + self.trail.begun.saturating_sub(1) as usize
    }
}
