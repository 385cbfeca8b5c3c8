//! Takes the pulses of attempts on other machines to their driver, as files in the directory of the
//! pass.

use std::collections::HashMap;
use std::ffi::OsString;
use std::time::{Duration, Instant};

use howdah_io::store::{Existing, Version};
use howdah_io::{Location, at_once};

use crate::attempt::Pulse;
use crate::work_dir::{self, PassDir};

/// All tasks together write no more than this many in a second, and none writes more than one.
const MOST_EACH_SECOND: u32 = 20;

/// How often a task writes its pulse, if the driver would like one at `pace`.
pub(super) fn pause(pace: Duration, slots: usize) -> Duration {
    pace.max(Duration::from_secs(1)).max(Duration::from_secs(slots as u64) / MOST_EACH_SECOND)
}

fn directory(pass: &PassDir) -> Location {
    pass.0.child("pulses")
}

/// A node's end. Nothing depends on a pulse, so errors are ignored at both.
pub(super) struct Sender {
    file: Location,
    pause: Duration,
    next: Instant,
}

impl Sender {
    pub(super) fn new(pass: &PassDir, task: usize, pause: Duration) -> Self {
        Self { file: directory(pass).child(task.to_string()), pause, next: Instant::now() + pause }
    }

    pub(super) fn send_if_due(&mut self, pulse: impl FnOnce() -> Pulse) {
        if Instant::now() >= self.next {
            let bytes = postcard::to_vec(&pulse()).unwrap_or_default();
            let _ = self.file.write(Existing::Replace, |file| file.write_all(&bytes));
            self.next = Instant::now() + self.pause;
        }
    }
}

/// The driver's end.
pub(super) struct Receiver {
    directory: Location,
    pause: Duration,
    next: Instant,
    versions: HashMap<OsString, Version>,
    pub(super) latest: HashMap<OsString, Pulse>,
}

impl Receiver {
    pub(super) fn new(pass: &PassDir, pause: Duration) -> anyhow::Result<Self> {
        let (directory, (versions, latest)) = (directory(pass), Default::default());
        directory.create_directories()?;
        Ok(Self { directory, pause, next: Instant::now() + pause, versions, latest })
    }

    pub(super) fn receive_if_due(&mut self) {
        if Instant::now() < self.next {
            return;
        }
        let mut changed = work_dir::entries(&self.directory).unwrap_or_default();
        changed.retain(|(name, own)| {
            self.versions.insert(name.clone(), own.version) != Some(own.version)
        });
        let read = |(name, _): &(OsString, _)| {
            let bytes = self
                .directory
                .child(name)
                .read()
                .ok()
                .filter(|_| !name.as_encoded_bytes().starts_with(b"."));
            Some((name.clone(), postcard::from_bytes(&bytes?).ok()?))
        };
        self.latest.extend(at_once::map(&self.directory, &changed, read).into_iter().flatten());
        self.next = Instant::now() + self.pause;
    }
}
