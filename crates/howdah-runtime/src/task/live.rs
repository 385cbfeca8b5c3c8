//! What a task's driver hears of it while it runs: how far it is, its counters, and its status.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use howdah_io::{progress, secrets};

use crate::attempt::Pulse;
use crate::{Tally, UserCounters};

/// How much of the end of its stderr is kept of a unit.
pub const LOG_BYTES: usize = 64 << 10;

/// A unit that has read all its input is still taken to have this much to do.
const LEAST_LEFT: f64 = 0.05;

/// How many pulses have been taken.
static PULSES: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
struct Board {
    /// What the units that have ended have counted, and the latest status.
    counters: UserCounters,
    status: Option<String>,
    gauges: HashMap<u64, UserCounters>,
    handles: Vec<(String, String, Arc<AtomicI64>)>,
    units: usize,
    units_done: usize,
    /// What `progress::bytes_read` is at the start and the end of the current unit.
    bytes: [u64; 2],
    log: String,
    has_scripts: bool,
}

fn board() -> MutexGuard<'static, Board> {
    static BOARD: LazyLock<Mutex<Board>> = LazyLock::new(Mutex::default);
    BOARD.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Shows counters that have not yet been added to their unit, for as long as it lives.
pub struct Gauge {
    id: u64,
    /// The pulse that it was last shown for.
    shown: Option<u64>,
}

impl Default for Gauge {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT.fetch_add(1, Ordering::Relaxed), shown: None }
    }
}

impl Gauge {
    /// Whether it should be [shown](Self::show) again. It is cheap enough to ask for each record.
    #[inline]
    pub fn is_due(&self) -> bool {
        self.shown != Some(PULSES.load(Ordering::Relaxed))
    }

    /// Replaces what it shows.
    pub fn show(&mut self, counters: &UserCounters, status: Option<&str>) {
        let (mut board, mut shown) = (board(), UserCounters::default());
        shown.absorb_shown(counters);
        board.gauges.insert(self.id, shown);
        board.status = status.map(str::to_owned).or(board.status.take());
        self.shown = Some(PULSES.load(Ordering::Relaxed));
    }
}

impl Drop for Gauge {
    fn drop(&mut self) {
        if self.shown.is_some() {
            board().gauges.remove(&self.id);
        }
    }
}

/// Shows a counter that belongs to no unit.
pub fn show_counter(group: &str, name: &str, value: Arc<AtomicI64>) {
    board().handles.push((group.to_owned(), name.to_owned(), value));
}

/// Takes what a script of the current unit has printed to stderr, once it has ended.
pub fn log_script(text: &str) {
    let mut board = board();
    board.has_scripts = true;
    board.log += text;
    keep_end(&mut board.log, LOG_BYTES);
}

/// Cuts `text` to its last `most` bytes, from the start of a line on, and marks the cut.
pub fn keep_end(text: &mut String, most: usize) {
    if text.len() > most {
        let start = text.ceil_char_boundary(text.len() - most);
        text.replace_range(..text[start..].find('\n').map_or(start, |end| start + end), "…");
    }
}

pub(super) fn take_log() -> String {
    let log = std::mem::take(&mut board().log);
    if log.is_empty() { log } else { secrets::hide(log) }
}

pub(super) fn has_scripts() -> bool {
    board().has_scripts
}

/// Begins one of so many `units`, which is to read about `bytes`.
pub(super) fn begin_unit(units: usize, bytes: u64) {
    let (mut board, start) = (board(), progress::bytes_read());
    (board.units, board.bytes) = (units, [start, start + bytes]);
}

pub(super) fn end_unit(tally: &Tally) {
    let mut board = board();
    board.counters.absorb_shown(&tally.counters.user);
    board.status = tally.status.clone().or(board.status.take());
    (board.units_done, board.bytes) = (board.units_done + 1, [0, 0]);
}

pub(super) fn pulse() -> Pulse {
    let board = board();
    PULSES.fetch_add(1, Ordering::Relaxed);
    let (mut counters, mut handles) = (board.counters.clone(), UserCounters::default());
    for (group, name, value) in &board.handles {
        // The task fails of too many in its own time.
        let _ = handles.add(group, name, value.load(Ordering::Relaxed));
    }
    board.gauges.values().chain([&handles]).for_each(|own| counters.absorb_shown(own));
    let [start, end] = board.bytes;
    let of_unit = (progress::bytes_read().min(end) - start) as f64 / (end - start).max(1) as f64;
    let share =
        (board.units_done as f64 + of_unit * (1.0 - LEAST_LEFT)) / board.units.max(1) as f64;
    Pulse { share, counters, status: board.status.as_ref().map(secrets::hide) }
}
