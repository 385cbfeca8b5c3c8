//! The file that says which directories are a driver's.
//!
//! It has a line for each change, of which the last whole one counts: a [`Card`] as JSON, a tab,
//! and the XXH3 of that JSON in decimal. The driver holds a lock on it for as long as it lives.

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use howdah_io::Location;
use howdah_io::store::registry::{self, Settings};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Invocation;
use super::claim::Claim;
use crate::fingerprint::{Stamp, stamp};
use crate::plan;
use crate::work_dir::OWNER_ONLY;

pub(super) const VERSION: u32 = 1;

/// A driver that has just been killed, or a sweep, lets go of a card within this time.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Serialize, Deserialize)]
pub(super) struct Card {
    pub(super) version: u32,
    /// That of the driver's first job.
    pub(super) id: String,
    pub(super) invocation: Invocation,
    /// Its work directories.
    pub(super) local: Location,
    pub(super) shared: Option<Location>,
    /// Each hidden directory beside an output, and its place in the shared one while it waits.
    pub(super) drafts: Vec<(Location, Location)>,
    pub(super) claims: Vec<Claim>,
    /// What its jobs were to write, and what they have written.
    pub(super) outputs: Vec<Location>,
    pub(super) published: Vec<(Location, Stamp)>,
    /// How to reach the remote stores of all those, but for the secrets.
    pub(super) stores: Vec<(String, Settings)>,
    /// What has failed the job, if a task has.
    pub(super) culprit: Option<Culprit>,
    /// The bytes that are kept, once the driver has ended and the rest has been cleared away.
    pub(super) kept: Option<u64>,
}

/// The attempt that has failed a job.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Culprit {
    /// Which of the driver's jobs that was, from 1.
    pub(crate) job: usize,
    pub(crate) stage: usize,
    /// Those that it had begun.
    pub(crate) units: Range<usize>,
    pub(crate) has_timed_out: bool,
}

impl Card {
    /// The last whole one in the file `path`.
    pub(super) fn read(path: &Path) -> Option<Self> {
        serde_json::from_str(&last_whole_line(path)?)
            .ok()
            .filter(|card: &Self| card.version == VERSION)
    }

    /// Sets up those of its stores that this process does not know.
    pub(super) fn connect(&self) -> Result<()> {
        let mut unknown = self.stores.iter().filter(|(uri, _)| !registry::knows(uri));
        unknown.try_for_each(|(uri, own)| {
            registry::connect(uri, own.clone()).map(drop).context(uri.clone())
        })
    }

    /// The work directory that all tasks can reach.
    pub(super) fn shared(&self) -> &Location {
        self.shared.as_ref().unwrap_or(&self.local)
    }

    /// The outputs that it has written, and that nobody has changed since.
    pub(super) fn own_outputs(&self) -> Vec<Location> {
        let intact = self
            .published
            .iter()
            .filter(|(output, own)| stamp(output).is_ok_and(|now| now == *own));
        intact.map(|(output, _)| output.clone()).collect()
    }

    /// All directories that are its own.
    pub(super) fn places(&self) -> impl Iterator<Item = &Location> {
        self.drafts.iter().map(|(draft, _)| draft).chain(&self.shared).chain([&self.local])
    }
}

/// A card, and the lock on its file.
pub(super) struct CardFile {
    pub(super) card: Card,
    pub(super) path: PathBuf,
    file: File,
}

impl CardFile {
    /// Makes the empty file `path`.
    pub(super) fn create(path: &Path) -> Result<File> {
        let create = || {
            DirBuilder::new()
                .recursive(true)
                .mode(OWNER_ONLY)
                .create(path.parent().unwrap_or(path))?;
            let file = File::options().append(true).create_new(true).mode(0o600).open(path)?;
            // Some file systems have no locks. Nothing is swept there.
            let _ = file.lock();
            std::io::Result::Ok(file)
        };
        create().with_context(|| format!("cannot create {}", path.display()))
    }

    pub(super) fn new(card: Card, path: PathBuf, file: File) -> Self {
        Self { card, path, file }
    }

    /// The card at `path`, unless somebody has it.
    pub(super) fn take(path: &Path) -> Option<Self> {
        let file = File::options().append(true).open(path).ok()?;
        file.try_lock().ok().filter(|()| file.metadata().is_ok_and(|own| own.nlink() > 0))?;
        Some(Self::new(Card::read(path)?, path.to_owned(), file))
    }

    /// The card `id` in the directory `cards`.
    pub(super) fn wait_for(cards: &Path, id: &str) -> Result<Self> {
        let (path, start) = (cards.join(id), Instant::now());
        loop {
            ensure!(
                plan::is_id(id) && Card::read(&path).is_some(),
                "nothing is kept of a job {id}; it has succeeded, was cleaned, was followed by \
                 another with the same output, or failed over three days ago"
            );
            if let Some(own) = Self::take(&path) {
                return Ok(own);
            }
            ensure!(start.elapsed() < PATIENCE, "{id} is still running");
            std::thread::sleep(PATIENCE / 100);
        }
    }

    /// Whether `howdah resume` can find it.
    pub(super) fn is_resumable(&self) -> bool {
        !self.path.starts_with(&self.card.local)
    }

    /// Writes the card as it is now. The job matters more than that, so errors are ignored.
    pub(super) fn save(&mut self) {
        if let Ok(json) = serde_json::to_string(&self.card) {
            // The line before may have been cut.
            let _ =
                self.file.write_all(format!("\n{json}\t{}", xxh3_64(json.as_bytes())).as_bytes());
        }
    }

    /// The same, but it does not look any younger for that.
    pub(super) fn amend(&mut self) {
        let written = self.file.metadata().and_then(|own| own.modified());
        self.save();
        let _ = written.and_then(|time| self.file.set_modified(time));
    }
}

/// The JSON of a card of any version.
pub(super) fn last_whole_line(path: &Path) -> Option<String> {
    let checked = |line: &[u8]| {
        let (json, sum) = str::from_utf8(line).ok()?.rsplit_once('\t')?;
        (sum.parse() == Ok(xxh3_64(json.as_bytes()))).then(|| json.to_owned())
    };
    std::fs::read(path).ok()?.rsplit(|&byte| byte == b'\n').find_map(checked)
}

/// The cards in the directory `cards` with their times of writing, the latest first.
pub(super) fn all_in(cards: &Path) -> Vec<(PathBuf, SystemTime)> {
    let entries = std::fs::read_dir(cards).into_iter().flatten().flatten();
    let entries = entries.filter(|own| own.file_name().to_str().is_some_and(plan::is_id));
    let dated = entries.filter_map(|own| Some((own.path(), own.metadata().ok()?.modified().ok()?)));
    let mut all: Vec<_> = dated.collect();
    all.sort_by(|a, b| (b.1, &b.0).cmp(&(a.1, &a.0)));
    all
}
