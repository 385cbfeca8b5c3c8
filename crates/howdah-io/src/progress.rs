//! Signs of life, by which a task's watchdog tells slow work from none.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

static HAS_MOVED: AtomicBool = AtomicBool::new(false);
static CHORES: AtomicUsize = AtomicUsize::new(0);

/// Says that the work has moved on. It is cheap enough to call for each record.
#[inline(always)]
pub fn note() {
    // Threads share a cache line for free only while none writes to it.
    if !HAS_MOVED.load(Relaxed) {
        HAS_MOVED.store(true, Relaxed);
    }
}

/// Runs `chore`, which runs no user code, and counts as progress however long it takes.
pub fn during<T>(chore: impl FnOnce() -> T) -> T {
    CHORES.fetch_add(1, Relaxed);
    let result = chore();
    note();
    CHORES.fetch_sub(1, Relaxed);
    result
}

/// Whether there has been any since the last call.
pub fn take() -> bool {
    (CHORES.load(Relaxed) > 0) | HAS_MOVED.swap(false, Relaxed)
}
