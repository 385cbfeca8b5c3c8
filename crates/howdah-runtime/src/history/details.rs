//! What has happened in a job: its stages, their tasks, and the attempts that have failed.
//!
//! Here a *task* is what users know as one: a split or a partition. Times are in milliseconds since
//! 1970.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::heaviest;

/// The most tasks that are held of one job. Its stages' sums still count the rest.
const MAX_TASKS: usize = 200_000;

/// All that is known of a job's course. For a job that was resumed, that is its latest run.
#[derive(Default, Serialize)]
pub struct Details {
    /// Its properties, without secrets.
    pub settings: BTreeMap<String, String>,
    /// In the order in which they began.
    pub stages: Vec<StageRecord>,
    /// In the order in which they happened.
    pub failures: Vec<FailureRecord>,
    #[serde(skip)]
    tasks_held: usize,
}

/// Records and bytes that go in and come out.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct Flow {
    pub records_in: u64,
    pub bytes_in: u64,
    pub records_out: u64,
    pub bytes_out: u64,
}

/// One stage.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StageRecord {
    /// Its place among all stages of the driver, from 0.
    pub number: usize,
    /// Whether it maps or reduces.
    pub is_map: bool,
    /// The numbers of the stages whose shuffle it reads.
    pub feeders: Vec<usize>,
    /// How many tasks it has.
    pub task_count: usize,
    /// How many of those an earlier run has done.
    pub kept: usize,
    /// How many could run at once.
    pub slots: usize,
    /// Whether anything shrinks its records before the shuffle.
    pub is_combined: bool,
    /// When it began.
    pub start: i64,
    /// When it ended.
    pub end: Option<i64>,
    /// The sums of its tasks.
    pub flow: Flow,
    /// How many keys it has reduced.
    pub groups: u64,
    /// The seconds that all its processes have run for.
    pub process_seconds: f64,
    /// Those of them that were their scripts', if they had any.
    pub script_seconds: Option<f64>,
    /// Those that have succeeded, in the order in which they did.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<TaskRecord>,
}

/// One split or partition.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskRecord {
    /// Hadoop's number for it.
    pub number: u32,
    /// When it began.
    pub start: i64,
    /// When it ended.
    pub end: i64,
    /// What it read and wrote.
    pub flow: Flow,
    /// Its file, if it maps.
    pub input: String,
    /// Whether that is compressed in a way that cannot be split.
    pub is_unsplittable: bool,
    /// The keys with the most records, if it reduces.
    pub heaviest_keys: Vec<(String, u64)>,
    /// The end of what its code printed.
    pub stderr: String,
}

/// An attempt that has failed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FailureRecord {
    /// The number of its stage.
    pub stage: usize,
    /// Its number, times and stderr.
    pub task: TaskRecord,
    /// Which attempt it was, from 1.
    pub attempt: u32,
    /// What the user was told.
    pub message: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Event {
    Settings(BTreeMap<String, String>),
    /// One has begun, or now stands so. It has no tasks.
    Stage(StageRecord),
    Tasks {
        stage: usize,
        tasks: Vec<TaskRecord>,
    },
    Failure(FailureRecord),
}

impl Details {
    pub(crate) fn apply(&mut self, event: Event) {
        match event {
            Event::Settings(settings) => self.settings = settings,
            Event::Stage(stage) => match self.stages.get_mut(stage.number) {
                Some(own) => *own = StageRecord { tasks: std::mem::take(&mut own.tasks), ..stage },
                None => self.stages.push(stage),
            },
            Event::Tasks { stage, tasks } => {
                if let Some(own) =
                    self.stages.get_mut(stage).filter(|_| self.tasks_held < MAX_TASKS)
                {
                    self.tasks_held += tasks.len();
                    own.tasks.extend(tasks);
                }
            }
            Event::Failure(failure) => self.failures.push(failure),
        }
    }
}

impl Flow {
    pub(crate) fn add(&mut self, other: Self) {
        self.records_in += other.records_in;
        self.bytes_in += other.bytes_in;
        self.records_out += other.records_out;
        self.bytes_out += other.bytes_out;
    }
}

impl StageRecord {
    /// `map` or `reduce`.
    pub fn kind(&self) -> &'static str {
        if self.is_map { "map" } else { "reduce" }
    }

    /// What users call its task `number`, such as `m3`.
    pub fn task_name(&self, number: u32) -> String {
        format!("{}{number}", &self.kind()[..1])
    }

    /// How long it took, or has taken up to its latest task.
    pub fn seconds(&self) -> f64 {
        let end = self.end.or(self.tasks.iter().map(|task| task.end).max());
        seconds(self.start, end.unwrap_or(self.start))
    }

    /// The keys with the most records in any of its tasks, the heaviest first.
    pub fn heaviest_keys(&self) -> Vec<(String, u64)> {
        // No key is in two tasks, whatever their names.
        let mut all: Vec<_> = self.tasks.iter().flat_map(|task| &task.heaviest_keys).collect();
        all.sort_by_key(|(_, records)| std::cmp::Reverse(*records));
        all.into_iter().take(heaviest::KEYS).cloned().collect()
    }
}

impl TaskRecord {
    /// How long it took.
    pub fn seconds(&self) -> f64 {
        seconds(self.start, self.end)
    }
}

pub(super) fn seconds(start: i64, end: i64) -> f64 {
    (end - start).max(0) as f64 / 1000.0
}
