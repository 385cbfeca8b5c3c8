//! Syncs a file while it is being written.
//!
//! A virtual disk may take writes into its host's memory and store them only at a sync. The closing
//! one would then wait for the whole file, with all cores idle.

use std::io;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

/// It has a thread of its own, so that a disk whose syncs are slow does not hold up the writes.
pub(super) struct EarlySync {
    requests: SyncSender<()>,
    thread: JoinHandle<io::Result<()>>,
}

impl EarlySync {
    pub(super) fn start(file: fs_err::File) -> io::Result<Self> {
        let (requests, received) = mpsc::sync_channel(1);
        let serve = move || received.iter().try_for_each(|()| file.sync_data());
        Ok(Self { requests, thread: thread::Builder::new().spawn(serve)? })
    }

    /// Asks for a sync, unless one is waiting to begin.
    pub(super) fn request(&self) {
        let _ = self.requests.try_send(());
    }

    /// Fails if a sync has. The system reports a lost write once, so a later sync would not.
    pub(super) fn finish(self) -> io::Result<()> {
        drop(self.requests);
        self.thread.join().unwrap_or_else(|_| Err(io::Error::other("a thread has died")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sync_that_fails_is_reported_at_the_end() {
        let cannot_be_synced = fs_err::File::create("/dev/null").unwrap();
        let early = EarlySync::start(cannot_be_synced).unwrap();
        (0..3).for_each(|_| early.request());
        assert!(early.finish().unwrap_err().to_string().contains("/dev/null"));
    }
}
