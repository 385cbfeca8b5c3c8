//! What a driver is made with.

use anyhow::{Result, ensure};
use howdah_io::Location;

use super::commit;
use crate::history::JobCard;
use crate::resume::Keeping;
use crate::{Destination, EngineChoice, PathRefusal, Rehearsal, SideFile, Tolerance};

/// What holds for all jobs of one driver.
pub struct Setup {
    /// What runs their tasks.
    pub engine: EngineChoice,
    /// When those are stopped, and how often they are tried.
    pub tolerance: Tolerance,
    /// The directory on this machine in which the driver makes its own.
    pub scratch: Location,
    /// If set, run files and what else tasks share go into a hidden directory in this one.
    pub shared: Option<Location>,
    /// What each task finds in its directory.
    pub side_files: Vec<SideFile>,
    /// If set, the jobs show their progress, and are one entry in the [history](crate::history).
    pub card: Option<JobCard>,
    /// If set, they can be resumed.
    pub keeping: Option<Keeping>,
    /// If set, they write no output.
    pub rehearsal: Option<Rehearsal>,
    /// The outputs that an earlier run of theirs has written, and that they may write again.
    pub own_outputs: Vec<Location>,
}

impl Setup {
    /// Fails if writing `destination` would destroy something, such as one of `inputs`.
    pub fn ensure_free<'a>(
        &'a self,
        destination: &Destination,
        inputs: impl Iterator<Item = &'a Location>,
    ) -> Result<()> {
        let output = &destination.directory;
        if destination.is_scratch || self.rehearsal.is_some() || self.own_outputs.contains(output) {
            return Ok(());
        }
        let inputs = inputs.chain(self.side_files.iter().map(|file| &file.source));
        commit::ensure_free(destination, inputs).map_err(PathRefusal::from)?;
        let is_inside = |work: &Location| {
            work.starts_with(output) || work.identity().starts_with(output.identity())
        };
        ensure!(
            !self.shared.iter().chain([&self.scratch]).any(is_inside),
            "the work directory cannot be inside the output {output}; choose another with --work-dir"
        );
        Ok(())
    }
}
