//! What is left of a job that has been committed, so that a resumed driver can pass over it.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Standing;
use crate::fingerprint::{self, Stamp};
use crate::resume::Ingredients;
use crate::work_dir::JobDir;
use crate::{Destination, Tally};

#[derive(Serialize, Deserialize)]
pub(super) struct Receipt {
    pub(super) ingredients: Ingredients,
    pub(super) tally: Tally,
    /// That of each destination.
    pub(super) stamps: Vec<Stamp>,
}

impl Receipt {
    /// How each of the `destinations` of `job` stands, unless any has to be written again.
    pub(super) fn standings(
        &self,
        job: &JobDir,
        destinations: &[Destination],
    ) -> Result<Option<Vec<Standing>>> {
        // While the job's directory is there, its commit may have been cut short.
        let is_committed = job.0.status()?.is_none();
        let standing = |(own, stamp): (&Destination, &Stamp)| {
            Ok(match own.directory.status()? {
                Some(_) => {
                    (fingerprint::stamp(&own.directory)? == *stamp).then_some(Standing::Written)
                }
                None => (own.is_scratch && is_committed).then_some(Standing::Gone),
            })
        };
        destinations.iter().zip(&self.stamps).map(standing).collect()
    }
}
