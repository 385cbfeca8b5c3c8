//! From the names that a user gave to the files that a job reads.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::Read;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::codec::Codec;
use crate::progress::Metered;
use crate::store::{EntryKind, OpenFile, Place, Status, Version};
use crate::{Location, at_once, glob};

/// A file to read, as it was when the job was planned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputFile {
    /// Where it is.
    pub location: Location,
    /// Its size as stored, in bytes.
    pub length: u64,
    /// What tells its bytes from others of that size.
    pub version: Version,
    /// How it is compressed.
    pub codec: Codec,
    /// The size of its blocks, unless it is on the disk.
    pub block_size: Option<u64>,
}

impl InputFile {
    /// The file at `location`, as it is now.
    pub fn at(location: Location) -> Result<Self> {
        let status = location.act("read input", |store, path| store.status(path))?;
        Self::new(location, status)
    }

    fn new(location: Location, Status { length, version, block_size, .. }: Status) -> Result<Self> {
        let codec = Codec::of(&location).with_context(|| format!("input {location}"))?;
        Ok(Self { location, length, version, codec, block_size })
    }

    pub(crate) fn open(&self) -> Result<Arc<dyn OpenFile>> {
        let file = self.location.act("read input", |store, path| store.open_file(path))?;
        ensure!(file.length() == self.length, self.upset("changed"));
        Ok(file)
    }

    /// Fails unless it was planned with this `status`.
    fn ensure_same(&self, status: Option<Status>) -> Result<()> {
        let now = status.with_context(|| self.upset("vanished"))?;
        let is_same = (now.length, now.version.written) == (self.length, self.version.written);
        ensure!(is_same, self.upset("changed"));
        Ok(())
    }

    fn upset(&self, how: &str) -> String {
        format!(
            "input {} has {how} since the job started; give the job files that nothing else \
             writes or moves, or a copy",
            self.location
        )
    }

    /// Its bytes from `start` on.
    pub(crate) fn read_from(&self, start: u64) -> Result<Box<dyn Read + Send>> {
        Ok(Box::new(Metered(self.open()?.stream(start.min(self.length)..self.length))))
    }

    /// The start of the message about an error in reading it.
    pub(crate) fn unreadable(&self) -> String {
        format!("cannot read input {}", self.location)
    }
}

