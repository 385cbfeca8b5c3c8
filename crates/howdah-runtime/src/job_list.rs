//! The list of a user's latest jobs, through which another process can follow or kill one.
//!
//! ```text
//! job_<id>.jsonl    a line of JSON for each change, of which the last whole one counts;
//!                   the driver holds a lock on it for as long as the job runs
//! job_<id>.kill     asks that driver to stop the job
//! ```

use std::fmt;
use std::fs::{DirBuilder, TryLockError};
use std::io::{Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fs_err::File;
use serde::{Deserialize, Serialize};

use crate::CounterTable;

const VERSION: u32 = 1;
const RECORD_SUFFIX: &str = "jsonl";
const KILL_SUFFIX: &str = "kill";

/// Older jobs that have ended are forgotten.
const MAX_JOBS: usize = 1000;

/// How long a driver gets to stop, and how often it is looked at meanwhile.
const KILL_PATIENCE: Duration = Duration::from_secs(30);
const KILL_POLL: Duration = Duration::from_millis(20);

/// Where a driver lists its jobs, and as what.
pub struct JobCard {
    /// The list's directory.
    pub directory: PathBuf,
    /// The job's name.
    pub name: String,
    /// Whose it is.
    pub user: String,
    /// The queue that it asks for.
    pub queue: String,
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
            start: jiff::Timestamp::now().as_millisecond(),
            state: State::Running,
            percents: [0, 0],
            counters: CounterTable::default(),
        }
    }
}

/// A driver's hold on its job's entry.
pub(crate) struct Listed(File);

impl Listed {
    pub(crate) fn create(card: &JobCard, record: &JobRecord) -> Result<Self> {
        let directory = &card.directory;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(directory)
            .with_context(|| format!("cannot create {}", directory.display()))?;
        for old in ids(directory)?.iter().rev().skip(MAX_JOBS - 1) {
            if find(directory, old)
                .is_ok_and(|old| old.is_none_or(|old| old.state != State::Running))
            {
                // Another driver may be doing the same.
                let _ = fs_err::remove_file(path(directory, old, RECORD_SUFFIX));
            }
        }
        // A job that is resumed has an entry already.
        let path = path(directory, &record.id, RECORD_SUFFIX);
        let file = File::options().append(true).create(true).open(&path)?;
        let _ = fs_err::remove_file(path.with_extension(KILL_SUFFIX));
        file.file().lock()?;
        Ok(Self(file))
    }

    pub(crate) fn update(&mut self, record: &JobRecord) {
        // The job matters more than its entry.
        let _ =
            serde_json::to_string(record).map(|line| self.0.write_all((line + "\n").as_bytes()));
    }

    pub(crate) fn is_to_be_killed(&self) -> bool {
        self.0.path().with_extension(KILL_SUFFIX).exists()
    }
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
        std::thread::sleep(KILL_POLL);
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
        assert!(find(directory.path(), "job_1/../job_1_0001").unwrap().is_none());
    }

    #[test]
    fn the_list_is_bounded_but_keeps_a_running_job() {
        let directory = tempfile::tempdir().unwrap();
        let [name, user, queue] = Default::default();
        let card = JobCard { directory: directory.path().into(), name, user, queue };
        let add = |number| {
            let record = JobRecord::new(&card, &format!("job_{number}_0001"));
            let mut entry = Listed::create(&card, &record).unwrap();
            entry.update(&record);
            entry
        };
        let _running = add(10_000);
        for number in 10_001..10_100 + MAX_JOBS {
            std::fs::write(directory.path().join(format!("job_{number}_0001.jsonl")), VERSION_1)
                .unwrap();
        }
        add(20_000);
        let jobs = all(directory.path()).unwrap();
        assert_eq!((jobs.len(), jobs[0].state), (MAX_JOBS + 1, State::Running));
    }
}
