//! The scratch directories of a driver, private to its user.
//!
//! ```text
//! howdah-XXXXXX/            on the driver's disk
//!     files/                read-only copies of the side files
//!     2                     a cached file
//!     3/                    a job, while it runs: its plan and its passes
//!         s0-t3/            an attempt: stage 0, task 3. On Spark it is on its node's disk
//!             started       a byte for each unit begun
//!             outcome       for whoever started it
//!             7/            the working and temporary directories of unit 7, while it runs
//!
//! the shared directory      which is the same one, unless that is remote or the engine is Spark
//!     parcels/              what Spark's nodes copy, each file under its hash
//!     4/                    an output that is scratch
//!     3/s0/                 the run files of a pass, and on Spark how its attempts ended
//! ```

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use howdah_io::Location;
use howdah_io::store::{Attribute, Existing};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) const OWNER_ONLY: u32 = 0o700;

/// The names inside an attempt's directory.
pub(crate) struct AttemptDir(pub(crate) Location);

impl AttemptDir {
    pub(crate) fn started(&self) -> Location {
        self.0.child("started")
    }

    pub(crate) fn runs(&self) -> Location {
        self.0.child("runs")
    }

    pub(crate) fn outcome(&self) -> Location {
        self.0.child("outcome")
    }

    pub(crate) fn unit(&self, number: u32) -> Location {
        self.0.child(number.to_string())
    }
}

pub(crate) fn store(file: &Location, value: &impl Serialize) -> Result<()> {
    let bytes = postcard::to_stdvec(value)?;
    file.write(Existing::Impossible, |file| file.write_all(&bytes))
}

pub(crate) fn load<T: DeserializeOwned>(file: &Location) -> Result<T> {
    postcard::from_bytes(&file.read()?).with_context(|| format!("{file} is damaged"))
}

/// A directory that only its owner can enter. Dropping it removes it.
pub(crate) struct PrivateDir(pub(crate) Location);

impl PrivateDir {
    /// Gives it a fresh name that starts with `prefix`.
    pub(crate) fn create_in(parent: &Location, prefix: &str) -> Result<Self> {
        if parent.is_remote() {
            let directory = parent.child(format!("{prefix}{:016x}", fastrand::u64(..)));
            directory.create_directories()?;
            let own = Self(directory);
            own.0.act("protect", |store, path| store.set(path, Attribute::Mode(OWNER_ONLY)))?;
            return Ok(own);
        }
        let mut builder = tempfile::Builder::new();
        builder.prefix(prefix).permissions(Permissions::from_mode(OWNER_ONLY));
        Ok(Self(Location::new(builder.tempdir_in(parent)?.keep())?))
    }
}

impl Drop for PrivateDir {
    fn drop(&mut self) {
        discard(&self.0);
    }
}

/// Removes scratch, with any open uploads and read-only directories. Links are not followed.
///
/// What cannot be removed changes no result, so there is no error.
pub(crate) fn discard(directory: &Location) {
    let _ = directory.act("remove", |store, path| {
        let _ = store.uploads().map(|uploads| uploads.abort_all(path, &|_| false));
        store
            .remove(path, true)
            .or_else(|_| unlock(directory).and_then(|()| store.remove(path, true)))
    });
}

fn unlock(path: &Path) -> io::Result<()> {
    if path.is_absolute() && fs_err::symlink_metadata(path)?.is_dir() {
        fs_err::set_permissions(path, Permissions::from_mode(OWNER_ONLY))?;
        for entry in fs_err::read_dir(path)? {
            unlock(&entry?.path())?;
        }
    }
    Ok(())
}
