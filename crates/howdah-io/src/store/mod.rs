//! File systems, as listings and the `fs` shell see them.

mod accounts;
mod local;
mod place;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::SystemTime;

pub use local::LocalStore;
pub use place::Place;

use crate::Location;

/// How the name of a file or an output starts until it is whole. No [listing](Place::list) has it.
pub const DRAFT_PREFIX: &str = ".howdah-draft-";

/// A file system. Its errors do not name their path, which the caller knows as the user spelt it.
pub trait Store: Send + Sync {
    /// Its URI without a path, such as `file://`.
    fn uri(&self) -> &str;

    /// What `path` is. The error is of the kind `NotFound` if it is nothing.
    fn status(&self, path: &Path) -> io::Result<Status>;

    /// The entries of a directory, sorted by name.
    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Status)>>;

    /// The names of the owner and of the group.
    fn ownership(&self, path: &Path) -> io::Result<(String, String)>;

    /// Whether this user may read `path`, or else write it.
    fn permits(&self, path: &Path, is_write: bool) -> io::Result<bool>;

    /// The bytes of a file from `start` on.
    fn open(&self, path: &Path, start: u64) -> io::Result<Box<dyn Read + Send>>;

    /// Begins a file. Readers see none of it until it is closed, unless it is appended to.
    fn create(&self, path: &Path, existing: Existing) -> io::Result<Box<dyn NewFile>>;

    /// Creates a directory, and those that lead to it.
    fn create_directories(&self, path: &Path) -> io::Result<()>;

    /// Moves a file or a directory to a name that is free.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;

    /// Removes a file, or a directory that is empty unless `recursive`. Links are not followed.
    fn remove(&self, path: &Path, recursive: bool) -> io::Result<()>;

    /// Changes one of the attributes of `path`.
    fn set(&self, path: &Path, attribute: Attribute<'_>) -> io::Result<()>;

    /// Where a task finds `path`, which need not exist.
    fn locate(&self, path: &Path) -> anyhow::Result<Location>;
}

/// What a name stands for.
#[derive(Clone, Copy, Debug)]
pub struct Status {
    /// What it is.
    pub kind: EntryKind,
    /// Its size in bytes.
    pub length: u64,
    /// Its permissions and its sticky bit.
    pub mode: u32,
    /// When it was last written.
    pub modified: SystemTime,
    /// When it was last read.
    pub accessed: SystemTime,
    /// Whether the name is a link, and the rest describes what that leads to.
    pub is_linked: bool,
}

impl Status {
    /// Whether it has entries.
    pub fn is_directory(&self) -> bool {
        self.kind == EntryKind::Directory
    }
}

/// The kinds of a directory's entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A link that leads nowhere, or that the store does not follow.
    DeadLink,
    /// A pipe or a device.
    Special,
}

/// What [`Store::create`] does if the file exists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    /// It fails with `AlreadyExists`.
    Refuse,
    /// The new file takes its place.
    Replace,
    /// It is added to.
    Append,
}

/// A file that is being written. Dropping it abandons it.
pub trait NewFile: Write {
    /// Completes the file. If `is_durable`, it then outlasts a crash of the machine.
    fn close(self: Box<Self>, is_durable: bool) -> io::Result<()>;
}

/// Something to [set](Store::set).
#[derive(Clone, Copy)]
pub enum Attribute<'a> {
    /// The permissions and the sticky bit.
    Mode(u32),
    /// The owner, by name.
    Owner(&'a str),
    /// The group, by name.
    Group(&'a str),
    /// How many copies of it to keep, on a store that keeps several.
    Replication(u32),
    /// When it was last written, and last read.
    Times(SystemTime, SystemTime),
}
