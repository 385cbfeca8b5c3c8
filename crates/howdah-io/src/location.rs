//! Where a file is.

use std::ffi::OsString;
use std::fmt;
use std::ops::Deref;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

/// An absolute local path that can be stored in a plan, whatever bytes its name holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location(OsString);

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
        Ok(Self(absolute.into()))
    }

    /// The location of `name` inside this directory.
    pub fn child(&self, name: impl AsRef<Path>) -> Self {
        Self(self.join(name).into())
    }

    /// Hadoop's spelling: `file:/a/b`, with one slash and no escapes.
    pub fn uri(&self) -> OsString {
        let mut uri = OsString::from("file:");
        uri.push(&self.0);
        uri
    }
}

impl Deref for Location {
    type Target = Path;

    fn deref(&self) -> &Path {
        Path::new(&self.0)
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
        let relative = std::env::current_dir().ok().and_then(|here| self.strip_prefix(here).ok());
        relative
            .filter(|path| !path.as_os_str().is_empty())
            .unwrap_or(self)
            .display()
            .fmt(formatter)
    }
}

/// The local path that `name` stands for: a `file:` URI, or a plain path on `default_store`.
pub fn local_path<'a>(name: &'a str, default_store: &str) -> Result<&'a str> {
    match split_uri(name) {
        Some((scheme, path)) if scheme.eq_ignore_ascii_case("file") => {
            let Some(with_host) = path.strip_prefix("//") else { return Ok(path) };
            match with_host.strip_prefix("localhost").unwrap_or(with_host) {
                path if path.starts_with('/') => Ok(path),
                _ => bail!("{name} names a host; write file:///absolute/path, or a plain path"),
            }
        }
        Some((scheme, _)) => bail!("{name}: only local files are supported, not {scheme}: paths"),
        None if default_store == "local" || default_store.starts_with("file:") => Ok(name),
        None => bail!(
            "{name} would be on the default file system, {default_store}, but only local files \
             are supported; add `-fs file:///` if you mean the local path"
        ),
    }
}

fn split_uri(name: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = name.split_once(':')?;
    let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric());
    (is_scheme && rest.starts_with('/')).then_some((scheme, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_uris_and_plain_paths_are_local() {
        for name in ["file:/a/b", "file:///a/b", "FILE://localhost/a/b", "/a/b"] {
            assert_eq!(local_path(name, "file:///").unwrap(), "/a/b");
        }
        assert_eq!(local_path("log-12:30", "local").unwrap(), "log-12:30");
        assert_eq!(local_path("file:///a", "hdfs://h1").unwrap(), "/a");
    }

    #[test]
    fn a_remote_name_never_falls_back_to_the_local_disk() {
        assert!(local_path("hdfs://h1:9000/a", "file:///").is_err());
        assert!(local_path("/a", "hdfs://h1:9000").is_err());
        assert!(local_path("file://data/a", "file:///").is_err());
    }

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
