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
mod record;
mod summary;
mod writer;

use std::fs::TryLockError;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fs_err::File;

pub(crate) use details::Event;
pub use details::{Details, FailureRecord, Flow, StageRecord, TaskRecord};
pub use record::{JobCard, JobRecord, State};
pub(crate) use summary::summarize;
pub(crate) use writer::Listed;

const RECORD_SUFFIX: &str = "jsonl";
const EVENTS_SUFFIX: &str = "events";
const KILL_SUFFIX: &str = "kill";

/// How long a driver gets to stop, and how often it is looked at meanwhile.
const KILL_PATIENCE: Duration = Duration::from_secs(30);
const KILL_POLL: Duration = Duration::from_millis(20);

/// The time, in milliseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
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
    pub(super) const VERSION_1: &str = r#"{"version":1,"id":"job_1_0001","name":"n","user":"u","queue":"q","start":5,"state":"Running","percents":[100,0],"counters":[["g","c",-3]]}"#;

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
}
