//! A driver's side of the history: it writes its own job, and forgets old ones.

use std::fs::DirBuilder;
use std::io::{Seek, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result};
use fs_err::File;
use fs_err::os::unix::fs::OpenOptionsExt;
use serde::Serialize;

use super::{EVENTS_SUFFIX, Event, JobRecord, KILL_SUFFIX, RECORD_SUFFIX, State, ids, path};

/// Older jobs that have ended are forgotten.
const MAX_JOBS: usize = 1000;

/// Past this, a job's files get no more of its tasks or its progress.
const MAX_EVENT_BYTES: u64 = 16 << 20;
const MAX_RECORD_BYTES: u64 = 1 << 20;

/// A job that has stored more than the first has the oldest forgotten, down to the second in all.
const SMALL_JOB_BYTES: u64 = 256 << 10;
const MAX_BYTES: u64 = 256 << 20;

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::tests::VERSION_1;
    use crate::history::*;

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
