//! Ships side files: one read-only copy for the driver's jobs, from which each unit's directory is
//! filled.
//!
//! The copies are laid out just as a unit sees them. A script that follows its own link, as Python
//! does to find modules, therefore has the same neighbours there.

use std::fs::Permissions;
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fs_err::File;
use howdah_io::Location;
use howdah_io::store::{DRAFT_PREFIX, Place, Status};
use walkdir::{FileType, WalkDir};

use crate::{SideFile, archive, work_dir};

/// Every copy can be run, as on YARN, so that nobody needs to set a run bit.
const READ_AND_RUN: u32 = 0o500;

/// Modes do not hold root back, so each unit gets its own copy of a file where that is cheap.
const OWN_COPY_BYTES: u64 = 1 << 20;

/// The name of each level between a unit's root and its working directory.
const LEVEL: &str = "howdah-task";

/// Copies and unpacks `files` into the driver's directory `work`, and returns the root of the
/// copies.
pub(crate) fn copy_in(files: &[SideFile], work: &Location) -> Result<Location> {
    let root = work.child("files");
    let copies = working_directory(files, &root);
    fs_err::create_dir_all(&copies)?;
    for file in files {
        if let Some(copy) = make_way(&copies, file, files)? {
            ship(file, &copy, work)?;
        }
    }
    protect(&root, |_| true).map(|()| root)
}

/// Copies or unpacks `file` to `copy`, which lies in the driver's directory `work`.
pub(crate) fn ship(file: &SideFile, copy: &Path, work: &Location) -> Result<()> {
    let shipped =
        if file.unpack { unpack(&file.source, copy, work) } else { copy_tree(&file.source, copy) };
    shipped.with_context(|| format!("cannot ship {}", file.source))
}

/// Makes a file, or the chosen entries of a tree, read-only.
pub(crate) fn protect(root: &Path, is_chosen: impl Fn(FileType) -> bool) -> Result<()> {
    for entry in WalkDir::new(root) {
        let entry = entry?;
        if !entry.path_is_symlink() && is_chosen(entry.file_type()) {
            fs_err::set_permissions(entry.path(), Permissions::from_mode(READ_AND_RUN))?;
        }
    }
    Ok(())
}

/// Creates the [working directory](working_directory) `directory`, with each of `files` in it.
///
/// Their copies lie under `root`.
pub(crate) fn place_in(files: &[SideFile], root: &Location, directory: &Path) -> Result<()> {
    let copies = working_directory(files, root);
    fs_err::create_dir_all(directory)?;
    for file in files {
        let Some(place) = make_way(directory, file, files)? else { continue };
        let shared = copies.join(&file.name);
        let metadata = fs_err::metadata(&shared)?;
        if metadata.is_file() && metadata.len() <= OWN_COPY_BYTES {
            fs_err::copy(shared, &place)?;
            // An earlier time, so that even a write within this tick of the clock would change it.
            File::open(place)?
                .file()
                .set_modified(metadata.modified()? - Duration::from_secs(60))?;
        } else {
            fs_err::os::unix::fs::symlink(shared, place)?;
        }
    }
    Ok(())
}

/// A directory deep enough below `root` that no name's `..` leads out of `root`.
pub(crate) fn working_directory(files: &[SideFile], root: &Path) -> PathBuf {
    let ups = |file: &SideFile| {
        Path::new(&file.name).components().filter(|part| *part == Component::ParentDir).count()
    };
    let levels = files.iter().map(ups).fold(1, usize::max);
    (0..levels).fold(root.to_owned(), |directory, _| directory.join(LEVEL))
}

/// Creates the directories that `file`'s name passes through, and returns its path.
///
/// There is none if the file is there already by another spelling, as `a/../b` is by `b`.
fn make_way(directory: &Path, file: &SideFile, files: &[SideFile]) -> Result<Option<PathBuf>> {
    let name = Path::new(&file.name);
    if let Some(parent) = name.parent().filter(|parent| !parent.as_os_str().is_empty()) {
        fs_err::create_dir_all(directory.join(parent))?;
    }
    let path = directory.join(name);
    let is_twin = |other: &SideFile| other.source == file.source && other.name != file.name;
    let is_there = path.exists() && files.iter().any(is_twin);
    Ok((!is_there).then_some(path))
}

fn copy_tree(source: &Location, copy: &Path) -> Result<()> {
    if source.is_remote() {
        return download(source, source.status()?.context("it has vanished")?, copy);
    }
    // The work directories may themselves lie inside a shipped directory.
    let is_scratch = |entry: &walkdir::DirEntry| {
        work_dir::is_one(entry.path())
            || entry.file_name().as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes())
    };
    for entry in WalkDir::new(source)
        .follow_links(!source.is_in_stand_in())
        .into_iter()
        .filter_entry(|entry| !is_scratch(entry))
    {
        let entry = entry?;
        let mut target = copy.to_owned();
        target.extend(entry.path().strip_prefix(source)?);
        if entry.file_type().is_dir() {
            fs_err::create_dir(target)?;
        } else {
            ensure!(
                entry.file_type().is_file(),
                "{} is a pipe, a device, or a link that is not followed",
                entry.path().display()
            );
            std::io::copy(
                File::open(entry.path())?.file_mut(),
                File::create_new(target)?.file_mut(),
            )?;
        }
    }
    Ok(())
}

fn download(source: &Location, status: Status, copy: &Path) -> Result<()> {
    if !status.is_directory() {
        let mut copy = BufWriter::with_capacity(1 << 20, File::create_new(copy)?);
        return source.act("read", |store, path| {
            std::io::copy(&mut store.open(path, 0)?, &mut copy).and_then(|_| copy.flush())
        });
    }
    fs_err::create_dir(copy)?;
    let fetch = |(entry, status): &(Place, Status)| {
        download(&entry.locate()?, *status, &copy.join(entry.name().unwrap_or_default()))
    };
    source.place()?.list()?.iter().try_for_each(fetch)
}

fn unpack(source: &Location, directory: &Path, work: &Location) -> Result<()> {
    let mut local = source.to_path_buf();
    let downloads = tempfile::tempdir_in(work)?;
    if source.is_remote() {
        local = downloads.path().join("archive");
        copy_tree(source, &local)?;
    }
    archive::unpack(&local, &source.to_string_lossy(), directory)
}
