//! Records of a fixed length. A split has those that start in it.

use std::io;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::format::{Format, Piece, Source};
use crate::MAX_RECORD_BYTES;
use crate::window::Window;
use crate::writable::{Kind, Kinds, Pair, PairSource, from_long};

const KINDS: Kinds = Kinds(Kind::Long, Kind::Bytes);

/// Bytes of this length, each record after its offset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FixedLength(pub u32);

impl Format for FixedLength {
    fn kinds(&self) -> Kinds {
        KINDS
    }

    fn open(&self, piece: Piece<'_>) -> Result<Source> {
        let window = piece.window(piece.split.start.next_multiple_of(self.0.into()), false)?;
        let reader = FixedReader { window, length: self.0 as usize, end: piece.end(), key: [0; 8] };
        Ok(Source::Pairs(Box::new(reader)))
    }

    fn ensure_valid(&self) -> Result<()> {
        ensure!(
            (1..=MAX_RECORD_BYTES).contains(&(self.0 as usize)),
            "records of a fixed length have from 1 byte to 1 GiB, not {}",
            self.0
        );
        Ok(())
    }

    fn is_text(&self) -> bool {
        false
    }
}

struct FixedReader {
    /// At the start of a record.
    window: Window<'static>,
    length: usize,
    end: u64,
    key: [u8; 8],
}

impl PairSource for FixedReader {
    fn kinds(&self) -> Kinds {
        KINDS
    }

    fn next_pair(&mut self) -> io::Result<Option<Pair<'_>>> {
        let (offset, length) = (self.window.offset(), self.length);
        self.key = from_long(offset.cast_signed());
        match if offset < self.end { self.window.peek(length)?.len() } else { 0 } {
            0 => Ok(None),
            left if left < length => Err(io::Error::other(format!(
                "its last record, at byte {offset}, has {left} of {length} bytes; \
                 does the record length count any line end?"
            ))),
            _ => Ok(Some((&self.key, self.window.take(length)?))),
        }
    }
}
