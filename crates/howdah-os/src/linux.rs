//! Linux's own calls.

use std::collections::HashMap;
use std::fs::File;
use std::hint::black_box;
use std::io;
use std::mem::MaybeUninit;
use std::num::NonZeroU64;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::fs::{Advice, CWD, FallocateFlags, FsWord, Mode, OFlags, RenameFlags, renameat_with};
use rustix::io::Errno;
use rustix::pipe::{SpliceFlags, fcntl_getpipe_size, fcntl_setpipe_size, splice};

use crate::portable;

/// Asks for huge pages for the `length` bytes from `start`, which is the edge of a page.
#[allow(unsafe_code, clippy::not_unsafe_ptr_arg_deref)]
pub fn prefer_huge_pages(start: *mut u8, length: usize) {
    // SAFETY: this advice changes no contents, at any address. A kernel may refuse it.
    let _ = unsafe { rustix::mm::madvise(start.cast(), length, rustix::mm::Advice::LinuxHugepage) };
}

/// Starts to write the dirty pages in a `range` of `file`, and frees the clean ones. It is a hint.
pub fn release_pages(file: &File, range: Range<u64>) {
    let length = NonZeroU64::new(range.end - range.start);
    let _ = rustix::fs::fadvise(file, range.start, length, Advice::DontNeed);
}

/// Whether `file` is on ext4 or XFS, which keep a file's bytes just as they are in plain blocks.
fn is_in_plain_blocks(file: impl AsFd) -> bool {
    const EXT4_AND_XFS: [FsWord; 2] = [0xef53, 0x5846_5342];
    rustix::fs::fstatfs(file).is_ok_and(|own| EXT4_AND_XFS.contains(&own.f_type))
}

/// Opens the file `path` for writes of whole, aligned blocks past the cache, where those are fast.
pub fn open_direct(path: &Path) -> Option<File> {
    let flags = OFlags::WRONLY | OFlags::DIRECT | OFlags::CLOEXEC;
    rustix::fs::open(path, flags, Mode::empty())
        .ok()
        .map(File::from)
        .filter(|own| is_in_plain_blocks(own))
}

/// Sets aside the blocks for a `range` of `file` at once, where writing it would account for each
/// on its own. It is a hint.
pub fn reserve_blocks(file: &File, range: Range<u64>) {
    if is_in_plain_blocks(file) {
        let length = range.end - range.start;
        let _ = rustix::fs::fallocate(file, FallocateFlags::KEEP_SIZE, range.start, length);
    }
}

/// Has the allocator keep a few megabytes that are freed, rather than fault them in again.
pub fn keep_freed_memory() {
    // glibc raises its thresholds to the largest block that it has unmapped.
    drop(black_box(Vec::<u8>::with_capacity(2 << 20)));
}

/// Has this thread's next small allocations come from its own part of the heap.
///
/// glibc hands a thread the block that it has last freed, even if another thread allocated that,
/// and growing such a block takes the other's lock. Code that fills a vector for each key then gets
/// the same block every time, and the threads keep waiting for each other.
pub fn shed_foreign_memory() {
    /// It keeps so many blocks of each size.
    const KEPT: usize = 7;
    for size in (24..256).step_by(16) {
        let take = || black_box([(); KEPT].map(|()| Vec::<u8>::with_capacity(size)));
        let (kept, own) = (take(), take());
        // The first fill its store, so that the others go back to where they came from.
        drop((own, kept));
    }
}

/// Renames, unless `to` exists.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // NFS has no such flag.
        Err(Errno::INVAL | Errno::NOSYS) => portable::rename_new(from, to),
        result => Ok(result?),
    }
}

/// Swaps two names in one step, and returns whether their file system can.
pub fn exchange(a: &Path, b: &Path) -> io::Result<bool> {
    match renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE) {
        Err(Errno::INVAL | Errno::NOSYS) => Ok(false),
        result => Ok(result.map(|()| true)?),
    }
}

/// Makes a named pipe that only its owner can open.
pub fn create_named_pipe(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?)
}

/// Asks for a pipe of `wanted` bytes, and returns the size that it has, if that is known.
pub fn enlarge_pipe(pipe: impl AsFd, wanted: usize) -> Option<usize> {
    fcntl_setpipe_size(&pipe, wanted).or_else(|_| fcntl_getpipe_size(&pipe)).ok()
}

/// Lends `pipe` the cached pages of up to `most` bytes of `file`, where a write would copy them,
/// and returns how many. It does not wait. If it gives nothing, a write tells why.
pub fn lend_to_pipe(file: &File, mut at: u64, most: usize, pipe: impl AsFd) -> Option<usize> {
    splice(file, Some(&mut at), pipe, None, most, SpliceFlags::NONBLOCK).ok().filter(|&own| own > 0)
}

/// Another reading end of `pipe`, if one can be had.
pub fn reading_end(pipe: impl AsFd) -> Option<File> {
    File::open(format!("/proc/self/fd/{}", pipe.as_fd().as_raw_fd())).ok()
}

/// Makes this process the parent of whatever its descendants leave running.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

/// This process's peak in bytes. Unlike that of `getrusage`, it does not start at its parent's.
pub fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(1024 * status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()?)
}

/// Sees which of some files any process reads.
pub struct ReadWatch(OwnedFd, HashMap<i32, PathBuf>);

impl ReadWatch {
    /// Begins to watch `files`, if that can be done.
    pub fn new(files: impl Iterator<Item = PathBuf>) -> Option<Self> {
        let watch = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        let add =
            |file| Some((inotify::add_watch(&watch, &file, WatchFlags::CLOSE_NOWRITE).ok()?, file));
        let watched = files.filter_map(add).collect();
        Some(Self(watch, watched))
    }

    /// Those that have been read.
    pub fn finish(self) -> Vec<PathBuf> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(self.0, &mut buffer);
        let read = std::iter::from_fn(|| events.next().ok().map(|event| event.wd()));
        read.filter_map(|number| self.1.get(&number).cloned()).collect()
    }
}
