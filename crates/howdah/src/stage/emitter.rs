use anyhow::{Error, Result};
use howdah_io::progress;
use howdah_shuffle::FoldBatch;
use serde::Serialize;

use super::Lane;
use super::folding::FoldExit;
use super::router::{PairBatch, Router};
use crate::codec::{self, Form};
use crate::failure::OFFSET;
use crate::{Emit, Format, SideOutput, Task};

/// Takes the pairs of a mapper or a reducer, and its counts.
///
/// Its methods return no error. If one fails, the job does as soon as the record is done.
pub struct Emitter<'a, K, V> {
    lane: &'a Lane<'a>,
    route: Route<'a, K, V>,
    pub(super) emitted: u64,
}

/// Where the pairs at the end of a stage go.
pub(crate) enum Exit<'a, V> {
    Fold(&'a dyn FoldExit<V>),
    Shuffle(&'a Router<'a>),
    Part(&'a Format),
}

impl<V> Clone for Exit<'_, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V> Copy for Exit<'_, V> {}

/// An exit with what waits for it. `emit` is generic over what it borrows, so this cannot be a
/// trait.
enum Route<'a, K, V> {
    /// Each value goes with the offset of its record, since it is folded later. `key` is a buffer.
    Fold {
        exit: &'a dyn FoldExit<V>,
        batch: FoldBatch<(u64, V)>,
        key: Vec<u8>,
    },
    Shuffle {
        router: &'a Router<'a>,
        batch: PairBatch,
    },
    Part {
        format: &'a Format,
        bytes: Vec<u8>,
    },
    /// To the next mapper of the same stage.
    Next(&'a mut dyn FnMut(K, V) -> Result<()>),
    /// Nowhere any more. The error is there until it has been returned.
    Failed(Option<Error>),
}

impl<V> Emitter<'_, (), V> {
    /// Emits a value without a key. As text, it is then all of its line.
    #[inline(always)]
    pub fn emit_value(&mut self, value: impl Emit<Owned = V>) {
        self.emit((), value);
    }
}

impl<'a, K, V> Emitter<'a, K, V> {
    /// Emits a pair. Strings and references are copied from where they are, with no allocation.
    ///
    /// [`Emit`] lists what can be given, and which types the next step then gets.
    #[inline(always)]
    pub fn emit(&mut self, key: impl Emit<Owned = K>, value: impl Emit<Owned = V>) {
        self.emitted += 1;
        let result = match &mut self.route {
            Route::Fold { batch, key: buffer, .. } => {
                if std::mem::needs_drop::<V>() && batch.is_empty() {
                    batch.expect_values_of(codec::weigh(&value.view(), buffer));
                }
                let value = (OFFSET.get(), value.into_owned());
                match key.as_compact() {
                    Some(key) => Ok(batch.push(key, value)),
                    None => {
                        buffer.clear();
                        Form::Key.encode(&key.view(), buffer).map(|()| batch.push(buffer, value))
                    }
                }
            }
            Route::Shuffle { router, batch } => {
                progress::note();
                router.encode(&key, &value, batch).map(|()| batch.size() >= self.lane.buffer_bytes)
            }
            Route::Part { format, bytes } => {
                progress::note();
                format.write(&key, &value, bytes).map(|()| bytes.len() >= self.lane.buffer_bytes)
            }
            Route::Next(next) => next(key.into_owned(), value.into_owned()).map(|()| false),
            Route::Failed(_) => Ok(false),
        };
        match result {
            Ok(false) => {}
            Ok(true) => self.flush(),
            Err(error) => self.fail(error),
        }
    }

    /// Emits a pair to a side output.
    pub fn emit_to<K2, V2>(
        &mut self,
        side: &SideOutput<K2, V2>,
        key: impl Emit<Owned = K2>,
        value: impl Emit<Owned = V2>,
    ) {
        progress::note();
        let write = |bytes: &mut Vec<u8>| side.format.write(&key, &value, bytes);
        self.lane
            .write_side(&side.folder, &side.format, write)
            .unwrap_or_else(|error| self.fail(error));
    }

    /// Adds 1 to the counter of a variant of an enum that derives `Serialize`.
    ///
    /// The report shows it under the name of the enum, and the variant's name for serde.
    #[inline]
    pub fn count<E: Serialize + 'static>(&mut self, counter: E) {
        self.count_by(counter, 1);
    }

    /// Adds `amount` to the same.
    pub fn count_by<E: Serialize + 'static>(&mut self, counter: E, amount: i64) {
        progress::note();
        let result = self.lane.counters.borrow_mut().add_variant(&counter, amount);
        result.unwrap_or_else(|error| self.fail(error));
    }

    /// Adds `amount` to a counter by its names. A [`Counter`](crate::Counter) saves looking them
    /// up.
    pub fn count_named(&mut self, group: &str, name: &str, amount: i64) {
        progress::note();
        let result = self.lane.counters.borrow_mut().add(group, name, amount);
        result.unwrap_or_else(|error| self.fail(error));
    }

    /// The split or the partition that the pairs come from.
    pub fn task(&self) -> Task<'a> {
        self.lane.task
    }

    pub(super) fn new(lane: &'a Lane<'a>, exit: &Exit<'a, V>) -> Self {
        let route = match *exit {
            Exit::Fold(exit) => Route::Fold { exit, batch: FoldBatch::default(), key: Vec::new() },
            Exit::Shuffle(router) => Route::Shuffle { router, batch: PairBatch::default() },
            Exit::Part(format) => Route::Part { format, bytes: Vec::new() },
        };
        Self { lane, route, emitted: 0 }
    }

    pub(crate) fn feeding(lane: &'a Lane<'a>, next: &'a mut dyn FnMut(K, V) -> Result<()>) -> Self {
        Self { lane, route: Route::Next(next), emitted: 0 }
    }

    pub(crate) fn lane(&self) -> &'a Lane<'a> {
        self.lane
    }

    /// Returns the first error of any method, once.
    #[inline(always)]
    pub(crate) fn check(&mut self) -> Result<()> {
        match &mut self.route {
            Route::Failed(error) => error.take().map_or(Ok(()), Err),
            _ => Ok(()),
        }
    }

    /// Passes on all that waits.
    #[inline(never)]
    pub(super) fn flush(&mut self) {
        progress::note();
        let lane = self.lane;
        let result = match &mut self.route {
            Route::Fold { exit, batch, .. } => exit.absorb(batch, lane),
            Route::Shuffle { router, batch } => router.send_batch(batch, lane),
            Route::Part { bytes, .. } => lane.outlet.write(None, bytes).map(|()| bytes.clear()),
            Route::Next(_) | Route::Failed(_) => Ok(()),
        };
        result.unwrap_or_else(|error| self.fail(error));
    }

    #[cold]
    fn fail(&mut self, error: Error) {
        if !matches!(self.route, Route::Failed(_)) {
            self.route = Route::Failed(Some(error));
        }
    }
}
