//! What any Unix can do in the place of each of Linux's calls.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Ordinary pages serve.
pub fn prefer_huge_pages(_start: *mut u8, _length: usize) {}

/// The closing sync writes them all.
pub fn release_pages(_file: &File, _range: Range<u64>) {}

/// All writes go through the cache.
pub fn open_direct(_path: &Path) -> Option<File> {
    None
}

/// Writes get their blocks as they come.
pub fn reserve_blocks(_file: &File, _range: Range<u64>) {}

/// The allocator does as it likes.
pub fn keep_freed_memory() {}

/// The same.
pub fn shed_foreign_memory() {}

/// Renames, unless `to` exists. It claims that with something empty, which a rename may replace.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    let is_directory = from.symlink_metadata()?.is_dir();
    if is_directory { fs::create_dir(to) } else { File::create_new(to).map(drop) }?;
    fs::rename(from, to).inspect_err(|_| {
        let _ = if is_directory { fs::remove_dir(to) } else { fs::remove_file(to) };
    })
}

/// Names cannot be swapped in one step.
pub fn exchange(_a: &Path, _b: &Path) -> io::Result<bool> {
    Ok(false)
}

/// Makes a named pipe that only its owner can open.
pub fn create_named_pipe(path: &Path) -> io::Result<()> {
    let status = Command::new("mkfifo").args(["-m", "600", "--"]).arg(path).status()?;
    status.success().then_some(()).ok_or_else(|| io::Error::other("mkfifo has failed"))
}

/// A pipe keeps its size.
pub fn enlarge_pipe(_pipe: impl AsFd, _wanted: usize) -> Option<usize> {
    None
}

/// The caller has to write the bytes.
pub fn lend_to_pipe(_file: &File, _at: u64, _most: usize, _pipe: impl AsFd) -> Option<usize> {
    None
}

/// A pipe has only the ends that it was made with.
pub fn reading_end(_pipe: impl AsFd) -> Option<File> {
    None
}

/// Orphans go to the system. Those that stay in their process group still end with it.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// Only `getrusage` knows it.
pub fn peak_memory() -> Option<u64> {
    None
}

/// Reads cannot be seen, so there is none.
pub enum ReadWatch {}

impl ReadWatch {
    /// It gives nothing.
    pub fn new(_files: impl Iterator<Item = PathBuf>) -> Option<Self> {
        None
    }

    /// Those that have been read.
    pub fn finish(self) -> Vec<PathBuf> {
        match self {}
    }
}
