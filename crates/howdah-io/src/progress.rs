//! Signs of life, by which a task's watchdog tells slow work from none, and how far it has come.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

static HAS_MOVED: AtomicBool = AtomicBool::new(false);
static CHORES: AtomicUsize = AtomicUsize::new(0);
static BYTES_READ: AtomicU64 = AtomicU64::new(0);
static BUSY_NANOSECONDS: AtomicU64 = AtomicU64::new(0);

/// Says that the work has moved on. It is cheap enough to call for each record.
#[inline(always)]
pub fn note() {
    // Threads share a cache line for free only while none writes to it.
    if !HAS_MOVED.load(Relaxed) {
        HAS_MOVED.store(true, Relaxed);
    }
}

/// What is true while a [`note`] would change nothing. A hot loop may have other uses for that
/// test.
pub fn has_moved() -> &'static AtomicBool {
    &HAS_MOVED
}

/// Runs `chore`, which runs no user code, and counts as progress however long it takes.
pub fn during<T>(chore: impl FnOnce() -> T) -> T {
    let start = (CHORES.fetch_add(1, Relaxed) == 0).then(Instant::now);
    let result = chore();
    BUSY_NANOSECONDS.fetch_add(start.map_or(0, |start| start.elapsed().as_nanos() as u64), Relaxed);
    note();
    CHORES.fetch_sub(1, Relaxed);
    result
}

/// Whether there has been any since the last call.
pub fn take() -> bool {
    (CHORES.load(Relaxed) > 0) | HAS_MOVED.swap(false, Relaxed)
}

/// About how long all chores have taken.
pub fn time_of_chores() -> Duration {
    Duration::from_nanos(BUSY_NANOSECONDS.load(Relaxed))
}

/// Adds to the bytes of input and of runs that have been read.
pub fn add_read(bytes: usize) {
    BYTES_READ.fetch_add(bytes as u64, Relaxed);
}

/// Their sum.
pub fn bytes_read() -> u64 {
    BYTES_READ.load(Relaxed)
}

/// A stream of input, whose reads are counted, and are chores.
pub(crate) struct Metered<R>(pub(crate) R);

impl<R: std::io::Read> std::io::Read for Metered<R> {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        during(|| self.0.read(out)).inspect(|&count| add_read(count))
    }
}
