//! What the threads of one merge share: the turn at the output, handovers, and any failure.

use std::cell::Cell;
use std::collections::HashMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use anyhow::{Error, Result, anyhow};

/// Records from the front of a slice, for the thread that has the slice before.
#[derive(Default)]
pub(super) struct Handover {
    /// For each record, the lengths of its key and value, and then both.
    pub(super) records: Vec<u8>,
    /// Whether they are all that the slice has.
    pub(super) is_whole: bool,
}

/// Slices are numbered in key order, from 0.
#[derive(Default)]
pub(super) struct Relay {
    board: Mutex<Board>,
    changed: Condvar,
}

#[derive(Default)]
struct Board {
    /// The first slice whose results are not all written.
    turn: usize,
    handovers: HashMap<usize, Handover>,
    failure: Option<Error>,
}

impl Relay {
    /// Fails if another thread has.
    pub(super) fn ensure_going(&self) -> Result<()> {
        self.wait_until(|_| true).map(drop)
    }

    /// Leaves the front of `slice`. If that is all of it, waits, so that handovers cannot pile up.
    pub(super) fn hand_over(&self, slice: usize, handover: Handover) -> Result<()> {
        let is_whole = handover.is_whole;
        self.change(|board| board.handovers.insert(slice, handover));
        self.wait_until(|board| !is_whole || !board.handovers.contains_key(&slice)).map(drop)
    }

    /// Waits for the front of `slice`.
    pub(super) fn take_over(&self, slice: usize) -> Result<Handover> {
        drop(self.wait_until(|board| board.handovers.contains_key(&slice))?);
        Ok(self.change(|board| board.handovers.remove(&slice)).unwrap_or_default())
    }

    /// Waits for the turn of the slices from `first`, and passes it to the slice `next`.
    pub(super) fn pass_turn(&self, first: usize, next: usize) -> Result<()> {
        drop(self.wait_until(|board| board.turn == first)?);
        self.change(|board| board.turn = next);
        Ok(())
    }

    /// Runs a thread's `work`. If that fails or panics, no other thread goes on waiting for it.
    pub(super) fn guard(&self, work: impl FnOnce() -> Result<()>) {
        let fail =
            |error| self.change(|board| board.failure = board.failure.take().or(Some(error)));
        match panic::catch_unwind(AssertUnwindSafe(work)) {
            Ok(result) => result.unwrap_or_else(fail),
            Err(panic) => {
                fail(anyhow!("a thread of the merge panicked"));
                panic::resume_unwind(panic)
            }
        }
    }

    pub(super) fn into_result(self) -> Result<()> {
        lock(&self.board).failure.take().map_or(Ok(()), Err)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Board) -> T) -> T {
        let result = change(&mut lock(&self.board));
        self.changed.notify_all();
        result
    }

    fn wait_until(&self, is_ready: impl Fn(&Board) -> bool) -> Result<MutexGuard<'_, Board>> {
        let must_wait = |board: &mut Board| board.failure.is_none() && !is_ready(board);
        let board = self.changed.wait_while(lock(&self.board), must_wait);
        let board = board.unwrap_or_else(PoisonError::into_inner);
        match board.failure {
            None => Ok(board),
            Some(_) => Err(anyhow!("another thread has failed")),
        }
    }
}

/// A thread's way to the output of a merge.
pub struct Turn<'a, O> {
    relay: &'a Relay,
    first_slice: &'a Cell<usize>,
    output: &'a Mutex<O>,
}

impl<'a, O> Turn<'a, O> {
    pub(super) fn new(
        relay: &'a Relay,
        first_slice: &'a Cell<usize>,
        output: &'a Mutex<O>,
    ) -> Self {
        Self { relay, first_slice, output }
    }

    /// Waits until all stretches before the current one have ended, and lends the output.
    pub fn take(&self) -> Result<MutexGuard<'a, O>> {
        drop(self.relay.wait_until(|board| board.turn == self.first_slice.get())?);
        Ok(lock(self.output))
    }
}

/// A panic is recorded as a failure, which stops whoever would use what it left half done.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
