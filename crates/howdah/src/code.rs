//! What a typed job puts into its plan.

use std::ffi::OsString;

use anyhow::Result;
use howdah_io::table::Dialect;
use howdah_runtime::resume::Recipe;
use howdah_runtime::{Code, Parcel, Secrets, SideFile};
use serde::{Deserialize, Serialize};

use crate::Settings;

/// The error of a task in which `define` has not done what it did in the driver.
pub(crate) const DIFFERENT_FLOW: &str = "the job's `define` made another flow in a task than in the \
    driver; it may depend only on the job's fields and settings, and not on a static, a local file, \
    or the order of a hash map";

/// What a task needs to rebuild a typed job.
#[derive(Serialize, Deserialize)]
pub(crate) struct TypedCode {
    /// The name of the job's type, and its value.
    pub(crate) job: String,
    pub(crate) parameters: Vec<u8>,
    pub(crate) settings: Settings,
    /// That of the driver's draft, for a task to compare with its own.
    pub(crate) signature: String,
    pub(crate) stages: Vec<StageCode>,
    pub(crate) cached: Vec<Cached>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StageCode {
    pub(crate) signature: String,
    /// For each file of its input, if that is a table.
    pub(crate) dialects: Vec<Dialect>,
}

/// A file in the cache.
#[derive(Serialize, Deserialize)]
pub(crate) struct Cached {
    /// As the job names it.
    pub(crate) name: OsString,
    pub(crate) is_unpacked: bool,
    pub(crate) copy: Parcel,
}

impl Code for TypedCode {
    const KIND: &str = "typed";

    fn describe(&self, recipe: &mut Recipe, _: &[SideFile]) -> Result<()> {
        recipe.add("the job's fields", 0, &(&self.job, &self.parameters))?;
        howdah_config::resume::describe(&self.settings.0, recipe, |_| 0)
    }

    fn take_secrets(&mut self) -> Secrets {
        self.settings.0.take_secrets()
    }

    fn restore(&mut self, secrets: Secrets) {
        secrets.into_iter().for_each(|(name, value)| self.settings.0.set(&name, value));
    }
}
