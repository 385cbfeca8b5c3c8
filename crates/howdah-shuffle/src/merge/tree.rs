//! A tree of losers with offset-value codes.
//!
//! Each node remembers the loser of its match, with a *code* that says where that key first differs
//! from the key that beat it, and what it holds there. Two keys coded against the same smaller key
//! compare as their codes do, and the loser's code is then valid against the winner as well. So a
//! match is one comparison of integers unless the codes are equal, however long the keys are.

use std::hint::select_unpredictable;

use anyhow::Result;

use super::slicer::Slice;
use crate::Run;
use crate::bytes::{common_prefix, leading_word, prefetch};
use crate::run::Cursor;

/// A code is `(DEEPEST - symbol's index):13 | symbol:48 | symbol's length:3`.
const SYMBOL_BYTES: usize = 6;
const INDEX_SHIFT: u32 = 51;
const DEEPEST: usize = (1 << (64 - INDEX_SHIFT)) - 1;

/// The key equals the one that it is coded against.
const SAME: u64 = 0;
/// The key differs further in than a code can say.
const TOO_DEEP: u64 = 1;
/// The piece has no more records.
const EXHAUSTED: u64 = u64::MAX;

/// A record of a merge.
pub struct Record<'a> {
    /// The key that it was sorted by.
    pub key: &'a [u8],
    /// The bytes that came with the key.
    pub value: &'a [u8],
    /// Whether the record before it had the same key, if the merge knows.
    pub repeats_key: Option<bool>,
}

#[derive(Clone, Copy, Default)]
struct Player {
    code: u64,
    piece: usize,
}

/// The records of one slice, in key order. Its buffers serve one slice after another.
#[derive(Default)]
pub(super) struct Merge {
    pub(super) slice: Slice,
    /// Node `n` has the children `2n` and `2n + 1`; piece `p` is the leaf `p + losers.len()`.
    losers: Vec<Player>,
    winner: Player,
    /// Whether the winner has been handed out, and whether its key was the one before's.
    is_spent: bool,
    repeats_key: Option<bool>,
}

impl Merge {
    /// Reads the slice that has just been cut from `runs`, and plays the first round.
    pub(super) fn start(&mut self, runs: &[Run]) -> Result<()> {
        self.slice.load(runs)?;
        let pieces = self.slice.cursors.len();
        let nobody = Player { code: EXHAUSTED, piece: 0 };
        let mut winners = vec![nobody; 2 * pieces.max(1)];
        for piece in 0..pieces {
            let (cursor, records) = self.slice.piece(piece);
            // Coded against the empty key, which no key precedes.
            let code = if cursor.advance(records)? { code(cursor, 0) } else { EXHAUSTED };
            winners[pieces + piece] = Player { code, piece };
        }
        self.losers.resize(pieces, nobody);
        for node in (1..pieces).rev() {
            (winners[node], self.losers[node]) =
                play(winners[2 * node], winners[2 * node + 1], &self.slice.cursors);
        }
        self.winner = winners[1];
        self.put_back();
        Ok(())
    }

    /// Moves to the next record, or returns false after the last.
    #[inline(always)]
    pub(super) fn advance(&mut self) -> Result<bool> {
        if std::mem::replace(&mut self.is_spent, true) && self.winner.code != EXHAUSTED {
            self.replace_winner()?;
            self.repeats_key = Some(self.winner.code == SAME);
        }
        Ok(self.winner.code != EXHAUSTED)
    }

    /// Makes the current record the next one, as if it were the first.
    pub(super) fn put_back(&mut self) {
        (self.is_spent, self.repeats_key) = (false, None);
    }

    #[inline(always)]
    pub(super) fn record(&self) -> Record<'_> {
        let (key, value) = self.slice.record(self.winner.piece);
        Record { key, value, repeats_key: self.repeats_key }
    }

    #[inline(always)]
    fn replace_winner(&mut self) -> Result<()> {
        let piece = self.winner.piece;
        let (cursor, records) = self.slice.piece(piece);
        let has_record = cursor.advance(records)?;
        // The processor follows only so many streams by itself.
        prefetch(records, cursor.end() + 64);
        prefetch(records, cursor.end() + 128);
        let code = if has_record { code(cursor, cursor.shared()) } else { EXHAUSTED };
        let mut winner = Player { code, piece };
        // The same key from the same piece would win every match again.
        if code != SAME {
            let mut node = (self.losers.len() + piece) / 2;
            while node > 0 {
                (winner, self.losers[node]) = play(winner, self.losers[node], &self.slice.cursors);
                node /= 2;
            }
        }
        self.winner = winner;
        Ok(())
    }
}

/// The code of `cursor`'s key against a key, no greater, with which it shares `shared` bytes.
#[inline(always)]
fn code(cursor: &Cursor, shared: usize) -> u64 {
    let length = cursor.key().len();
    let index = shared / SYMBOL_BYTES;
    if shared == length {
        return SAME;
    }
    if index >= DEEPEST {
        return TOO_DEEP;
    }
    let start = index * SYMBOL_BYTES;
    let count = SYMBOL_BYTES.min(length - start);
    let symbol = leading_word(&cursor.padded_key()[start..], count) >> (64 - INDEX_SHIFT);
    ((DEEPEST - index) as u64) << INDEX_SHIFT | symbol | count as u64
}

/// Returns the winner, and the loser coded against it.
#[inline(always)]
fn play(a: Player, b: Player, cursors: &[Cursor]) -> (Player, Player) {
    if a.code == b.code {
        return break_tie(a, b, cursors);
    }
    let a_wins = a.code < b.code;
    let pick = |a: Player, b: Player| Player {
        code: select_unpredictable(a_wins, a.code, b.code),
        piece: select_unpredictable(a_wins, a.piece, b.piece),
    };
    (pick(a, b), pick(b, a))
}

/// Compares the keys beyond what their equal codes cover. Of equal keys, the earlier piece wins.
#[inline]
fn break_tie(a: Player, b: Player, cursors: &[Cursor]) -> (Player, Player) {
    let (early, late) = if a.piece < b.piece { (a, b) } else { (b, a) };
    if a.code == SAME || a.code == EXHAUSTED {
        return (early, late);
    }
    let (early_cursor, late_cursor) = (&cursors[early.piece], &cursors[late.piece]);
    let (early_key, late_key) = (early_cursor.key(), late_cursor.key());
    let known = (DEEPEST - (a.code >> INDEX_SHIFT) as usize) * SYMBOL_BYTES;
    let unknown = early_key.len().min(late_key.len()) - known;
    let shared = known
        + common_prefix(
            &early_cursor.padded_key()[known..],
            &late_cursor.padded_key()[known..],
            unknown,
        );
    let early_wins = early_key.get(shared) <= late_key.get(shared);
    let (winner, loser) = if early_wins { (early, late) } else { (late, early) };
    (winner, Player { code: code(&cursors[loser.piece], shared), piece: loser.piece })
}
