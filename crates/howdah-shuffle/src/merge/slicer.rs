//! Cuts the merged order of several runs into slices that can be merged independently.
//!
//! Records are ordered by key, then run, then position, so a cut can fall inside a hot key.
//!
//! 1. Take blocks in the order of their fences until they weigh enough. The next block's fence is
//!    the *bound*.
//! 2. In each run, only the last block taken can hold records beyond the bound. Open that one, and
//!    give the slice its records up to the bound. The rest wait for a later slice.
//! 3. Leave the whole blocks in between for the slice's own thread to read.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use anyhow::Result;

use crate::Run;
use crate::partition::KeyRange;
use crate::run::{BlockIndex, CheckedFile, Cursor, Span};

/// A place in the merged order: a key, and the run that it is of.
type Place = (Vec<u8>, usize);

pub(super) struct Slicer<'a> {
    sources: Vec<Source<'a>>,
    /// The fence of each run's next block.
    next_blocks: BinaryHeap<Reverse<Place>>,
    slice_weight: usize,
    is_done: bool,
}

impl<'a> Slicer<'a> {
    pub(super) fn new(runs: &'a [Run], slice_weight: usize) -> Result<Self> {
        let mut sources = runs.iter().map(Source::new).collect::<Result<Vec<_>>>()?;
        let mut next_blocks = BinaryHeap::new();
        for (run, source) in sources.iter_mut().enumerate() {
            if source.start()? {
                next_blocks.push(Reverse((source.index.fence().to_vec(), run)));
            }
        }
        Ok(Self { sources, next_blocks, slice_weight, is_done: false })
    }

    /// Replaces `slice` with the next one, or returns false if no record is left.
    pub(super) fn cut(&mut self, slice: &mut Slice) -> Result<bool> {
        slice.clear();
        // A fence may lie well below its block's keys, so a cut can come out empty.
        while slice.length == 0 && !self.is_done {
            let result = self.take_blocks().and_then(|()| self.fill(slice));
            // After an error the sources are astray, so no other thread may cut again.
            self.is_done = result.is_err() || self.next_blocks.is_empty();
            result?;
        }
        Ok(slice.length > 0)
    }

    fn fill(&mut self, slice: &mut Slice) -> Result<()> {
        slice.clear();
        let bound = self.next_blocks.peek().map(|Reverse(place)| place);
        for (run, source) in self.sources.iter_mut().enumerate() {
            let keys = source.keys;
            let is_within = |key: &[u8]| match bound {
                Some((bound_key, bound_run)) => (key, run) <= (bound_key, *bound_run),
                None => keys.ends_after(key),
            };
            source.give(slice, run, is_within)?;
        }
        Ok(())
    }

    fn take_blocks(&mut self) -> Result<()> {
        let mut weight = 0;
        while let Some(mut next) =
            self.next_blocks.peek_mut().filter(|_| weight <= self.slice_weight)
        {
            let Reverse((key, run)) = &mut *next;
            let source = &mut self.sources[*run];
            weight += source.index.weight;
            if source.taken.is_empty() {
                source.first_fence.clone_from(key);
            }
            source.taken.push(source.index.span);
            std::mem::swap(key, &mut source.last_fence);
            if source.index.advance()? {
                source.index.fence().clone_into(key);
            } else {
                PeekMut::pop(next);
            }
        }
        Ok(())
    }
}

/// How far the slicer has come in one run.
struct Source<'a> {
    file: &'a CheckedFile,
    keys: &'a KeyRange,
    /// At the first block that has not been taken.
    index: BlockIndex<'a>,
    /// The blocks taken for the slice being cut, and the fences of the first and the last.
    taken: Vec<Span>,
    first_fence: Vec<u8>,
    last_fence: Vec<u8>,
    /// The block that the last cut fell in. No slice has had `open[waiting_from..]`.
    open: Vec<u8>,
    waiting_from: usize,
    /// At the first waiting record, if there is one.
    cursor: Cursor,
}

impl<'a> Source<'a> {
    fn new(run: &'a Run) -> Result<Self> {
        Ok(Self {
            file: &run.file,
            keys: &run.window.keys,
            index: BlockIndex::new(run)?,
            taken: Vec::new(),
            first_fence: Vec::new(),
            last_fence: Vec::new(),
            open: Vec::new(),
            waiting_from: 0,
            cursor: Cursor::default(),
        })
    }

