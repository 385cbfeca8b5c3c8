//! Overlaps requests to a store, each of which mostly waits.

use std::sync::Mutex;
use std::thread;

use anyhow::Result;

use crate::Location;

const REQUESTS: usize = 16;

/// Fewer requests than this to the disk's cache are over before threads have started.
const MANY_ON_DISK: usize = 256;

/// What `work` makes of each of `items`, in order, on several threads if that pays at `place`.
pub fn map<T: Sync, R: Send>(
    place: &Location,
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if place.is_remote() { map_slow(items, work) } else { map_on_disk(items, work) }
}

/// The same where that is the disk.
pub(crate) fn map_on_disk<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if items.len() < MANY_ON_DISK {
        items.iter().map(work).collect()
    } else {
        map_slow(items, work)
    }
}

/// The same for `work` that is slow anywhere, such as syncing a file or removing a large one.
pub fn map_slow<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let mut results: Vec<_> = items.iter().map(|_| None).collect();
    let waiting = Mutex::new(Some(items.iter().zip(&mut results)));
    let next = || waiting.lock().ok()?.as_mut()?.next();
    let take_turns = || {
        while let Some((item, result)) = next() {
            if result.insert(work(item)).is_err() {
                drop(waiting.lock().map(|mut waiting| waiting.take()));
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..REQUESTS.min(items.len()) {
            // Without it the others take longer, and no more.
            let _ = thread::Builder::new().spawn_scoped(scope, take_turns);
        }
        take_turns();
    });
    // Any that was not begun comes after an error.
    results.into_iter().flatten().collect()
}
