//! All that is added up from unit to task to job.

use serde::{Deserialize, Serialize};

use crate::Counters;

const MAX_WARNINGS: usize = 3;

/// What user code and the runtime have counted and said, in a unit, a task or a whole job.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tally {
    /// The sums of the counters.
    pub counters: Counters,
    /// The last status that user code set, in the order of the plan.
    pub status: Option<String>,
    /// The first few things that the user should hear of, though they failed nothing.
    pub warnings: Vec<String>,
    /// Where the time went, and any advice, once the driver is closed.
    #[serde(skip)]
    pub summary: Vec<String>,
}

impl Tally {
    pub(crate) fn warn(&mut self, warning: String) {
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Adds `later`, which comes after this one in the plan.
    pub fn absorb(&mut self, later: Self) -> anyhow::Result<()> {
        self.status = later.status.or(self.status.take());
        later.warnings.into_iter().for_each(|warning| self.warn(warning));
        self.counters.absorb(&later.counters)
    }
}
