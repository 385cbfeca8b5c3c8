//! A run whose output is only looked at, with one thing done as a cluster might do it.

use std::sync::Arc;

use howdah_io::Location;
use serde::{Deserialize, Serialize};

use crate::{Combining, Plan, Sink, fingerprint};

/// What is done otherwise than usual.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Twist {
    /// Nothing.
    #[default]
    None,
    /// Each task is a second attempt.
    Retried,
    /// The combiner runs on several parts of a mapper's output.
    CombinedInParts,
    /// It then runs again, on all that it has given.
    CombinedTwice,
    /// The values of each key come in reverse.
    Reversed,
    /// They come in an order that looks random.
    Shuffled,
    /// A reducer that is a script gets one more key at its end.
    ExtraKey,
}

/// How a driver's jobs are rehearsed. Each split gets a process of its own.
pub struct Rehearsal {
    /// What is done otherwise.
    pub twist: Twist,
    /// Whether combiners run at all.
    pub combines: bool,
    /// Each output goes into this directory instead.
    pub outputs: Location,
    /// Who watches.
    pub audience: Arc<dyn Audience>,
}

/// Hears of each job that is rehearsed.
pub trait Audience: Send + Sync {
    /// Its tasks are about to read these `inputs`.
    fn begin(&self, inputs: Vec<Location>, has_shuffle: bool, has_combiner: bool);

    /// They have ended.
    fn end(&self);
}

impl Rehearsal {
    /// Adapts `plan`, and tells the audience of it.
    pub(crate) fn begin<P>(&self, plan: &mut Plan<P>) -> anyhow::Result<()> {
        for own in plan.destinations.iter_mut().filter(|own| !own.is_scratch) {
            own.directory = self.outputs.child(fingerprint::digest(&own.directory)?.to_string());
            own.overwrite = true;
        }
        let (mut has_shuffle, mut has_combiner) = (false, false);
        for stage in &mut plan.stages {
            let Sink::Shuffle(shuffle) = &mut stage.sink else { continue };
            has_shuffle = true;
            if shuffle.combining == Combining::Sorted {
                has_combiner = true;
                shuffle.combining = if self.combines { Combining::Sorted } else { Combining::None };
            }
        }
        self.audience.begin(plan.inputs().cloned().collect(), has_shuffle, has_combiner);
        Ok(())
    }

    /// The twist for the tasks of `plan`.
    pub(crate) fn twist_for<P>(&self, plan: &Plan<P>) -> Twist {
        let is_waived =
            plan.uses_input_order && matches!(self.twist, Twist::Reversed | Twist::Shuffled);
        if is_waived { Twist::None } else { self.twist }
    }
}