    /// Drops the records below the run's window. Returns whether there is a block to take.
    fn start(&mut self) -> Result<bool> {
        let has_block = self.index.advance()?;
        let start = self.keys.start.as_slice();
        if !has_block || self.index.fence() >= start {
            return Ok(has_block);
        }
        self.index.fence().clone_into(&mut self.last_fence);
        self.open_last(self.index.span)?;
        self.pass_over(|key| key < start)?;
        self.index.advance()
    }

    fn open_last(&mut self, block: Span) -> Result<()> {
        self.file.read_span(block, &mut self.open)?;
        self.waiting_from = 0;
        self.cursor.seek(0, &self.last_fence);
        self.cursor.advance(&self.open).map(drop)
    }

    /// Moves past the waiting records at the front whose keys pass `test`.
    fn pass_over(&mut self, test: impl Fn(&[u8]) -> bool) -> Result<()> {
        while test(self.cursor.key()) {
            self.waiting_from = self.cursor.end();
            if !self.cursor.advance(&self.open)? {
                break;
            }
        }
        Ok(())
    }

    /// Adds this run's records up to the bound to `slice`.
    fn give(
        &mut self,
        slice: &mut Slice,
        run: usize,
        is_within: impl Fn(&[u8]) -> bool,
    ) -> Result<()> {
        let is_waiting = self.waiting_from < self.open.len();
        if self.taken.is_empty() && !(is_waiting && is_within(self.cursor.key())) {
            return Ok(());
        }
        slice.begin_piece(
            run,
            if is_waiting { &self.cursor.key()[..self.cursor.shared()] } else { &self.first_fence },
        );

        if let Some(last) = self.taken.pop() {
            slice.append(&self.open[self.waiting_from..]);
            slice.append_unread(&mut self.taken);
            self.open_last(last)?;
        }
        let from = self.waiting_from;
        self.pass_over(is_within)?;
        slice.append(&self.open[from..self.waiting_from]);
        Ok(())
    }
}

/// The records of all runs between two bounds. Its buffers serve one slice after another.
#[derive(Default)]
pub(super) struct Slice {
    /// `bytes[..length]` holds the pieces, with gaps for the blocks that are still unread.
    bytes: Vec<u8>,
    length: usize,
    pieces: Vec<Piece>,
    /// For each piece, a cursor just before its first record.
    pub(super) cursors: Vec<Cursor>,
}

/// Consecutive records of one run.
struct Piece {
    run: usize,
    end: usize,
    unread: Vec<Span>,
    unread_at: usize,
}

impl Slice {
    /// Reads the rest of the slice.
    pub(super) fn load(&mut self, runs: &[Run]) -> Result<()> {
        self.pieces.iter().try_for_each(|piece| {
            runs[piece.run].file.read_spans(&piece.unread, &mut self.bytes[piece.unread_at..])
        })
    }

    /// The cursor of `piece`, and bytes that end where the piece ends.
    #[inline(always)]
    pub(super) fn piece(&mut self, piece: usize) -> (&mut Cursor, &[u8]) {
        (&mut self.cursors[piece], &self.bytes[..self.pieces[piece].end])
    }

    /// The key and value at the cursor of `piece`.
    #[inline(always)]
    pub(super) fn record(&self, piece: usize) -> (&[u8], &[u8]) {
        let cursor = &self.cursors[piece];
        (cursor.key(), cursor.value(&self.bytes))
    }

    fn clear(&mut self) {
        self.length = 0;
        self.pieces.clear();
        self.cursors.clear();
    }

    fn begin_piece(&mut self, run: usize, shared_bytes: &[u8]) {
        self.pieces.push(Piece { run, end: self.length, unread: Vec::new(), unread_at: 0 });
        self.cursors.push_mut(Cursor::default()).seek(self.length, shared_bytes);
    }

    fn append(&mut self, records: &[u8]) {
        let start = self.length;
        self.extend_piece(records.len());
        self.bytes[start..self.length].copy_from_slice(records);
    }

    fn append_unread(&mut self, blocks: &mut Vec<Span>) {
        let start = self.length;
        let piece = self.extend_piece(blocks.iter().map(|span| span.length as usize).sum());
        piece.unread_at = start;
        piece.unread.append(blocks);
    }

    fn extend_piece(&mut self, by: usize) -> &mut Piece {
        self.length += by;
        if self.bytes.len() < self.length {
            self.bytes.resize(self.length, 0);
        }
        let piece = self.pieces.last_mut().expect("a piece has been begun");
        piece.end = self.length;
        piece
    }
}
