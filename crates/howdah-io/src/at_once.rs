//! Overlaps requests to a store, each of which mostly waits.

use std::sync::Mutex;
use std::thread;

const REQUESTS: usize = 16;

/// Fewer requests than this to the disk's cache are over before threads have started.
const MANY_QUICK: usize = 256;

/// How long each request takes. A location gives that of a look at its store.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Latency {
    /// The disk's cache answers it.
    Low,
    /// It crosses the network, or syncs or frees a file.
    High,
}

/// What `work` makes of each of `items`, in order, on several threads if that pays.
pub fn map<T: Sync, R: Send>(
    latency: impl Into<Latency>,
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let Ok(results) = try_map(latency, items, |item| Ok::<_, !>(work(item)));
    results
}

/// The same, but nothing is begun after an error.
pub fn try_map<T: Sync, R: Send, E: Send>(
    latency: impl Into<Latency>,
    items: &[T],
    work: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    if latency.into() == Latency::Low && items.len() < MANY_QUICK {
        return items.iter().map(work).collect();
    }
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
