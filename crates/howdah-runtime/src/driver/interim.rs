//! The outputs that a driver's jobs write only for it, or for each other.
//!
//! One that nobody holds goes when the next job starts, and so not while an error unwinds. A resumed
//! driver passes over the jobs that are done, and can do without their outputs unless it reads them.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use howdah_io::Location;

use crate::work_dir;

/// One that the driver has read itself is kept for a resumed driver, if it is no larger.
const MOST_KEPT_BYTES: u64 = 16 << 20;

/// Says that this process reads the interim output `directory`.
pub fn note_read(directory: &Location) {
    read_ones().insert(directory.to_path_buf());
}

fn read_ones() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    static READ: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    READ.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The error of a resumed driver that has to [start over](super::Driver::start_over).
#[derive(Debug)]
pub(super) struct Lacking;

impl fmt::Display for Lacking {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a dataset of an earlier job is gone")
    }
}

impl std::error::Error for Lacking {}

/// How an interim output stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// No job has written it.
    Fresh,
    /// One has.
    Written,
    /// One has, in an earlier run, and it has been removed since.
    Gone,
}

#[derive(Default)]
pub(super) struct Interim {
    all: Vec<(Arc<Location>, Standing)>,
    named: usize,
}

impl Interim {
    pub(super) fn fresh(&mut self, shared: &Location) -> Arc<Location> {
        self.named += 1;
        let directory = Arc::new(shared.child(format!("data-{}", self.named)));
        self.all.push((directory.clone(), Standing::Fresh));
        directory
    }

    pub(super) fn standing(&self, directory: &Location) -> Standing {
        self.all.iter().find(|own| *own.0 == *directory).map_or(Standing::Fresh, |own| own.1)
    }

    pub(super) fn set(&mut self, directory: &Location, standing: Standing) {
        self.all.iter_mut().filter(|own| *own.0 == *directory).for_each(|own| own.1 = standing);
    }

    /// Whether the driver has read one that is gone, or else, `if_held`, still holds one.
    pub(super) fn lacks_any(&self, if_held: bool) -> bool {
        let mut gone = self.all.iter().filter(|own| own.1 == Standing::Gone);
        gone.any(|(own, _)| read_ones().contains(&***own) || if_held && Arc::strong_count(own) > 1)
    }

    /// Removes those that nobody holds.
    pub(super) fn tidy(&mut self, is_resumable: bool) {
        for (directory, _) in self.all.extract_if(.., |own| Arc::strong_count(&own.0) == 1) {
            let is_read = read_ones().remove(&**directory) && is_resumable;
            if !(is_read && work_dir::size(&directory).is_ok_and(|size| size <= MOST_KEPT_BYTES)) {
                work_dir::discard(&directory);
            }
        }
    }
}
