//! The session's copies of the files that its jobs cache.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use howdah_config::paths;
use howdah_io::Location;
use howdah_runtime::{Parcel, SideFile};

use super::Session;
use crate::cache::Held;

/// A smaller file is copied again for each job, in case the driver has just rewritten it.
const LEAST_REUSED_BYTES: u64 = 1 << 20;

/// The latest copy for each name, and for whether it is unpacked.
#[derive(Default)]
pub(super) struct Copies(HashMap<(PathBuf, bool), (Version, Held)>);

/// A file, its size, and its time of writing.
type Version = (Location, u64, SystemTime);

impl Copies {
    /// The copy of the file or unpacked archive `path`, which is made unless there is one.
    pub(super) fn get(&mut self, session: &Session, path: &Path, unpack: bool) -> Result<Parcel> {
        if let Some(shipped) = session.driver.borrow().shipped(path, unpack) {
            return Ok(shipped);
        }
        let source = match path.to_str() {
            Some(name) => paths::resolve_local(&session.settings.0, name)?.locate()?,
            None => Location::new(path)?,
        };
        let status = source.act("cache", |store, path| store.status(path))?;
        let (name, version) =
            ((path.to_owned(), unpack), (source.clone(), status.length, status.modified));
        if let Some((known, copy)) = self.0.get(&name)
            && *known == version
            && status.length >= LEAST_REUSED_BYTES
        {
            return Ok(copy.parcel.clone());
        }
        let file = SideFile { source, name: String::new(), unpack };
        let copy = session.hold(|copy| session.driver.borrow().copy_in(&file, copy))?;
        let parcel = copy.parcel.clone();
        self.0.insert(name, (version, copy));
        Ok(parcel)
    }

    /// The user's files that have been copied.
    pub(super) fn sources(&self) -> impl Iterator<Item = &Location> {
        self.0.values().map(|((source, ..), _)| source)
    }
}
