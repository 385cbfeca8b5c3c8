//! Records of a fixed length. A split has those that start in it.

use std::io;

use super::{Pair, PairSource};
use crate::window::Window;
use crate::writable::{Kind, Kinds, from_long};

pub(super) struct FixedReader {
    window: Window<'static>,
    length: usize,
    end: u64,
    key: [u8; 8],
}

impl FixedReader {
    /// `window` is at the start of a record.
    pub(super) fn new(window: Window<'static>, length: u32, end: u64) -> Self {
        Self { window, length: length as usize, end, key: [0; 8] }
    }
}

impl PairSource for FixedReader {
    fn kinds(&self) -> Kinds {
        Kinds(Kind::Long, Kind::Bytes)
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
