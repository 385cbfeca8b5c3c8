//! The scratch directory of a driver, private to its user.
//!
//! ```text
//! howdah-XXXXXX/
//!     files/                read-only copies of the side files
//!     2/                    data for several jobs: a cached file, or an output that is scratch
//!     3/                    a job, while it runs
//!         plan
//!         s0-t3/            an attempt: stage 0, task 3
//!             assignment    from the driver
//!             started       a byte for each unit begun
//!             runs          its share of the shuffle
//!             outcome       for the driver
//!             7/            the working and temporary directories of unit 7, while it runs
//! ```

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use howdah_io::Location;
use serde::Serialize;
use serde::de::DeserializeOwned;

const OWNER_ONLY: u32 = 0o700;

/// Where the copies of the side files are, in the driver's directory `root`.
pub(crate) fn side_files(root: &Location) -> Location {
    root.child("files")
}

/// The names inside a job's directory.
pub(crate) struct WorkDir(pub(crate) Location);

impl WorkDir {
    pub(crate) fn plan(&self) -> Location {
        self.0.child("plan")
    }

    pub(crate) fn side_files(&self) -> Result<Location> {
        Ok(side_files(&Location::new(self.0.join(".."))?))
    }

    pub(crate) fn attempt(&self, name: &str) -> AttemptDir {
        AttemptDir(self.0.child(name))
    }
}

/// The names inside an attempt's directory.
pub(crate) struct AttemptDir(pub(crate) Location);

impl AttemptDir {
    pub(crate) fn assignment(&self) -> Location {
        self.0.child("assignment")
    }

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

pub(crate) fn store(path: &Path, value: &impl Serialize) -> Result<()> {
    Ok(fs_err::write(path, postcard::to_stdvec(value)?)?)
}

pub(crate) fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    postcard::from_bytes(&fs_err::read(path)?)
        .with_context(|| format!("{} is damaged", path.display()))
}

/// A directory with a fresh name that only its owner can enter. Dropping it removes it.
pub(crate) struct PrivateDir(pub(crate) Location);

impl PrivateDir {
    pub(crate) fn create_in(parent: &Path, prefix: &str) -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(prefix).permissions(Permissions::from_mode(OWNER_ONLY));
        Ok(Self(Location::new(builder.tempdir_in(parent)?.keep())?))
    }
}

impl Drop for PrivateDir {
    fn drop(&mut self) {
        // The job's result is settled by now, and leftover scratch does not change it.
        let _ = remove_tree(&self.0);
    }
}

/// Removes a directory, even if it holds read-only directories. Links are not followed.
pub(crate) fn remove_tree(directory: &Path) -> io::Result<()> {
    fs_err::remove_dir_all(directory).or_else(|_| {
        unlock(directory)?;
        fs_err::remove_dir_all(directory)
    })
}

fn unlock(path: &Path) -> io::Result<()> {
    if fs_err::symlink_metadata(path)?.is_dir() {
        fs_err::set_permissions(path, Permissions::from_mode(OWNER_ONLY))?;
        for entry in fs_err::read_dir(path)? {
            unlock(&entry?.path())?;
        }
    }
    Ok(())
}