/// Fails unless all `files` are as they were listed.
pub fn ensure_unchanged(files: &[InputFile]) -> Result<()> {
    /// For more neighbours than this on a remote store, a listing is cheaper than a request each.
    const MOST_ASKED_SINGLY: usize = 100;
    let mut singles = Vec::new();
    for neighbours in files.chunk_by(|a, b| a.location.parent() == b.location.parent()) {
        let is_listed = |own: &Location| own.is_remote() && neighbours.len() > MOST_ASKED_SINGLY;
        let Some(directory) = neighbours[0].location.directory().filter(is_listed) else {
            singles.extend(neighbours);
            continue;
        };
        let entries: HashMap<_, _> = directory.entries()?.into_iter().collect();
        for file in neighbours {
            file.ensure_same(
                file.location.file_name().and_then(|name| entries.get(name)).copied(),
            )?;
        }
    }
    let Some(first) = singles.first() else { return Ok(()) };
    at_once::try_map(&first.location, &singles, |file| file.ensure_same(file.location.status()?))
        .map(drop)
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
#[derive(Debug, thiserror::Error)]
#[error("{0} is a directory inside an input directory")]
pub struct UnexpectedSubdirectory(Location);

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
    pub fn add(&mut self, pattern: &Place) -> Result<()> {
        let matches = resolve(pattern).with_context(|| format!("input {pattern}"))?;
        let entries = matches.into_iter().map(|(place, status)| self.entry(place, status, true));
        let entries = entries.filter_map(Result::transpose).collect::<Result<_>>()?;
        self.files.extend(self.open_all(entries)?);
        Ok(())
    }

    /// Adds the files inside `directory`.
    pub fn add_directory(&mut self, directory: &Place) -> Result<()> {
        self.files.extend(self.open_all(vec![Entry::Directory(directory.clone())])?);
        Ok(())
    }

    /// The files so far. One that was named twice is there twice.
    pub fn into_files(self) -> Vec<InputFile> {
        self.files
    }

    /// The files of `entries` in order. All directories of one depth are listed at once.
    fn open_all(&self, mut entries: Vec<Entry>) -> Result<Vec<InputFile>> {
        loop {
            let directories: Vec<_> = entries.iter().filter_map(Entry::directory).collect();
            let Some(first) = directories.first() else { break };
            let listed =
                at_once::try_map(first.store().latency(), &directories, |own| self.open(own))?;
            let (mut listed, outer) = (listed.into_iter(), std::mem::take(&mut entries));
            for entry in outer {
                match entry {
                    Entry::Directory(_) => entries.extend(listed.next().into_iter().flatten()),
                    files => entries.push(files),
                }
            }
        }
        Ok(entries.into_iter().flat_map(Entry::into_files).collect())
    }

    fn open(&self, directory: &Place) -> Result<Vec<Entry>> {
        let listed = directory.list().with_context(|| format!("cannot list input {directory}"))?;
        let (location, mut entries) = (directory.locate()?, Vec::new());
        for (place, status) in listed {
            let Some(name) = place.name().filter(|name| !is_hidden(name)) else { continue };
            if status.kind != EntryKind::File {
                entries.extend(self.entry(place, status, false)?);
                continue;
            }
            let file = regular_file(location.child(name), status)?;
            match entries.last_mut() {
                Some(Entry::Files(files)) => files.push(file),
                _ => entries.push(Entry::Files(vec![file])),
            }
        }
        Ok(entries)
    }

    fn entry(&self, place: Place, status: Status, is_match: bool) -> Result<Option<Entry>> {
        let location = place.locate().with_context(|| format!("input {place}"))?;
        let is_opened = is_match || self.subdirectories == Subdirectories::Descend;
        Ok(Some(match status.kind {
            EntryKind::File | EntryKind::Special => {
                Entry::Files(vec![regular_file(location, status)?])
            }
            EntryKind::DeadLink => {
                bail!("input {location} is a broken link to {}", location.read_link()?.display())
            }
            _ if !is_match && is_opened && status.is_linked && location.leads_in_a_circle() => {
                bail!("input {location} is a link to a directory that holds it; remove the link")
            }
            _ if is_opened => Entry::Directory(place),
            _ if self.subdirectories == Subdirectories::Refuse
                && Some(&location) != self.output =>
            {
                bail!(UnexpectedSubdirectory(location))
            }
            EntryKind::Directory => return Ok(None),
        }))
    }
}

/// A part of a listing.
enum Entry {
    Files(Vec<InputFile>),
    /// It is still to be listed.
    Directory(Place),
}

impl Entry {
    fn directory(&self) -> Option<&Place> {
        if let Self::Directory(place) = self { Some(place) } else { None }
    }

    fn into_files(self) -> Vec<InputFile> {
        if let Self::Files(files) = self { files } else { Vec::new() }
    }
}

fn regular_file(location: Location, status: Status) -> Result<InputFile> {
    // These names would mean something else in each task.
    let is_own_stream =
        ["/dev/stdin", "/dev/fd", "/proc/self"].iter().any(|own| location.starts_with(own));
    ensure!(
        status.kind == EntryKind::File && !is_own_stream,
        "input {location} is a pipe or a device; save its data to a file first"
    );
    InputFile::new(location, status)
}

/// The visible matches of `pattern`, or else the file that it spells out, as `_a` or `a[1]` may.
fn resolve(pattern: &Place) -> Result<Vec<(Place, Status)>> {
    let visible = glob::matches(pattern).map(|mut places| {
        places.retain(|(place, _)| !place.name().is_some_and(is_hidden));
        places
    });
    match visible {
        Ok(places) if !places.is_empty() => Ok(places),
        _ if let Some(status) = pattern.status()? => Ok(vec![(pattern.clone(), status)]),
        Err(error) => Err(error),
        Ok(_) if glob::is_pattern(&pattern.spelt().to_string_lossy()) => {
            bail!("no file matches this pattern")
        }
        Ok(_) => bail!("no such file or directory"),
    }
}

/// Whether `pattern` names anything at all.
pub fn has_match(pattern: &Place) -> bool {
    resolve(pattern).is_ok()
}

fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes().first(), Some(b'_' | b'.'))
}
