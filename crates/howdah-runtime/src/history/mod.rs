//! A user's latest jobs, through which another process can look at one, follow it, or kill it.
//!
//! ```text
//! job_<id>.jsonl    a [`JobRecord`] as a line of JSON for each change, of which the last whole one
//!                   counts; the driver holds a lock on it for as long as the job runs
//! job_<id>.events   a line of JSON for each thing that has happened, which add up to its [`Details`]
//! job_<id>.kill     asks that driver to stop the job
//! ```
//!
//! Version 1 had no events, and lacked the fields that have defaults.

mod details;
mod summary;

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{DirBuilder, TryLockError};
use std::io::{Read, Seek, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fs_err::File;
use fs_err::os::unix::fs::OpenOptionsExt;
use serde::{Deserialize, Serialize};

pub(crate) use details::Event;
pub use details::{Details, FailureRecord, Flow, StageRecord, TaskRecord};
pub(crate) use summary::summarize;

use crate::CounterTable;

const VERSION: u32 = 2;
const RECORD_SUFFIX: &str = "jsonl";
const EVENTS_SUFFIX: &str = "events";
const KILL_SUFFIX: &str = "kill";

/// Older jobs that have ended are forgotten.
const MAX_JOBS: usize = 1000;

/// Past this, a job's files get no more of its tasks or its progress.
const MAX_EVENT_BYTES: u64 = 16 << 20;
const MAX_RECORD_BYTES: u64 = 1 << 20;

/// A job that has stored more than the first has the oldest forgotten, down to the second in all.
const SMALL_JOB_BYTES: u64 = 256 << 10;
const MAX_BYTES: u64 = 256 << 20;

/// How long a driver gets to stop, and how often it is looked at meanwhile.
const KILL_PATIENCE: Duration = Duration::from_secs(30);
const KILL_POLL: Duration = Duration::from_millis(20);

/// Where a driver lists its jobs, and as what.
#[derive(Default)]
pub struct JobCard {
    /// The history's directory, unless this user has none.
    pub directory: Option<PathBuf>,
    /// The job's name.
    pub name: String,
    /// Whose it is.
    pub user: String,
    /// The queue that it asks for.
    pub queue: String,
    /// Its command line, without secrets.
    pub command: String,
    /// Its properties, likewise.
    pub settings: BTreeMap<String, String>,
    /// The option that sets its number of reducers.
    pub reducers_option: &'static str,
}

/// What is known of a job.
#[derive(Serialize, Deserialize)]
pub struct JobRecord {
    version: u32,
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Whose it is.
    pub user: String,
    /// The queue that it asked for.
    pub queue: String,
    /// When it started, in milliseconds since 1970.
    pub start: i64,
    /// How it stands.
    pub state: State,
    /// How far its maps and its reducers have come, from 0 to 100.
    pub percents: [u8; 2],
    /// Its counters, once it has ended.
    pub counters: CounterTable,
    /// How it was started.
    #[serde(default)]
    pub command: String,
    /// Where that was.
    #[serde(default)]
    pub directory: String,
    /// When it ended.
    pub end: Option<i64>,
    /// Why it has failed.
    pub error: Option<String>,
    /// Where its time went, and then any advice.
    #[serde(default)]
    pub summary: Vec<String>,
}

/// How a job stands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum State {
    /// It has not ended.
    Running,
    /// Its output is there.
    Succeeded,
    /// It ended in an error.
    Failed,
    /// It was stopped, or its driver died.
    Killed,
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        format!("{self:?}").to_uppercase().fmt(formatter)
    }
}

impl JobRecord {
    pub(crate) fn new(card: &JobCard, id: &str) -> Self {
        Self {
            version: VERSION,
            id: id.to_owned(),
            name: card.name.clone(),
            user: card.user.clone(),
            queue: card.queue.clone(),
            start: now(),
            state: State::Running,
            percents: [0, 0],
            counters: CounterTable::default(),
            command: card.command.clone(),
            directory: std::env::current_dir().unwrap_or_default().display().to_string(),
            end: None,
            error: None,
            summary: Vec::new(),
        }
    }
}

/// The time, in milliseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// A driver's hold on its job's entry. The job matters more than that, so most errors are ignored.
pub(crate) struct Listed {
    record: File,
    events: File,
    event_bytes: u64,
    /// It forgets old jobs meanwhile, since just to list them would slow a short job.
    pruner: Option<JoinHandle<()>>,
}

