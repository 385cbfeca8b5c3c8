//! What Ctrl-C does: it stops a running job with an error, and else cleans up and ends the process.
//!
//! Signals belong to the whole process, so only a program that asks has them caught.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

/// A second signal sooner than this is an echo of the first.
const LEAST_INSISTENCE: Duration = Duration::from_secs(2);

static STATE: Mutex<State> = Mutex::new(State { caught: None, drivers: BTreeMap::new() });

struct State {
    /// Once there is one, no job starts or commits any more.
    caught: Option<(i32, Instant)>,
    drivers: BTreeMap<usize, Watched>,
}

#[derive(Default)]
struct Watched {
    /// What cleans up after it.
    ending: Option<Box<dyn Fn() + Send>>,
    /// Whether it will notice a signal by itself.
    is_busy: bool,
}

/// The error of a job that a signal stopped.
#[derive(Debug, thiserror::Error)]
#[error("interrupted; no output was written")]
pub struct Interrupted(pub(crate) i32);

impl Interrupted {
    /// Dies of the signal. A shell stops its own script only if it sees that.
    pub(crate) fn die(&self) {
        let _ = signal_hook::low_level::emulate_default_handler(self.0);
    }
}

/// Catches Ctrl-C, SIGTERM and a hang-up for the rest of the process.
pub fn catch_signals() -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    // Under `nohup` a hang-up must stay harmless.
    if !is_ignored(SIGHUP) {
        signals.add_signal(SIGHUP)?;
    }
    std::thread::spawn(move || signals.forever().for_each(handle));
    outlive_size_limit()
}

/// Makes a write past `ulimit -f` an error that names its file. Unlike a signal that is ignored,
/// one that is caught is not handed down to scripts.
pub(crate) fn outlive_size_limit() -> Result<()> {
    Ok(signal_hook::flag::register(SIGXFSZ, Arc::default()).map(drop)?)
}

fn handle(signal: i32) {
    let mut state = state();
    // To clean up on a store that has gone takes minutes, and the user may not care to wait.
    if state.caught.get_or_insert((signal, Instant::now())).1.elapsed() > LEAST_INSISTENCE {
        Interrupted(signal).die();
    }
    if !state.drivers.values().any(|driver| driver.is_busy) {
        state.drivers.values().flat_map(|driver| &driver.ending).for_each(|ending| ending());
        Interrupted(signal).die();
    }
}

/// A driver's entry in the list that the handler reads.
pub(crate) struct Watch(usize);

/// While this lives, a signal is left to the driver.
pub(crate) struct Busy(usize);

impl Watch {
    pub(crate) fn new() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    pub(crate) fn on_signal(&self, ending: impl Fn() + Send + 'static) {
        state().drivers.entry(self.0).or_default().ending = Some(Box::new(ending));
    }

    /// Fails if a signal has come.
    pub(crate) fn busy(&self) -> Result<Busy> {
        let busy = Busy(self.0);
        state().drivers.entry(self.0).or_default().is_busy = true;
        busy.check().map(|()| busy)
    }
}

impl Busy {
    /// Fails if a signal has come.
    pub(crate) fn check(&self) -> Result<()> {
        state().caught.map_or(Ok(()), |(signal, _)| Err(Interrupted(signal).into()))
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        if let Some(driver) = state().drivers.get_mut(&self.0) {
            driver.is_busy = false;
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        state().drivers.remove(&self.0);
    }
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[allow(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
