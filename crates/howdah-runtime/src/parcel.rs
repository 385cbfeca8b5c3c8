//! Files of the driver's that tasks need, on whatever machine they run.
//!
//! For an engine with other machines, the driver puts each into the shared directory under the
//! hash of its bytes. The first task of a node that needs it copies it for all.

use std::ffi::OsString;
use std::io::{self, BufReader, Seek};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use fs_err::File;
use howdah_io::store::Existing;
use howdah_io::{Location, progress};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::side_files;

const COPY_BYTES: usize = 1 << 20;

/// Where this process finds its node's copies. It is set only in a task away from its driver.
pub(crate) static NODE_CACHE: OnceLock<PathBuf> = OnceLock::new();

/// A read-only file or tree that all tasks can have on their own disk.
#[derive(Clone, Serialize, Deserialize)]
pub struct Parcel {
    original: Location,
    /// In the shared directory. A tree is a tar file there.
    copy: Option<Location>,
    /// The part of the tree that is meant.
    inside: OsString,
}

impl Parcel {
    /// The driver's file `original`, which is copied to the `depot` if there is one.
    pub(crate) fn new(original: Location, depot: Option<&Location>) -> Result<Self> {
        let copy = depot.map(|depot| deposit(&original, depot)).transpose()?;
        Ok(Self { original, copy, inside: OsString::new() })
    }

    /// The part `name` of this tree.
    pub(crate) fn part(&self, name: &Path) -> Self {
        Self { inside: name.into(), ..self.clone() }
    }

    /// Where it is on this machine, once it has been fetched if need be.
    pub fn local(&self) -> Result<Location> {
        let whole = match NODE_CACHE.get().zip(self.copy.as_ref()) {
            Some((cache, copy)) => progress::during(|| fetch(copy, cache))
                .with_context(|| format!("cannot fetch {copy}"))?,
            None => self.original.to_path_buf(),
        };
        Location::new(whole.join(&self.inside))
    }
}

/// A name that only these bytes have.
pub(crate) fn hash_of(file: &mut File) -> io::Result<String> {
    let mut hasher = Xxh3::new();
    file.rewind()?;
    io::copy(&mut BufReader::with_capacity(COPY_BYTES, &*file), &mut hasher)?;
    file.rewind().map(|()| format!("{:032x}", hasher.digest128()))
}

fn deposit(original: &Location, depot: &Location) -> Result<Location> {
    let (mut file, suffix) =
        if original.is_dir() { (pack(original)?, ".tar") } else { (File::open(&**original)?, "") };
    let copy = depot.child(hash_of(&mut file)? + suffix);
    if copy.status()?.is_none() {
        let mut bytes = BufReader::with_capacity(COPY_BYTES, file);
        copy.write(Existing::Replace, |copy| io::copy(&mut bytes, copy).map(drop))?;
    }
    Ok(copy)
}

fn pack(tree: &Path) -> Result<File> {
    let mut tar = tar::Builder::new(tempfile::tempfile_in(tree.parent().unwrap_or(tree))?);
    tar.mode(tar::HeaderMode::Deterministic);
    tar.follow_symlinks(false);
    // Sorted, so that equal trees have one hash.
    for entry in walkdir::WalkDir::new(tree).min_depth(1).sort_by_file_name() {
        let entry = entry?;
        tar.append_path_with_name(entry.path(), entry.path().strip_prefix(tree)?)?;
    }
    Ok(File::from_parts(tar.into_inner()?, tree))
}

fn fetch(copy: &Location, cache: &Path) -> Result<PathBuf> {
    let hash = copy.file_stem().unwrap_or_default();
    let kept = cache.join(copy.file_name().unwrap_or_default());
    let lock = File::create(kept.with_added_extension("lock"))?;
    lock.file().lock()?;
    if kept.exists() {
        return Ok(kept);
    }
    let draft = tempfile::tempdir_in(cache)?;
    let (mut ready, mut source) =
        (draft.path().join("file"), copy.store()?.open(copy.in_store(), 0)?);
    let mut file = File::options().read(true).write(true).create_new(true).open(&ready)?;
    io::copy(&mut BufReader::with_capacity(COPY_BYTES, &mut source), &mut file)?;
    ensure!(*hash_of(&mut file)? == *hash, "it is damaged");
    if copy.extension().is_some() {
        ready = draft.path().join("tree");
        fs_err::create_dir(&ready)?;
        tar::Archive::new(BufReader::new(file)).unpack(&ready)?;
    }
    // Spark has to remove the directories, and would not make them writable first.
    side_files::protect(&ready, |kind| kind.is_file())?;
    fs_err::rename(ready, &kept)?;
    Ok(kept)
}