impl Listed {
    pub(crate) fn create(directory: &Path, id: &str) -> Result<Self> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(directory)
            .with_context(|| format!("cannot create {}", directory.display()))?;
        // A job that is resumed has an entry already.
        let open = |suffix| {
            File::options().append(true).create(true).mode(0o600).open(path(directory, id, suffix))
        };
        let record = open(RECORD_SUFFIX)?;
        let _ = fs_err::remove_file(path(directory, id, KILL_SUFFIX));
        record.file().lock()?;
        let events = open(EVENTS_SUFFIX)?;
        events.set_len(0)?;
        let directory = directory.to_owned();
        let prune = move || {
            ids(&directory)
                .iter()
                .flatten()
                .rev()
                .skip(MAX_JOBS)
                .for_each(|old| forget(&directory, old))
        };
        Ok(Self {
            record,
            events,
            event_bytes: 0,
            pruner: thread::Builder::new().spawn(prune).ok(),
        })
    }

    pub(crate) fn update(&mut self, record: &JobRecord) {
        let is_full = self.record.stream_position().is_ok_and(|size| size > MAX_RECORD_BYTES);
        if !is_full || record.state != State::Running {
            append(&mut self.record, record);
        }
    }

    pub(crate) fn add(&mut self, event: &Event) {
        let most = if matches!(event, Event::Tasks { .. }) {
            MAX_EVENT_BYTES
        } else {
            2 * MAX_EVENT_BYTES
        };
        if self.event_bytes < most {
            self.event_bytes += append(&mut self.events, event);
        }
    }

    pub(crate) fn is_to_be_killed(&self) -> bool {
        self.record.path().with_extension(KILL_SUFFIX).exists()
    }

    /// Keeps the history within its size, once the job has ended.
    pub(crate) fn make_room(mut self) {
        let _ = self.pruner.take().map(JoinHandle::join);
        let is_large =
            self.event_bytes + self.record.stream_position().unwrap_or(0) > SMALL_JOB_BYTES;
        let Some(directory) = self.record.path().parent().filter(|_| is_large) else { return };
        let mut total = 0;
        for id in ids(directory).unwrap_or_default().iter().rev() {
            let sizes =
                [RECORD_SUFFIX, EVENTS_SUFFIX].map(|suffix| path(directory, id, suffix).metadata());
            total += sizes.iter().flatten().map(|own| own.len()).sum::<u64>();
            if total > MAX_BYTES {
                forget(directory, id);
            }
        }
    }
}

/// Returns the size of the line.
fn append(file: &mut File, value: &impl Serialize) -> u64 {
    let line = serde_json::to_string(value).unwrap_or_default() + "\n";
    let _ = file.write_all(line.as_bytes());
    line.len() as u64
}

/// Removes a job unless it is running. Another driver may be doing the same.
fn forget(directory: &Path, id: &str) {
    let file = std::fs::File::open(path(directory, id, RECORD_SUFFIX));
    if file.is_ok_and(|file| file.try_lock_shared().is_ok()) {
        for suffix in [EVENTS_SUFFIX, KILL_SUFFIX, RECORD_SUFFIX] {
            let _ = std::fs::remove_file(path(directory, id, suffix));
        }
    }
}

/// The job `id`, or else the latest.
pub fn choose(directory: &Path, id: Option<&str>) -> Result<JobRecord> {
    if let Some(id) = id {
        return find(directory, id)?
            .with_context(|| format!("there is no job {id}; `howdah jobs` lists them"));
    }
    // A resumed job keeps its id, and so its place among the names.
    all(directory)?.into_iter().max_by_key(|job| job.start).context("no job has been run yet")
}

/// What has happened in `job` so far.
pub fn details(directory: &Path, job: &JobRecord) -> Result<Details> {
    let (file, mut details) = (path(directory, &job.id, EVENTS_SUFFIX), Details::default());
    let lines = if file.exists() { fs_err::read(file)? } else { Vec::new() };
    let events =
        lines.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    events.for_each(|event| details.apply(event));
    Ok(details)
}

/// All jobs on the list in `directory`, oldest first.
pub fn all(directory: &Path) -> Result<Vec<JobRecord>> {
    ids(directory)?.iter().filter_map(|id| find(directory, id).transpose()).collect()
}

