//! Where a file is.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::io::{self, Read};
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Existing, LocalStore, NewFile, Place, Status, Store, registry};
use crate::at_once::Latency;

/// A file on any store, in a form that a plan can hold, whatever bytes its name has.
///
/// It dereferences to its absolute path on the disk, or else to its URI. So a remote one can be
/// compared and taken apart as a path can, and is never mistaken for a local file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Location {
    #[serde(with = "whole_bytes")]
    path: OsString,
    root: Root,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Root {
    Disk,
    /// A directory that stands in for another file system: how many parts of the path lead there,
    /// and that file system's URI. Users know the file by that name.
    StandIn(usize, String),
    /// The length of the store's own URI.
    Remote(usize),
}

impl Location {
    /// Anchors `path` at the current directory and removes `.` and `..`. It need not exist.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        let mut absolute = PathBuf::new();
        for part in std::path::absolute(path)?.components() {
            if part == Component::ParentDir {
                // The parent of a link is the parent of its target.
                if absolute.is_symlink() {
                    absolute = fs_err::canonicalize(absolute)?;
                }
                absolute.pop();
            } else {
                absolute.push(part);
            }
        }
        Ok(Self { path: absolute.into(), root: Root::Disk })
    }

    /// `path`, which lies in the directory `root` that stands in for the file system `uri`.
    pub(crate) fn standing_in(path: PathBuf, root: &Path, uri: &str) -> Self {
        Self { path: path.into(), root: Root::StandIn(root.components().count(), uri.to_owned()) }
    }

    /// What `names` lead to on the store `uri`.
    pub(crate) fn remote(uri: &str, names: &[&OsStr]) -> Self {
        let mut path = PathBuf::from(format!("{uri}/"));
        path.extend(names);
        Self { path: path.into(), root: Root::Remote(uri.len()) }
    }

    /// The location of `name` inside this directory.
    #[must_use]
    pub fn child(&self, name: impl AsRef<Path>) -> Self {
        let mut path =
            PathBuf::with_capacity(self.path.len() + 1 + name.as_ref().as_os_str().len());
        path.push(&self.path);
        path.extend(name.as_ref());
        Self { path: path.into(), root: self.root.clone() }
    }

    /// The directory that it is in, unless it is a root.
    pub fn directory(&self) -> Option<Self> {
        let parent = self.in_store().parent()?.as_os_str();
        let path = [&self.path.as_bytes()[..self.store_uri().len()], parent.as_bytes()].concat();
        Some(Self { path: OsStr::from_bytes(&path).into(), root: self.root.clone() })
    }

    /// The nearest directory above it that exists.
    pub fn existing_ancestor(&self) -> Result<Self> {
        let mut ancestor = self.directory().with_context(|| format!("{self} is a root"))?;
        while ancestor.status()?.is_none()
            && let Some(above) = ancestor.directory()
        {
            ancestor = above;
        }
        Ok(ancestor)
    }

    /// Whether only its [store](Self::store) can reach it.
    pub fn is_remote(&self) -> bool {
        matches!(self.root, Root::Remote(_))
    }

    /// Whether it lies in a directory that stands in for another file system.
    pub fn is_in_stand_in(&self) -> bool {
        matches!(self.root, Root::StandIn(..))
    }

    /// The same on the disk, if it lies in a stand-in.
    #[must_use]
    pub fn on_disk(&self) -> Self {
        let root = if self.is_in_stand_in() { Root::Disk } else { self.root.clone() };
        Self { path: self.path.clone(), root }
    }

    /// Hadoop's spelling, without escapes: `file:/a/b` with one slash, or `hdfs://host/a/b`.
    pub fn uri(&self) -> OsString {
        let (root_parts, start) = match &self.root {
            Root::Disk => (1, "file:"),
            Root::StandIn(parts, uri) => (*parts, &**uri),
            Root::Remote(_) => return self.path.clone(),
        };
        let mut uri = OsString::from(start);
        uri.push(Path::new("/").join(self.components().skip(root_parts).collect::<PathBuf>()));
        uri
    }

    /// A path that is the same for all names of this file, as far as can be told.
    ///
    /// Two NameNodes may be one, so they are taken for that.
    pub fn identity(&self) -> PathBuf {
        let store = match self.store_uri().split_once("://") {
            None => return self.canonicalize().unwrap_or_else(|_| self.to_path_buf()),
            Some((scheme, bucket)) if scheme.starts_with("s3") => Path::new("s3").join(bucket),
            Some((scheme, _)) => scheme.into(),
        };
        store.join(self.in_store().strip_prefix("/").unwrap_or(self.in_store()))
    }

    /// Whether it is a link to a directory on the way to it, so that a walk would never end.
    pub fn leads_in_a_circle(&self) -> bool {
        let target = self.identity();
        self.ancestors().skip(1).any(|above| above.canonicalize().is_ok_and(|own| own == target))
    }

    /// The URI of its store if that is remote, and else nothing.
    pub fn store_uri(&self) -> &str {
        let Root::Remote(length) = self.root else { return "" };
        str::from_utf8(&self.path.as_bytes()[..length]).unwrap_or_default()
    }

    /// The store that holds it. That of a stand-in's file is the disk.
    pub fn store(&self) -> io::Result<Arc<dyn Store>> {
        if self.is_remote() {
            registry::find(self.store_uri())
        } else {
            Ok(Arc::new(LocalStore::disk()))
        }
    }

    /// The path to give to that store.
    pub fn in_store(&self) -> &Path {
        OsStr::from_bytes(&self.path.as_bytes()[self.store_uri().len()..]).as_ref()
    }

    /// Both together.
    pub fn place(&self) -> io::Result<Place> {
        Ok(Place::new(self.store()?, self.store_uri(), Path::new("/"), self.in_store()))
    }

    /// Calls `action` with its store and its path there. An error says that we cannot `verb` it.
    pub fn act<T>(
        &self,
        verb: &str,
        action: impl FnOnce(&dyn Store, &Path) -> io::Result<T>,
    ) -> Result<T> {
        let result = self.store().and_then(|store| action(&*store, self.in_store()));
        result.with_context(|| format!("cannot {verb} {self}"))
    }

    /// What it is, if anything.
    pub fn status(&self) -> Result<Option<Status>> {
        self.act("look at", |store, path| super::status_if_any(store, path))
    }

    /// The entries of this directory by name, hidden ones included.
    pub fn entries(&self) -> Result<Vec<(OsString, Status)>> {
        self.act("list", |store, path| store.list(path))
    }

    /// All its bytes.
    pub fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.act("read", |store, path| store.open(path, 0)?.read_to_end(&mut bytes))?;
        Ok(bytes)
    }

    /// Makes it a file of what `fill` writes. It need not outlast a crash.
    pub fn write(
        &self,
        existing: Existing,
        fill: impl FnOnce(&mut dyn NewFile) -> io::Result<()>,
    ) -> Result<()> {
        self.act("write", |store, path| {
            let mut file = store.create(path, existing)?;
            fill(&mut *file)?;
            file.close(false)
        })
    }

    /// Makes it a directory, with those that lead to it.
    pub fn create_directories(&self) -> Result<()> {
        self.act("create", |store, path| store.create_directories(path))
    }

    /// Removes it, and all that is in it.
    pub fn remove(&self) -> Result<()> {
        self.act("remove", |store, path| store.remove(path, true))
    }
}

