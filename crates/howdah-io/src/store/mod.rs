//! File systems: the disk, HDFS and S3.

mod accounts;
#[cfg(feature = "hdfs")]
mod hdfs;
mod local;
mod location;
mod place;
pub mod registry;
#[cfg(any(feature = "hdfs", feature = "s3"))]
mod remote;
#[cfg(feature = "s3")]
mod s3;

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use local::LocalStore;
pub use location::Location;
pub use place::Place;

use crate::at_once::Latency;

/// How the name of a file or an output starts until it is whole. No [listing](Place::list) has it.
pub const DRAFT_PREFIX: &str = ".howdah-draft-";

/// A file system. Its errors do not name their path, which the caller knows as the user spelt it.
pub trait Store: Send + Sync {
    /// Its URI without a path, such as `file://`.
    fn uri(&self) -> &str;

    /// How long it takes to answer.
    fn latency(&self) -> Latency {
        Latency::High
    }

    /// What `path` is. The error is of the kind `NotFound` if it is nothing.
    fn status(&self, path: &Path) -> io::Result<Status>;

    /// The entries of a directory, sorted by name.
    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Status)>>;

    /// The names of the owner and of the group of `path`, which has this `status`.
    fn ownership(&self, path: &Path, status: &Status) -> io::Result<[String; 2]> {
        let _ = path;
        Ok(status.ownership.map(str::to_owned))
    }

    /// Whether this user may read `path`, or else write it.
    fn permits(&self, path: &Path, is_write: bool) -> io::Result<bool>;

    /// A file, to be read in any order.
    fn open_file(&self, path: &Path) -> io::Result<Arc<dyn OpenFile>>;

    /// The bytes of a file from `start` on.
    fn open(&self, path: &Path, start: u64) -> io::Result<Box<dyn Read + Send>> {
        let file = self.open_file(path)?;
        let length = file.length();
        Ok(file.stream(start.min(length)..length))
    }

    /// Begins a file. Readers see none of it until it is closed, unless it is appended to.
    fn create(&self, path: &Path, existing: Existing) -> io::Result<Box<dyn NewFile>>;

    /// Creates a directory, and those that lead to it.
    fn create_directories(&self, path: &Path) -> io::Result<()>;

    /// Moves a file or a directory to a name that is free, in one step.
    ///
    /// The error is of the kind `CrossesDevices` if only a copy can do it.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;

    /// Puts `from` in the place of `to`, which ends up at `aside` or at `from`.
    fn replace(&self, from: &Path, to: &Path, aside: &Path) -> io::Result<()> {
        replace_in_two_steps(self, from, to, aside)
    }

    /// Makes the names in `directory` outlast a crash.
    fn sync(&self, directory: &Path) -> io::Result<()> {
        let _ = directory;
        Ok(())
    }

    /// Moves `path` to the trash if the store has one, and returns where it is now.
    fn trash(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        let _ = path;
        Ok(None)
    }

    /// What a store that cannot rename has instead.
    fn uploads(&self) -> Option<&dyn Uploads> {
        None
    }

    /// Removes a file, or a directory that is empty unless `recursive`. Links are not followed.
    fn remove(&self, path: &Path, recursive: bool) -> io::Result<()>;

    /// Changes one of the attributes of `path`.
    fn set(&self, path: &Path, attribute: Attribute<'_>) -> io::Result<()>;

    /// Where a task finds `path`, which need not exist.
    fn locate(&self, path: &Path) -> anyhow::Result<Location> {
        Ok(Location::remote(self.uri(), &names_in(path)?))
    }
}

fn replace_in_two_steps(
    store: &(impl Store + ?Sized),
    from: &Path,
    to: &Path,
    aside: &Path,
) -> io::Result<()> {
    store.rename(to, aside)?;
    store.rename(from, to).or_else(|error| store.rename(aside, to).and(Err(error)))
}

/// The names that lead from the root to `path`, on a store without links.
fn names_in(path: &Path) -> io::Result<Vec<&OsStr>> {
    let mut names = Vec::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => names.push(name),
            Component::ParentDir if names.pop().is_none() => {
                return Err(io::Error::other("its .. leads above the root"));
            }
            _ => {}
        }
    }
    Ok(names)
}

/// A file that is open for reading.
pub trait OpenFile: Send + Sync {
    /// Its size when it was opened.
    fn length(&self) -> u64;

    /// Fills `out` from `offset` on.
    fn read_at(&self, out: &mut [u8], offset: u64) -> io::Result<()>;

    /// The bytes of `range`, which lies within it. A remote store fetches them ahead of the reader.
    fn stream(self: Arc<Self>, range: Range<u64>) -> Box<dyn Read + Send>;

    /// The file itself, if it is on the disk.
    fn on_disk(&self) -> Option<&std::fs::File> {
        None
    }
}

/// Files that are written in one process, and made visible by another.
pub trait Uploads: Sync {
    /// Begins a file. Dropping it abandons it.
    fn begin(&self, path: &Path) -> io::Result<Box<dyn Upload>>;

    /// Makes a file visible, in the place of any other.
    fn complete(&self, path: &Path, ticket: &Ticket) -> io::Result<()>;

    /// Abandons all that were begun inside `directory` and are not complete, whoever began them,
    /// but for the paths that are spared.
    fn abort_all(&self, directory: &Path, is_spared: &dyn Fn(&Path) -> bool) -> io::Result<()>;
}

/// One of those files.
pub trait Upload: Write + Send {
    /// Sends the last bytes.
    fn finish(self: Box<Self>) -> io::Result<Ticket>;
}

/// What it takes to complete an upload.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ticket {
    /// Absent if the file is empty.
    id: Option<String>,
    parts: Vec<String>,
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
    /// What tells its bytes from those that it has had before.
    pub version: Version,
    /// Whether the name is a link, and the rest describes what that leads to.
    pub is_linked: bool,
    /// The size of its blocks, unless it is on the disk.
    pub block_size: Option<u64>,
    /// How many copies of it the store keeps.
    pub replication: u32,
    /// The owner and the group, on a store whose listings have them.
    ownership: [&'static str; 2],
}

impl Status {
    /// Whether it has entries.
    pub fn is_directory(&self) -> bool {
        self.kind == EntryKind::Directory
    }
}

/// Marks that change when a file does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// Its time of writing, or on S3 its tag.
    pub written: u64,
    /// On the disk, a mark that no tool can set back, but that a new name or mode changes too.
    pub touched: u64,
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
    /// The same, but only when the new file is closed, which spares a look in a new directory.
    Unlikely,
    /// It cannot, and nobody looks for the new one yet, so that needs no draft.
    Impossible,
    /// The new file takes its place.
    Replace,
    /// It is added to.
    Append,
}

impl Existing {
    /// Whether a store asks what is there before it begins the file.
    fn is_looked_for(self) -> bool {
        !matches!(self, Self::Unlikely | Self::Impossible)
    }
}

/// A file that is being written. Dropping it abandons it.
pub trait NewFile: Write + Send {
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

/// What `path` is on `store`, if anything. Being denied a look is an error.
fn status_if_any(store: &dyn Store, path: &Path) -> io::Result<Option<Status>> {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    match store.status(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidFilename) => {
            Ok(None)
        }
        status => status.map(Some),
    }
}
