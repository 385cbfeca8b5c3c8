//! From the names that a user gave to the files that a job reads.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::codec::Codec;
use crate::{Location, glob};

/// A file to read, as it was when the job was planned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputFile {
    /// Where it is.
    pub location: Location,
    /// Its size as stored, in bytes.
    pub length: u64,
    /// How it is compressed.
    pub codec: Codec,
}

/// What to do about a directory inside an input directory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subdirectories {
    /// Fail with [`UnexpectedSubdirectory`].
    Refuse,
    /// Leave it out.
    Skip,
    /// Read its files too.
    Descend,
}

/// The error of [`Subdirectories::Refuse`], so that a front end can name its own setting.
#[derive(Debug)]
pub struct UnexpectedSubdirectory(Location);

impl std::fmt::Display for UnexpectedSubdirectory {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} is a directory inside an input directory", self.0)
    }
}

impl std::error::Error for UnexpectedSubdirectory {}

/// Gathers input files in input order: by pattern, then by name.
pub struct Listing<'a> {
    subdirectories: Subdirectories,
    /// The job's own output, which is not a subdirectory to complain of.
    output: Option<&'a Location>,
    files: Vec<InputFile>,
}

impl<'a> Listing<'a> {
    /// Starts an empty listing for a job that writes to `output`.
    pub fn new(subdirectories: Subdirectories, output: Option<&'a Location>) -> Self {
        Self { subdirectories, output, files: Vec::new() }
    }

    /// Adds the files that `pattern` matches, and those inside the directories that it matches.
    pub fn add(&mut self, pattern: &str) -> Result<()> {
        for path in resolve(pattern).with_context(|| format!("input {pattern}"))? {
            self.add_path(Location::new(path)?, true)?;
        }
        Ok(())
    }

    /// The files so far. One that was named twice is there twice.
    pub fn into_files(self) -> Vec<InputFile> {
        self.files
    }

    fn add_path(&mut self, location: Location, is_match: bool) -> Result<()> {
        let metadata = location.metadata().with_context(|| match location.read_link() {
            Ok(target) => format!("input {location} is a broken link to {}", target.display()),
            Err(_) => format!("input {location}"),
        })?;
        // These names would mean something else in each task.
        let is_own_stream =
            ["/dev/stdin", "/dev/fd", "/proc/self"].iter().any(|own| location.starts_with(own));
        if metadata.is_file() && !is_own_stream {
            let codec = Codec::of(&location).with_context(|| format!("input {location}"))?;
            self.files.push(InputFile { location, length: metadata.len(), codec });
        } else if !metadata.is_dir() {
            bail!("input {location} is a pipe or a device; save its data to a file first");
        } else if is_match || self.subdirectories == Subdirectories::Descend {
            self.add_directory(&location)?;
        } else if self.subdirectories == Subdirectories::Refuse && Some(&location) != self.output {
            bail!(UnexpectedSubdirectory(location));
        }
        Ok(())
    }

    /// Adds the files inside `directory`.
    pub fn add_directory(&mut self, directory: &Location) -> Result<()> {
        let entries = fs_err::read_dir(&**directory)?.map(|entry| Ok(entry?.file_name()));
        let mut names = entries.collect::<Result<Vec<_>>>()?;
        names.retain(|name| !is_hidden(name));
        names.sort();
        names.iter().try_for_each(|name| self.add_path(directory.child(name), false))
    }
}

/// The visible matches of `pattern`, or else the file that it spells out, as `_a` or `a[1]` may.
fn resolve(pattern: &str) -> Result<Vec<PathBuf>> {
    ensure!(!pattern.is_empty(), "the path is empty");
    let visible = glob::matches(pattern).map(|mut paths| {
        paths.retain(|path| !path.file_name().is_some_and(is_hidden));
        paths
    });
    match visible {
        Ok(paths) if !paths.is_empty() => Ok(paths),
        _ if glob::exists(Path::new(pattern))? => Ok(vec![pattern.into()]),
        Err(error) => Err(error),
        Ok(_) if glob::is_pattern(pattern) => bail!("no file matches this pattern"),
        Ok(_) => bail!("no such file or directory"),
    }
}

/// Whether `pattern` names anything at all.
pub fn has_match(pattern: &str) -> bool {
    resolve(pattern).is_ok()
}

fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes().first(), Some(b'_' | b'.'))
}
