//! Overlaps requests to a remote store, each of which mostly waits.

use std::sync::Mutex;
use std::thread;

use anyhow::Result;

use crate::Location;

const REQUESTS: usize = 16;

/// What `work` makes of each of `items`, in order. It runs on several threads if `place` is remote.
pub fn map<T: Sync, R: Send>(
    place: &Location,
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if !place.is_remote() || items.len() < 2 {
        return items.iter().map(work).collect();
    }
    let mut results: Vec<_> = items.iter().map(|_| None).collect();
    let waiting = Mutex::new(Some(items.iter().zip(&mut results)));
    let next = || waiting.lock().ok()?.as_mut()?.next();
    thread::scope(|scope| {
        for _ in 0..REQUESTS.min(items.len()) {
            scope.spawn(|| {
                while let Some((item, result)) = next() {
                    if result.insert(work(item)).is_err() {
                        drop(waiting.lock().map(|mut waiting| waiting.take()));
                    }
                }
            });
        }
    });
    // Any that was not begun comes after an error.
    results.into_iter().flatten().collect()
}
