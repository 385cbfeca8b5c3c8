//! What the driver asks of a front end's code.

use howdah_io::listing::InputFile;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::resume::Recipe;
use crate::{Secrets, SideFile};

/// What a front end puts into a plan, so that its tasks can rebuild the user's code.
pub trait Code: Serialize + DeserializeOwned {
    /// Tells a binary which of its front ends a task is for.
    const KIND: &str;

    /// Whether its units start processes. Those see a new directory each time, and as reducers
    /// can be given single records of a group by a [`Sieve`](crate::Sieve).
    const HAS_SCRIPTS: bool = false;

    /// Adds all that its results depend on, but for the input and the `shipped` files.
    fn describe(&self, recipe: &mut Recipe, shipped: &[SideFile]) -> anyhow::Result<()>;

    /// A shell command that fails with `message` as a task has, given that task's records on stdin.
    ///
    /// `input` is the file that it was mapping.
    fn reproduce(
        &self,
        message: &str,
        input: Option<&InputFile>,
        shipped: &[SideFile],
    ) -> Option<String> {
        let _ = (message, input, shipped);
        None
    }

    /// Takes out what must not be stored with the plan.
    fn take_secrets(&mut self) -> Secrets;

    /// Puts that back, in a task.
    fn restore(&mut self, secrets: Secrets);
}
