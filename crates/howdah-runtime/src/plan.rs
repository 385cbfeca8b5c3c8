//! A job as plain data. It is all that a task knows, and nothing in it depends on the machine.

use std::sync::atomic::{AtomicI64, Ordering};

use howdah_io::Location;
use howdah_io::input::FileInput;
use howdah_io::listing::InputFile;
use howdah_io::output::OutputFormat;
use serde::{Deserialize, Serialize};

/// The empty file that says that an output is whole.
pub(crate) const SUCCESS_MARKER: &str = "_SUCCESS";

/// Names and values that reach a task through pipes alone.
pub type Secrets = Vec<(String, String)>;

/// What to read, which program `P` to run on it, and where the result goes.
#[derive(Serialize, Deserialize)]
pub struct Plan<P> {
    /// The job's name in Hadoop's form. The driver gives all its jobs the same.
    pub id: String,
    /// The user's code and its settings.
    pub program: P,
    /// The steps, in order. Each runs to its end before the next begins.
    pub stages: Vec<Stage>,
    /// Where the part files go. Each appears whole or not at all, the scratch ones first.
    pub destinations: Vec<Destination>,
    /// Whether its reducers are declared to rely on getting each key's values in input order.
    pub uses_input_order: bool,
}

impl<P> Plan<P> {
    /// The number of units in `stage`: its splits, or the partitions of the shuffle that it reads.
    pub fn units(&self, stage: usize) -> usize {
        match &self.stages[stage].source {
            Source::Files(input) => input.units(1).count(),
            Source::Shuffle { stages } => match &self.stages[stages[0]].sink {
                Sink::Shuffle(shuffle) => shuffle.partitions as usize,
                Sink::Parts(_) => 0,
            },
        }
    }

    /// The outputs that outlast the driver.
    pub fn outputs(&self) -> impl Iterator<Item = &Destination> {
        self.destinations.iter().filter(|own| !own.is_scratch)
    }

    /// The number of units in all stages before `stage`.
    pub(crate) fn units_before(&self, stage: usize) -> usize {
        (0..stage).map(|stage| self.units(stage)).sum()
    }

    /// Every file that the job's stages read.
    pub fn inputs(&self) -> impl Iterator<Item = &Location> {
        self.stages.iter().flat_map(Stage::files).map(|file| &file.location)
    }
}

/// A new id for a job. It starts with the time, and so sorts by that.
pub(crate) fn new_id() -> String {
    static LATEST: AtomicI64 = AtomicI64::new(0);
    LATEST.fetch_max(jiff::Timestamp::now().as_millisecond(), Ordering::Relaxed);
    format!("job_{}_{:04}", LATEST.fetch_add(1, Ordering::Relaxed), std::process::id() % 10_000)
}

/// Whether `name` has the form of one.
pub(crate) fn is_id(name: &str) -> bool {
    let numbers = name.strip_prefix("job_").and_then(|rest| rest.split_once('_'));
    numbers.is_some_and(|(time, process)| {
        time.parse::<u64>().is_ok() && process.parse::<u32>().is_ok()
    })
}

/// One pass over the data. It maps if it reads splits, and reduces if it reads a shuffle.
#[derive(Serialize, Deserialize)]
pub struct Stage {
    /// Where its records come from.
    pub source: Source,
    /// Where they go.
    pub sink: Sink,
}

impl Stage {
    pub(crate) fn is_map(&self) -> bool {
        matches!(self.source, Source::Files(_))
    }

    pub(crate) fn files(&self) -> &[InputFile] {
        if let Source::Files(input) = &self.source { &input.files } else { &[] }
    }

    /// The stages whose shuffle it reads.
    pub(crate) fn feeders(&self) -> &[usize] {
        if let Source::Shuffle { stages } = &self.source { stages } else { &[] }
    }
}

/// The input of a stage.
#[derive(Serialize, Deserialize)]
pub enum Source {
    /// Splits of files.
    Files(FileInput),
    /// The partitions of a shuffle.
    Shuffle {
        /// The earlier stages that feed it, in input order. They have equal sinks.
        stages: Vec<usize>,
    },
}

/// The output of a stage.
#[derive(Clone, Serialize, Deserialize)]
pub enum Sink {
    /// Sorted runs for a later stage.
    Shuffle(Shuffle),
    /// A part file for each unit.
    Parts(Parts),
}

/// How records reach a later stage.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Shuffle {
    /// The number of partitions.
    pub partitions: u32,
    /// What shrinks the records first.
    pub combining: Combining,
    /// Whether the partitions are ranges of keys.
    ///
    /// The tasks then write one partition and sample its keys, and each reducer reads its range.
    pub is_total_order: bool,
}

/// What shrinks the records of a task before they are shuffled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Combining {
    /// Nothing.
    None,
    /// The program's combiner, on sorted records.
    Sorted,
    /// A table of the program's own, which gets most of the memory and gains from long tasks.
    Hashed,
}

/// The part files of a stage.
#[derive(Clone, Serialize, Deserialize)]
pub struct Parts {
    /// Where they go.
    pub folder: Folder,
    /// What is added to a unit's number, so that several stages can share the folder.
    pub first_number: u32,
    /// Whether a unit that writes nothing leaves no file.
    pub is_lazy: bool,
    /// What they hold.
    pub format: OutputFormat,
}

/// A place for part files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Folder {
    /// The index of one of the plan's destinations.
    pub destination: usize,
    /// One of its `folders`, or else the directory itself.
    pub name: Option<String>,
}

/// An output directory.
#[derive(Clone, Serialize, Deserialize)]
pub struct Destination {
    /// Where it appears.
    pub directory: Location,
    /// The directories inside it that hold part files of their own.
    pub folders: Vec<String>,
    /// Whether keys name further such directories, at any depth.
    pub is_keyed: bool,
    /// What a part file is called before its number.
    pub part_prefix: String,
    /// Whether it may replace the output of an earlier job.
    pub overwrite: bool,
    /// Whether it gets an empty `_SUCCESS`.
    pub mark_success: bool,
    /// Whether it dies with the driver, and so need not reach the disk.
    pub is_scratch: bool,
}

impl Destination {
    /// A new directory among the driver's scratch.
    pub fn scratch(directory: Location) -> Self {
        Self {
            // On S3, a directory with nothing in it is not there.
            mark_success: directory.is_remote(),
            directory,
            folders: Vec::new(),
            is_keyed: false,
            part_prefix: "part-".to_owned(),
            overwrite: false,
            is_scratch: true,
        }
    }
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
