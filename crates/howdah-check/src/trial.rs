//! One way to run the job.

use std::sync::Arc;

use howdah_config::{Configuration, job, own};
use howdah_io::Location;
use howdah_runtime::{Rehearsal, Setup, SideFile, Twist};

use crate::observer::Observer;

/// How a run differs from the job as it was given.
#[derive(Clone)]
pub(crate) struct Variation {
    /// How many splits each file of the sample is cut into.
    pub(crate) pieces: u32,
    pub(crate) reducers: Option<u32>,
    pub(crate) combines: bool,
    pub(crate) twist: Twist,
    /// Files that the tasks get though the job does not ship them.
    pub(crate) gifts: Vec<SideFile>,
}

/// What a front end is to run. It applies both methods to what it has made of its command line.
pub struct Trial {
    pub(crate) variation: Variation,
    pub(crate) outputs: Location,
    pub(crate) observer: Arc<Observer>,
}

impl Trial {
    /// Sets the properties of this run. A sample needs no cluster.
    pub fn configure(&self, config: &mut Configuration) {
        config.define([(own::ENGINE, "local"), (own::WORK_DIR, ""), (own::COMPRESS, "")]);
        config.set(own::SAMPLE_PIECES, self.variation.pieces);
        self.variation.reducers.into_iter().for_each(|count| config.set(job::REDUCERS, count));
    }

    /// Keeps the jobs of `setup` from writing their output, and twists them.
    pub fn equip(&self, setup: &mut Setup) {
        let Variation { twist, combines, ref gifts, .. } = self.variation;
        setup.side_files.extend_from_slice(gifts);
        setup.rehearsal = Some(Rehearsal {
            twist,
            combines,
            outputs: self.outputs.clone(),
            audience: self.observer.clone(),
        });
        self.observer.note_shipped(&setup.side_files);
    }
}
