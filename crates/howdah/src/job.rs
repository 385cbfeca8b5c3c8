//! The trait that users implement.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Counters, Flow};

/// A MapReduce job. Its value is its parameters, and is all that travels to its tasks.
///
/// That value may take up 1 MiB. Anything larger belongs in the cache: see
/// [`Session::share`](crate::Session::share).
pub trait Job: Serialize + DeserializeOwned {
    /// Says what the job reads, does and writes.
    ///
    /// It runs once in the driver, where an error stops the job before any task starts, and again
    /// in every task. So it must define the same flow each time, from `self` and `flow` alone.
    fn define(&self, flow: &Flow) -> Result<()>;

    /// Runs in the driver once all tasks have succeeded. An error keeps the output from appearing.
    fn check(&self, counters: &Counters) -> Result<()> {
        let _ = counters;
        Ok(())
    }
}
