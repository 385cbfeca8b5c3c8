//! This machine's disk, or one directory of it that stands in for another file system.

use std::ffi::OsString;
use std::fs::{self, File, FileTimes, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Access, XattrFlags};
use rustix::io::Errno;
use tempfile::TempPath;

use super::{
    Attribute, DRAFT_PREFIX, EntryKind, Existing, NewFile, OpenFile, Status, Store, Version,
    accounts, names_in, replace_in_two_steps,
};
use crate::Location;
use crate::at_once::{self, Latency};

/// A cluster's users and groups are not this machine's, so a stand-in only notes their names.
const OWNER_NOTE: &str = "user.howdah.owner";
const GROUP_NOTE: &str = "user.howdah.group";

/// The disk, or a directory of it from which no path leads out.
pub struct LocalStore {
    uri: String,
    /// Inside it `..` cannot pass the top, and no link is followed.
    root: Option<PathBuf>,
}

impl LocalStore {
    /// The whole disk.
    pub fn disk() -> Self {
        Self { uri: "file://".to_owned(), root: None }
    }

    /// The existing directory `root`, in the place of the file system `uri`.
    pub fn standing_in(root: &Path, uri: &str) -> io::Result<Self> {
        Ok(Self { uri: uri.to_owned(), root: Some(fs_err::canonicalize(root)?) })
    }

    /// The path on the disk, for a call that does not follow a link at its end.
    fn entry(&self, path: &Path) -> io::Result<PathBuf> {
        let Some(root) = &self.root else { return Ok(path.to_owned()) };
        names_in(path)?
            .into_iter()
            .try_fold(root.clone(), |parent, name| Ok(self.unlinked(parent)?.join(name)))
    }

    /// The same for a call that would.
    fn target(&self, path: &Path) -> io::Result<PathBuf> {
        self.unlinked(self.entry(path)?)
    }

    fn unlinked(&self, real: PathBuf) -> io::Result<PathBuf> {
        if self.root.is_some() && real.is_symlink() {
            return Err(io::Error::other(format!(
                "{} is a link, and none is followed in the directory that stands in for HDFS",
                real.display()
            )));
        }
        Ok(real)
    }

    fn describe(&self, real: impl FnOnce() -> PathBuf, own: Metadata) -> io::Result<Status> {
        let is_linked = own.is_symlink() && self.root.is_none();
        let metadata = if is_linked { fs::metadata(real()).unwrap_or(own) } else { own };
        let kind = match metadata.file_type() {
            kind if kind.is_file() => EntryKind::File,
            kind if kind.is_dir() => EntryKind::Directory,
            kind if kind.is_symlink() => EntryKind::DeadLink,
            _ => EntryKind::Special,
        };
        let has_length = kind != EntryKind::Directory || self.root.is_none();
        let nanoseconds = |seconds: i64, part| {
            seconds.wrapping_mul(1_000_000_000).wrapping_add(part).cast_unsigned()
        };
        let version = Version {
            written: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            touched: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        };
        Ok(Status {
            version,
            kind,
            length: if has_length { metadata.len() } else { 0 },
            mode: metadata.mode() & 0o1777,
            modified: metadata.modified()?,
            accessed: metadata.accessed()?,
            is_linked,
            block_size: None,
            replication: 1,
            ownership: [""; 2],
        })
    }
}

impl Store for LocalStore {
    fn uri(&self) -> &str {
        &self.uri
    }

    fn latency(&self) -> Latency {
        Latency::Low
    }

    fn status(&self, path: &Path) -> io::Result<Status> {
        let real = self.entry(path)?;
        fs::symlink_metadata(&real).and_then(|own| self.describe(|| real, own))
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Status)>> {
        let found = fs::read_dir(self.target(path)?)?.collect::<io::Result<Vec<_>>>()?;
        let look = |entry: &fs::DirEntry| match entry.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            own => io::Result::Ok(Some((entry.file_name(), self.describe(|| entry.path(), own?)?))),
        };
        let entries = at_once::try_map(Latency::Low, &found, look)?;
        let mut entries: Vec<_> = entries.into_iter().flatten().collect();
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    fn ownership(&self, path: &Path, _: &Status) -> io::Result<[String; 2]> {
        let real = self.entry(path)?;
        let metadata = fs::symlink_metadata(&real)?;
        let noted = |note| {
            self.root.as_ref()?;
            let mut name = [0; 256];
            let length = rustix::fs::lgetxattr(&real, note, &mut name).ok()?;
            Some(String::from_utf8_lossy(&name[..length]).into_owned())
        };
        Ok([
            noted(OWNER_NOTE).unwrap_or_else(|| accounts::user_name(metadata.uid())),
            noted(GROUP_NOTE).unwrap_or_else(|| accounts::group_name(metadata.gid())),
        ])
    }

    fn permits(&self, path: &Path, is_write: bool) -> io::Result<bool> {
        let access = if is_write { Access::WRITE_OK } else { Access::READ_OK };
        Ok(rustix::fs::access(self.target(path)?, access).is_ok())
    }

    fn open_file(&self, path: &Path) -> io::Result<Arc<dyn OpenFile>> {
        let file = File::open(self.target(path)?)?;
        let length = file.metadata()?.len();
        Ok(Arc::new(DiskFile(file, length)))
    }

    fn open(&self, path: &Path, start: u64) -> io::Result<Box<dyn Read + Send>> {
        let mut file = File::open(self.target(path)?)?;
        // A pipe can be read, but not sought in.
        if start > 0 {
            file.seek(SeekFrom::Start(start))?;
        }
        Ok(Box::new(file))
    }