/// The job `id`, if it is on the list.
pub fn find(directory: &Path, id: &str) -> Result<Option<JobRecord>> {
    let mut file =
        match crate::plan::is_id(id).then(|| File::open(path(directory, id, RECORD_SUFFIX))) {
            None => return Ok(None),
            Some(Err(error)) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            Some(file) => file?,
        };
    // Asked first, so that a job that ends meanwhile is not taken for one whose driver has died.
    let has_driver = matches!(file.file().try_lock_shared(), Err(TryLockError::WouldBlock));
    let mut lines = Vec::new();
    file.read_to_end(&mut lines)?;
    let last =
        lines.rsplit(|&byte| byte == b'\n').find_map(|line| serde_json::from_slice(line).ok());
    Ok(last.map(|record: JobRecord| match record.state {
        State::Running if !has_driver => JobRecord { state: State::Killed, ..record },
        _ => record,
    }))
}

/// Stops `job` if it is running, and returns how it has ended.
pub fn kill(directory: &Path, job: &JobRecord) -> Result<State> {
    let (request, start) = (path(directory, &job.id, KILL_SUFFIX), Instant::now());
    File::create(&request)?;
    loop {
        let state = find(directory, &job.id)?.map_or(job.state, |job| job.state);
        if state != State::Running {
            // Somebody else may have asked too.
            let _ = fs_err::remove_file(request);
            return Ok(state);
        }
        ensure!(
            start.elapsed() < KILL_PATIENCE,
            "{} has been told to stop, but still runs",
            job.id
        );
        thread::sleep(KILL_POLL);
    }
}

/// An id starts with the time, so these are oldest first.
fn ids(directory: &Path) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    if directory.exists() {
        for entry in fs_err::read_dir(directory)? {
            let path = entry?.path();
            if path.extension().is_some_and(|suffix| suffix == RECORD_SUFFIX) {
                ids.extend(path.file_stem().map(|id| id.display().to_string()));
            }
        }
    }
    ids.sort();
    Ok(ids)
}

fn path(directory: &Path, id: &str, suffix: &str) -> PathBuf {
    directory.join(id).with_extension(suffix)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As users have it stored. Never edit it.
    const VERSION_1: &str = r#"{"version":1,"id":"job_1_0001","name":"n","user":"u","queue":"q","start":5,"state":"Running","percents":[100,0],"counters":[["g","c",-3]]}"#;

    #[test]
    fn a_stored_record_opens_and_a_dead_driver_shows() {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("job_1_0001.jsonl"), format!("{VERSION_1}\n{{\"vers"))
            .unwrap();
        let job = all(directory.path()).unwrap().remove(0);
        assert_eq!((job.state, job.percents), (State::Killed, [100, 0]));
        assert_eq!(job.counters.to_string(), "Counters: 1\n\tg\n\t\tc=-3");
        assert!(details(directory.path(), &job).unwrap().stages.is_empty());
        assert!(find(directory.path(), "job_1/../job_1_0001").unwrap().is_none());
    }

    #[test]
    fn a_large_job_has_the_oldest_forgotten() {
        let directory = tempfile::tempdir().unwrap();
        for id in ["job_1_0001", "job_2_0001"] {
            std::fs::write(path(directory.path(), id, RECORD_SUFFIX), VERSION_1).unwrap();
            let events = File::create(path(directory.path(), id, EVENTS_SUFFIX)).unwrap();
            events.set_len(MAX_BYTES / 2).unwrap();
        }
        let mut entry = Listed::create(directory.path(), "job_3_0001").unwrap();
        let task = TaskRecord { stderr: "x".repeat(1 << 20), ..TaskRecord::default() };
        (0..20).for_each(|_| entry.add(&Event::Tasks { stage: 0, tasks: vec![task.clone()] }));
        assert!(entry.event_bytes < MAX_EVENT_BYTES + (2 << 20));
        entry.make_room();
        assert_eq!(ids(directory.path()).unwrap(), ["job_2_0001", "job_3_0001"]);
    }

    #[test]
    fn the_list_is_bounded_but_keeps_a_running_job() {
        let directory = tempfile::tempdir().unwrap();
        let card = JobCard::default();
        let add = |number| {
            let record = JobRecord::new(&card, &format!("job_{number}_0001"));
            let mut entry = Listed::create(directory.path(), &record.id).unwrap();
            entry.update(&record);
            entry
        };
        let _running = add(10_000);
        for number in 10_001..10_100 + MAX_JOBS {
            std::fs::write(directory.path().join(format!("job_{number}_0001.jsonl")), VERSION_1)
                .unwrap();
        }
        add(20_000).make_room();
        let jobs = all(directory.path()).unwrap();
        assert_eq!((jobs.len(), jobs[0].state), (MAX_JOBS + 1, State::Running));
    }
}