/// Serde would copy a path byte by byte, and each task reads those of all input files.
mod whole_bytes {
    use std::ffi::OsString;
    use std::os::unix::ffi::OsStringExt;

    use bstr::BString;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(super) fn serialize<S: Serializer>(path: &OsString, out: S) -> Result<S::Ok, S::Error> {
        // Cards are stored as JSON, in serde's own form.
        if out.is_human_readable() {
            path.serialize(out)
        } else {
            out.serialize_bytes(path.as_encoded_bytes())
        }
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<OsString, D::Error> {
        match source.is_human_readable() {
            true => OsString::deserialize(source),
            false => BString::deserialize(source).map(|bytes| OsString::from_vec(bytes.into())),
        }
    }
}

impl From<&Location> for Latency {
    fn from(place: &Location) -> Self {
        // A store that cannot be reached fails at the first request.
        place.store().map_or(Self::High, |store| store.latency())
    }
}

impl PartialEq for Location {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

impl Eq for Location {}

impl Hash for Location {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.path.hash(hasher);
    }
}

impl Deref for Location {
    type Target = Path;

    fn deref(&self) -> &Path {
        Path::new(&self.path)
    }
}

impl AsRef<Path> for Location {
    fn as_ref(&self) -> &Path {
        self
    }
}

/// Shows a path below the current directory as the user would type it.
impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !matches!(self.root, Root::Disk) {
            return self.uri().display().fmt(formatter);
        }
        let relative = std::env::current_dir().ok().and_then(|here| self.strip_prefix(here).ok());
        relative
            .filter(|path| !path.as_os_str().is_empty())
            .unwrap_or(self)
            .display()
            .fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dots_are_removed_as_the_kernel_would() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        std::fs::create_dir_all(root.join("a/b")).unwrap();
        std::os::unix::fs::symlink("a/b", root.join("link")).unwrap();
        assert_eq!(&*Location::new(root.join("./a/b/../c/")).unwrap(), root.join("a/c"));
        assert_eq!(&*Location::new(root.join("link/../c")).unwrap(), root.join("a/c"));
    }
}
