//! A job as plain data. It is all that a task knows, and nothing in it depends on the machine.

use std::time::{SystemTime, UNIX_EPOCH};

use howdah_io::Location;
use howdah_io::listing::InputFile;
use howdah_io::split::Split;
use howdah_io::text::Delimiter;
use serde::{Deserialize, Serialize};

/// What to read, which program `P` to run on it, and where the result goes.
#[derive(Serialize, Deserialize)]
pub struct Plan<P> {
    /// The job's name in Hadoop's form, from [`Plan::new_id`].
    pub id: String,
    /// The user's code and its settings.
    pub program: P,
    /// What each task finds in its directory.
    pub side_files: Vec<SideFile>,
    /// The steps, in order. Each runs to its end before the next begins.
    pub stages: Vec<Stage>,
    /// Where the part files go.
    pub destination: Destination,
}

impl<P> Plan<P> {
    /// A fresh id, in the form `job_<digits>_<four digits>` that Hadoop's clients parse.
    pub fn new_id() -> String {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        format!("job_{}_{:04}", now.as_millis(), std::process::id() % 10_000)
    }

    /// The number of units in `stage`: its splits, or the partitions of the shuffle that it reads.
    pub(crate) fn units(&self, stage: usize) -> usize {
        match &self.stages[stage].source {
            Source::Text(text) => text.splits.len(),
            Source::Shuffle { stage } => match self.stages[*stage].sink {
                Sink::Shuffle { partitions, .. } => partitions as usize,
                Sink::Parts { .. } => 0,
            },
        }
    }

    /// Every file that the job reads.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Location> {
        let files = self.stages.iter().flat_map(|stage| match &stage.source {
            Source::Text(text) => text.files.as_slice(),
            Source::Shuffle { .. } => &[],
        });
        files.map(|file| &file.location).chain(self.side_files.iter().map(|file| &file.source))
    }
}

/// One pass over the data. It maps if it reads splits, and reduces if it reads a shuffle.
#[derive(Serialize, Deserialize)]
pub struct Stage {
    /// Where its records come from.
    pub source: Source,
    /// Where they go.
    pub sink: Sink,
}

/// The input of a stage.
#[derive(Serialize, Deserialize)]
pub enum Source {
    /// Splits of text files.
    Text(TextSource),
    /// The partitions of an earlier stage's shuffle.
    Shuffle {
        /// That stage's index.
        stage: usize,
    },
}

/// Text files, and how they are cut.
#[derive(Serialize, Deserialize)]
pub struct TextSource {
    /// The files, in input order.
    pub files: Vec<InputFile>,
    /// Their splits, in input order.
    pub splits: Vec<Split>,
    /// What ends a record.
    pub delimiter: Delimiter,
}

impl TextSource {
    /// About how many bytes of text `split` holds.
    pub(crate) fn weight(&self, split: &Split) -> u64 {
        split.length * self.files[split.file].codec.usual_expansion()
    }
}

/// The output of a stage.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Sink {
    /// Sorted runs for a later stage.
    Shuffle {
        /// The number of partitions.
        partitions: u32,
        /// Whether the program's combiner runs on them.
        combine: bool,
    },
    /// A part file for each unit.
    Parts {
        /// Whether a unit that writes nothing leaves no file.
        lazy: bool,
    },
}

/// The output directory.
#[derive(Serialize, Deserialize)]
pub struct Destination {
    /// Where it appears.
    pub directory: Location,
    /// Whether it may replace the output of an earlier job.
    pub overwrite: bool,
    /// Whether it gets an empty `_SUCCESS`.
    pub mark_success: bool,
}

/// A file, directory or archive that is shipped to the tasks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SideFile {
    /// The user's own file, which is only ever read.
    pub source: Location,
    /// Its path from the task's directory. It may lead upward, as `../src/m.py` does.
    pub name: String,
    /// Whether it is an archive, to be unpacked into a directory of that name.
    pub unpack: bool,
}
