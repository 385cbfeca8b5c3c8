//! The session's copies of the files that its jobs cache.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use howdah_config::{Configuration, paths};
use howdah_io::Location;
use howdah_runtime::{Driver, SideFile};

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
    pub(super) fn get(
        &mut self,
        driver: &mut Driver,
        config: &Configuration,
        path: &Path,
        unpack: bool,
    ) -> Result<Location> {
        if let Some(shipped) = driver.shipped(path, unpack) {
            return Ok(shipped);
        }
        let source = match path.to_str() {
            Some(name) => paths::resolve_local(config, name)?.locate()?,
            None => Location::new(path)?,
        };
        let metadata =
            source.metadata().with_context(|| format!("cannot cache {}", path.display()))?;
        let (name, version) =
            ((path.to_owned(), unpack), (source.clone(), metadata.len(), metadata.modified()?));
        if let Some((known, copy)) = self.0.get(&name)
            && *known == version
            && metadata.len() >= LEAST_REUSED_BYTES
        {
            return Ok(copy.location.clone());
        }
        let copy = driver.cache(&SideFile { source, name: String::new(), unpack })?;
        self.0.insert(name, (version, Held::new(copy.clone())));
        Ok(copy)
    }

    /// The user's files that have been copied.
    pub(super) fn sources(&self) -> impl Iterator<Item = &Location> {
        self.0.values().map(|((source, ..), _)| source)
    }
}
