//! The scratch directories of a driver, private to its user.
//!
//! ```text
//! howdah-XXXX/              on the driver's disk
//!     card                  what says whose it is, or a link to that
//!     run/                  what no later run needs
//!         files/            read-only copies of the side files
//!         2                 a cached file
//!         job-1/            a job's plan and passes
//!             s0.XX-t3-0/   an attempt: stage 0, task 3. On Spark it is on its node's disk
//!                 bookmark  which unit it is at
//!                 7/        the working and temporary directories of unit 7, while it runs
//!
//! the shared directory      which is the same one, unless that is remote or the engine is Spark
//!     parcels/              what Spark's nodes copy, each file under its hash
//!     data-3/               an output that is scratch
//!     job-1.done            the receipt of a job that has been committed
//!     job-2/recipe          what a job is made of, until then
//!     job-2/out-0/          its part files, if they are scratch or wait to be resumed
//!     job-2/s0.XX/          a pass
//!         marks             a hash of all that each unit depends on
//!         ATTEMPT.done      the receipt of an attempt that has succeeded
//!         runs/ATTEMPT      its run file
//! ```

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use howdah_io::Location;
use howdah_io::store::{Attribute, Existing, Status};
use howdah_shuffle::Damaged;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub(crate) const OWNER_ONLY: u32 = 0o700;

pub(crate) const PREFIX: &str = "howdah-";
pub(crate) const CARD: &str = "card";
pub(crate) const RUN: &str = "run";
pub(crate) const PARCELS: &str = "parcels";
const JOB_PREFIX: &str = "job-";
const RECEIPT_SUFFIX: &str = ".done";

/// Whether `path` is some driver's directory.
pub(crate) fn is_one(path: &Path) -> bool {
    let rest = path.file_name().and_then(|name| name.to_str()?.strip_prefix(PREFIX));
    rest.is_some_and(|rest| rest.len() == 12 && rest.bytes().all(|byte| byte.is_ascii_hexdigit()))
        && path.join(CARD).symlink_metadata().is_ok_and(|card| !card.is_dir())
}

/// The directory of one of a driver's jobs.
pub(crate) struct JobDir(pub(crate) Location);

impl JobDir {
    pub(crate) fn new(parent: &Location, number: usize) -> Self {
        Self(parent.child(format!("{JOB_PREFIX}{number}")))
    }

    /// Each job that has its directory or its receipt in `parent`, after its number.
    pub(crate) fn all_in(parent: &Location) -> Result<BTreeMap<usize, Self>> {
        let number = |(name, _): (OsString, _)| {
            name.to_str()?.strip_prefix(JOB_PREFIX)?.trim_end_matches(RECEIPT_SUFFIX).parse().ok()
        };
        let numbers = entries(parent)?.into_iter().filter_map(number);
        Ok(numbers.map(|number| (number, Self::new(parent, number))).collect())
    }

    pub(crate) fn receipt(&self) -> Location {
        let name = self.0.file_name().unwrap_or_default().display();
        self.0.directory().unwrap_or(self.0.clone()).child(format!("{name}{RECEIPT_SUFFIX}"))
    }

    pub(crate) fn recipe(&self) -> Location {
        self.0.child("recipe")
    }

    pub(crate) fn parts(&self, destination: usize) -> Location {
        self.0.child(format!("out-{destination}"))
    }

    /// When the latest receipt of one of its attempts was written.
    pub(crate) fn last_done(&self) -> Result<Option<SystemTime>> {
        let mut last = None;
        for (_, pass) in self.passes()? {
            let receipts = entries(&pass.0)?
                .into_iter()
                .filter(|own| own.0.to_string_lossy().ends_with(RECEIPT_SUFFIX));
            last = receipts.map(|(_, status)| status.modified).max().max(last);
        }
        Ok(last)
    }

    /// Its passes, each after its stage unless it merges.
    pub(crate) fn passes(&self) -> Result<Vec<(Option<usize>, PassDir)>> {
        let pass = |(name, _): (OsString, _)| {
            let (kind, _) = name.to_str()?.split_once('.')?;
            let stage = kind.strip_prefix('s').and_then(|number| number.parse().ok());
            Some((stage, PassDir(self.0.child(name))))
        };
        Ok(entries(&self.0)?.into_iter().filter_map(pass).collect())
    }
}

/// The directory of a pass. No two have one name, and so no two attempts have.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PassDir(pub(crate) Location);

impl PassDir {
    pub(crate) fn new(job: &JobDir, stage: usize, is_merge: bool) -> Self {
        let kind = if is_merge { 'm' } else { 's' };
        Self(job.0.child(format!("{kind}{stage}.{:08x}", fastrand::u32(..))))
    }

    pub(crate) fn name(&self) -> impl std::fmt::Display {
        self.0.file_name().unwrap_or_default().display()
    }

    /// The name of the attempt at `task` that has this `suffix`.
    pub(crate) fn attempt_name(&self, task: usize, suffix: impl std::fmt::Display) -> String {
        format!("{}-t{task}-{suffix}", self.name())
    }

