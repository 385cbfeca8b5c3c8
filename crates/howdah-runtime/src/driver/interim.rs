//! The outputs that a driver's jobs write only for it, or for each other.
//!
//! One that nobody holds goes when the next job starts, and so not while an error unwinds. A
//! resumed driver passes over the jobs that are done, and can do without their outputs unless it
//! reads them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use howdah_io::Location;
use howdah_shuffle::Damaged;

use crate::fingerprint::{self, Stamp};
use crate::work_dir;

/// One that the driver has read itself is kept for a resumed driver, if it is no larger.
const MOST_KEPT_BYTES: u64 = 16 << 20;

/// But a loop must not fill the disk with them.
const MOST_KEPT_IN_ALL: u64 = 256 << 20;

/// Says that this process reads the interim output `directory`.
pub fn note_read(directory: &Location) {
    read_ones().insert(directory.to_path_buf());
}

/// Fails if this process has written the interim output `directory`, and that has changed since.
pub fn ensure_intact(directory: &Location) -> Result<()> {
    let known = stamps().get(&**directory).copied();
    let is_intact =
        known.map_or(Ok(true), |known| fingerprint::stamp(directory).map(|now| now == known))?;
    ensure!(is_intact, Damaged(directory.to_string()));
    Ok(())
}

// A dataset may be read through a copy of its handle, which knows no driver.
fn stamps() -> MutexGuard<'static, BTreeMap<PathBuf, Stamp>> {
    static STAMPS: Mutex<BTreeMap<PathBuf, Stamp>> = Mutex::new(BTreeMap::new());
    STAMPS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn read_ones() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    static READ: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    READ.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The error of a resumed driver that has to [start over](super::Driver::start_over).
#[derive(Debug, thiserror::Error)]
#[error("a dataset of an earlier job is gone")]
pub(super) struct Lacking;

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
    kept_bytes: u64,
}

impl Interim {
    pub(super) fn fresh(&mut self, shared: &Location) -> Arc<Location> {
        self.named += 1;
        let directory = Arc::new(shared.child(format!("data-{}", self.named)));
        stamps().remove(&**directory.as_ref());
        self.all.push((directory.clone(), Standing::Fresh));
        directory
    }

    pub(super) fn standing(&self, directory: &Location) -> Standing {
        self.all.iter().find(|own| *own.0 == *directory).map_or(Standing::Fresh, |own| own.1)
    }

    /// `stamp` is the one that it was written with. A later one would overlook a part that is lost.
    pub(super) fn set(
        &mut self,
        directory: &Location,
        standing: Standing,
        stamp: Option<Stamp>,
    ) -> Result<()> {
        let Some(own) = self.all.iter_mut().find(|own| *own.0 == *directory) else { return Ok(()) };
        own.1 = standing;
        if standing == Standing::Written {
            let stamp = stamp.map_or_else(|| fingerprint::stamp(directory), Ok)?;
            stamps().insert(directory.to_path_buf(), stamp);
        }
        Ok(())
    }

    /// Whether the driver has read one that is gone, or else, `if_held`, still holds one.
    pub(super) fn lacks_any(&self, if_held: bool) -> bool {
        let mut gone = self.all.iter().filter(|own| own.1 == Standing::Gone);
        gone.any(|(own, _)| read_ones().contains(&***own) || if_held && Arc::strong_count(own) > 1)
    }

    /// Removes those that nobody holds.
    pub(super) fn tidy(&mut self, is_resumable: bool) {
        for (directory, _) in self.all.extract_if(.., |own| Arc::strong_count(&own.0) == 1) {
            stamps().remove(&**directory);
            let is_read = read_ones().remove(&**directory) && is_resumable;
            let size = is_read.then(|| work_dir::size(&directory).ok()).flatten();
            match size
                .filter(|&size| size <= MOST_KEPT_BYTES.min(MOST_KEPT_IN_ALL - self.kept_bytes))
            {
                Some(size) => self.kept_bytes += size,
                None => work_dir::discard(&directory),
            }
        }
    }
}
