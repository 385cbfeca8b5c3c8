//! A path on a store, as the user spelt it.

use std::ffi::OsStr;
use std::fmt;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::{DRAFT_PREFIX, LocalStore, Status, Store};
use crate::Location;

/// A path on a store. It is shown as it was given: relative, absolute, or as a URI.
#[derive(Clone)]
pub struct Place {
    store: Arc<dyn Store>,
    /// The scheme and host before the path, if any were given.
    prefix: Arc<str>,
    /// Where a relative path starts.
    base: Arc<Path>,
    spelt: PathBuf,
}

impl Place {
    /// `path` on `store`, starting at `base` if it is relative. It is shown behind `prefix`.
    pub fn new(store: Arc<dyn Store>, prefix: &str, base: &Path, path: impl AsRef<Path>) -> Self {
        Self { store, prefix: prefix.into(), base: base.into(), spelt: PathBuf::new() }
            .with_path(path)
    }

    /// `path` on this machine's own disk.
    pub fn local(path: impl AsRef<Path>) -> Self {
        Self::new(Arc::new(LocalStore::disk()), "", Path::new("."), path)
    }

    /// Another path on the same store.
    #[must_use]
    pub(crate) fn with_path(&self, path: impl AsRef<Path>) -> Self {
        self.extended(PathBuf::new(), path.as_ref())
    }

    /// The place of `name` inside this directory.
    #[must_use]
    pub fn child(&self, name: impl AsRef<Path>) -> Self {
        self.extended(self.spelt.clone(), name.as_ref())
    }

    fn extended(&self, mut spelt: PathBuf, more: &Path) -> Self {
        spelt.extend(more.components().filter(|part| *part != Component::CurDir));
        let (store, prefix, base) = (self.store.clone(), self.prefix.clone(), self.base.clone());
        Self { store, prefix, base, spelt }
    }

    /// The directory that it is in. That of a root is the root.
    #[must_use]
    pub fn parent(&self) -> Self {
        self.with_path(self.spelt.parent().unwrap_or(&self.spelt))
    }

    /// Its store.
    pub fn store(&self) -> &dyn Store {
        &*self.store
    }

    /// The path as it was spelt.
    pub fn spelt(&self) -> &Path {
        &self.spelt
    }

    /// The path to give to the store.
    pub fn path(&self) -> PathBuf {
        self.base.join(&self.spelt)
    }

    /// The last part of the path, unless that is a root, `.` or `..`.
    pub fn name(&self) -> Option<&OsStr> {
        self.spelt.file_name()
    }

    /// What it is, if anything. Being denied a look is an error.
    pub fn status(&self) -> io::Result<Option<Status>> {
        super::status_if_any(&*self.store, &self.path())
    }

    /// The entries of this directory by name, but for drafts and Hadoop's checksums of local files.
    pub fn list(&self) -> io::Result<Vec<(Self, Status)>> {
        let entries = self.store.list(&self.path())?;
        let is_listed =
            |name: &str| entries.binary_search_by(|own| (*own.0).cmp(name.as_ref())).is_ok();
        let is_hidden = |name: &str| {
            let checked = name.strip_circumfix('.', ".crc");
            name.starts_with(DRAFT_PREFIX)
                || checked.is_some_and(is_listed) && self.store.uri().starts_with("file:")
        };
        let shown = entries.iter().filter(|(name, _)| !name.to_str().is_some_and(is_hidden));
        Ok(shown.map(|(name, status)| (self.child(name), *status)).collect())
    }

    /// Where a task finds it.
    pub fn locate(&self) -> anyhow::Result<Location> {
        self.store.locate(&self.path())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = if self.spelt.as_os_str().is_empty() { Path::new(".") } else { &self.spelt };
        write!(formatter, "{}{}", self.prefix, path.display())
    }
}