    fn create(&self, path: &Path, existing: Existing) -> io::Result<Box<dyn NewFile>> {
        let mut real = self.target(path)?;
        if existing == Existing::Replace && real.is_symlink() && real.is_file() {
            real = fs::canonicalize(real)?;
        }
        let old = existing.is_looked_for().then(|| fs::symlink_metadata(&real).ok()).flatten();
        // A rename would put a file in the place of a device or a pipe.
        let is_special = old.as_ref().is_some_and(|old| !old.is_file());
        let (file, draft) = match existing {
            Existing::Refuse if old.is_some() => return Err(Errno::EXIST.into()),
            Existing::Impossible => (File::create_new(&real)?, None),
            Existing::Append => (File::options().append(true).create(true).open(&real)?, None),
            Existing::Replace if is_special => (File::create(&real)?, None),
            _ => {
                let create = |draft: &Path| File::create_new(draft);
                let directory = real.parent().unwrap_or(&real);
                let (file, draft) = tempfile::Builder::new()
                    .prefix(DRAFT_PREFIX)
                    .make_in(directory, create)?
                    .into_parts();
                // A private file stays private.
                old.map(|old| file.set_permissions(old.permissions())).transpose()?;
                (file, Some(draft))
            }
        };
        Ok(Box::new(LocalFile { file, draft, real, existing }))
    }

    fn create_directories(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(self.target(path)?)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        howdah_os::rename_new(&self.entry(from)?, &self.entry(to)?)
    }

    fn replace(&self, from: &Path, to: &Path, aside: &Path) -> io::Result<()> {
        let is_done = howdah_os::exchange(&self.entry(from)?, &self.entry(to)?)?;
        if is_done { Ok(()) } else { replace_in_two_steps(self, from, to, aside) }
    }

    fn sync(&self, directory: &Path) -> io::Result<()> {
        File::open(self.target(directory)?)?.sync_all()
    }

    fn remove(&self, path: &Path, recursive: bool) -> io::Result<()> {
        let real = self.entry(path)?;
        if !fs::symlink_metadata(&real)?.is_dir() {
            return fs::remove_file(real);
        }
        let real = fs::canonicalize(real)?;
        if real == self.root.as_deref().unwrap_or(Path::new("/")) {
            return Err(io::Error::other("the root cannot be removed"));
        }
        if recursive { fs::remove_dir_all(real) } else { fs::remove_dir(real) }
    }

    fn set(&self, path: &Path, attribute: Attribute<'_>) -> io::Result<()> {
        let real = self.target(path)?;
        let note = |note, name: &str| {
            Ok(rustix::fs::lsetxattr(&real, note, name.as_bytes(), XattrFlags::empty())?)
        };
        match attribute {
            Attribute::Mode(mode) => fs::set_permissions(real, Permissions::from_mode(mode)),
            Attribute::Owner(name) if self.root.is_some() => note(OWNER_NOTE, name),
            Attribute::Group(name) if self.root.is_some() => note(GROUP_NOTE, name),
            Attribute::Owner(name) => {
                std::os::unix::fs::chown(real, Some(accounts::user_id(name)?), None)
            }
            Attribute::Group(name) => {
                std::os::unix::fs::chown(real, None, Some(accounts::group_id(name)?))
            }
            Attribute::Replication(_) => Ok(()),
            Attribute::Times(modified, accessed) => File::open(real)?
                .set_times(FileTimes::new().set_modified(modified).set_accessed(accessed)),
        }
    }

    fn locate(&self, path: &Path) -> anyhow::Result<Location> {
        match &self.root {
            Some(root) => Ok(Location::standing_in(self.target(path)?, root, &self.uri)),
            None => Location::new(path),
        }
    }
}

/// A file of the disk, and its size when it was opened.
struct DiskFile(File, u64);

impl OpenFile for DiskFile {
    fn length(&self) -> u64 {
        self.1
    }

    fn read_at(&self, out: &mut [u8], offset: u64) -> io::Result<()> {
        self.0.read_exact_at(out, offset)
    }

    fn stream(self: Arc<Self>, range: Range<u64>) -> Box<dyn Read + Send> {
        Box::new(DiskRange(self, range))
    }

    fn on_disk(&self) -> Option<&File> {
        Some(&self.0)
    }
}

struct DiskRange(Arc<DiskFile>, Range<u64>);

impl Read for DiskRange {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let Self(file, unread) = self;
        let most = (unread.end - unread.start).min(out.len() as u64) as usize;
        if most == 0 {
            return Ok(0);
        }
        let count = file.0.read_at(&mut out[..most], unread.start)?;
        if count == 0 {
            return Err(io::Error::other("it has shrunk while being read"));
        }
        unread.start += count as u64;
        Ok(count)
    }
}

struct LocalFile {
    file: File,
    /// Its hidden name until it is closed, unless it is written in place.
    draft: Option<TempPath>,
    real: PathBuf,
    existing: Existing,
}

impl Write for LocalFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl NewFile for LocalFile {
    fn close(self: Box<Self>, is_durable: bool) -> io::Result<()> {
        if is_durable {
            self.file.sync_all()?;
        }
        match self.draft {
            Some(draft) if self.existing == Existing::Replace => draft.persist(&self.real)?,
            Some(draft) => draft.persist_noclobber(&self.real)?,
            None => {}
        }
        match self.real.parent().filter(|_| is_durable) {
            Some(directory) => File::open(directory)?.sync_all(),
            None => Ok(()),
        }
    }
}
