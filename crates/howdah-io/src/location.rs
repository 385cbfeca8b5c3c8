//! Where a file is.

use std::ffi::OsString;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

/// An absolute local path that can be stored in a plan, whatever bytes its name holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Location {
    path: OsString,
    /// If the path lies in a directory that stands in for another file system: how many of its
    /// parts lead there, and that file system's URI. Users know the file by that name.
    stand_in: Option<(usize, String)>,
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
        Ok(Self { path: absolute.into(), stand_in: None })
    }

    /// `path`, which lies in the directory `root` that stands in for the file system `uri`.
    pub(crate) fn standing_in(path: PathBuf, root: &Path, uri: &str) -> Self {
        Self { path: path.into(), stand_in: Some((root.components().count(), uri.to_owned())) }
    }

    /// The location of `name` inside this directory.
    pub fn child(&self, name: impl AsRef<Path>) -> Self {
        Self { path: self.join(name).into(), stand_in: self.stand_in.clone() }
    }

    /// Whether it lies in a directory that stands in for another file system.
    pub fn is_in_stand_in(&self) -> bool {
        self.stand_in.is_some()
    }

    /// The same on the disk, even if it lies in a stand-in.
    #[must_use]
    pub fn on_disk(&self) -> Self {
        Self { path: self.path.clone(), stand_in: None }
    }

    /// Hadoop's spelling, without escapes: `file:/a/b` with one slash, or `hdfs://host/a/b`.
    pub fn uri(&self) -> OsString {
        let (root_parts, start) =
            self.stand_in.as_ref().map_or((1, "file:"), |(parts, uri)| (*parts, uri));
        let mut uri = OsString::from(start);
        uri.push(Path::new("/").join(self.components().skip(root_parts).collect::<PathBuf>()));
        uri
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
        if self.stand_in.is_some() {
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
