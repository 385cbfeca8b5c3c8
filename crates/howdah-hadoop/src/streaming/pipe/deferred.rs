//! Work that gets a thread only if it turns out to need one.

use std::thread::{Scope, ScopedJoinHandle};

/// Holds either the work or the thread that has taken it.
pub(super) struct Deferred<'scope, F, T> {
    work: Option<F>,
    thread: Option<ScopedJoinHandle<'scope, T>>,
}

impl<'scope, F: FnOnce() -> T + Send + 'scope, T: Send + 'scope> Deferred<'scope, F, T> {
    pub(super) fn new(work: F) -> Self {
        Self { work: Some(work), thread: None }
    }

    /// Starts the work on a thread, unless that has been done.
    pub(super) fn start(&mut self, scope: &'scope Scope<'scope, '_>) {
        if let Some(work) = self.work.take() {
            self.thread = Some(scope.spawn(work));
        }
    }

    /// Waits for the thread, or does the work on this one.
    pub(super) fn finish(self) -> T {
        match self.thread {
            Some(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            None => self.work.expect("no thread has taken it")(),
        }
    }
}