    pub(crate) fn marks(&self) -> Location {
        self.0.child("marks")
    }

    pub(crate) fn runs(&self) -> Location {
        self.0.child("runs")
    }

    pub(crate) fn receipt(&self, attempt: &str) -> Location {
        self.0.child([attempt, RECEIPT_SUFFIX].concat())
    }

    /// The attempts that have one.
    pub(crate) fn finished(&self) -> Result<Vec<String>> {
        let attempt =
            |name: OsString| Some(name.to_str()?.strip_suffix(RECEIPT_SUFFIX)?.to_owned());
        Ok(entries(&self.0)?.into_iter().filter_map(|(name, _)| attempt(name)).collect())
    }
}

/// Writes `value`, and a checksum, as the new `file`.
pub(crate) fn store(file: &Location, value: &impl Serialize) -> Result<()> {
    let mut bytes = postcard::to_vec(value)?;
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    file.write(Existing::Impossible, |file| file.write_all(&bytes))
}

pub(crate) fn load<T: DeserializeOwned>(file: &Location) -> Result<T> {
    let bytes = file.read()?;
    let checked = bytes.split_last_chunk().filter(|(own, sum)| xxh3_64(own).to_le_bytes() == **sum);
    let value = checked.and_then(|(own, _)| postcard::from_bytes(own).ok());
    Ok(value.ok_or_else(|| Damaged(file.to_string()))?)
}

/// Those of a directory of scratch, which has none if it is gone.
pub(crate) fn entries(directory: &Location) -> Result<Vec<(OsString, Status)>> {
    directory.act("list", |store, path| store.list(path).or_else(if_gone))
}

/// Those of the entries of a directory of scratch that are chosen, as far as that can be told.
pub(crate) fn children(directory: &Location, is_chosen: fn(&Status) -> bool) -> Vec<Location> {
    let chosen = entries(directory).into_iter().flatten().filter(|(_, status)| is_chosen(status));
    chosen.map(|(name, _)| directory.child(name)).collect()
}

/// Each file under `path`, or that itself, in order. Links are not followed.
pub(crate) fn files_in(path: &Location) -> Result<Vec<(Location, Status)>> {
    let (mut files, mut waiting) =
        (Vec::new(), Vec::from_iter(path.status()?.map(|own| (path.clone(), own))));
    while let Some((path, status)) = waiting.pop() {
        if status.is_directory() && !status.is_linked {
            waiting.extend(
                entries(&path)?.into_iter().rev().map(|(name, own)| (path.child(name), own)),
            );
        } else {
            files.push((path, status));
        }
    }
    Ok(files)
}

pub(crate) fn size(path: &Location) -> Result<u64> {
    Ok(files_in(path)?.iter().map(|(_, status)| status.length).sum())
}

fn if_gone<T: Default>(error: io::Error) -> io::Result<T> {
    let is_gone = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    is_gone.then(T::default).ok_or(error)
}

/// A name in `parent` that starts with `prefix`, and that nobody could have guessed.
pub(crate) fn fresh_name(parent: &Location, prefix: &str) -> Location {
    parent.child(format!("{prefix}{:012x}", fastrand::u64(..1 << 48)))
}

/// Makes a directory that only its owner can enter, unless this user has done so before.
pub(crate) fn create_private(directory: &Location) -> Result<()> {
    directory.act("create", |store, path| match directory.is_remote() {
        true => store
            .create_directories(path)
            .and_then(|()| store.set(path, Attribute::Mode(OWNER_ONLY))),
        false => DirBuilder::new()
            .mode(OWNER_ONLY)
            .create(path)
            .or_else(|error| is_own(path).then_some(()).ok_or(error)),
    })
}

/// Whether `path` is a directory of this user's, and no link.
pub(crate) fn is_own(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|own| own.is_dir() && own.uid() == rustix::process::geteuid().as_raw())
}

/// A directory that goes when this is dropped.
pub(crate) struct Temporary(pub(crate) Location);

impl Drop for Temporary {
    fn drop(&mut self) {
        discard(&self.0);
    }
}

/// Removes scratch, with any open uploads and read-only directories. Links are not followed.
pub(crate) fn remove(scratch: &Location) -> Result<()> {
    scratch.act("remove", |store, path| {
        let _ = store.uploads().map(|uploads| uploads.abort_all(path, &|_| false));
        let remove = || store.remove(path, true).or_else(if_gone);
        remove().or_else(|_| unlock(scratch).and_then(|()| remove()))
    })
}

/// The same, where what cannot be removed changes no result.
pub(crate) fn discard(scratch: &Location) {
    let _ = remove(scratch);
}

/// Removes all entries of `directory` but those whose names are kept.
pub(crate) fn keep_only(directory: &Location, is_kept: impl Fn(&str) -> bool) -> Result<()> {
    let mut names = entries(directory)?.into_iter().map(|(name, _)| name);
    names.try_for_each(|name| {
        if name.to_str().is_some_and(&is_kept) { Ok(()) } else { remove(&directory.child(name)) }
    })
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
