//! Gathers a stream's bytes into blocks of whole records.

use std::io::{self, ErrorKind, Read};

use super::{Block, Delimiter};
use crate::{MAX_RECORD_BYTES, progress, window};

/// Small, because a job may read thousands of tiny streams.
const FIRST_CAPACITY: usize = 8 << 10;

/// Large enough to make system calls rare, and small enough to stay in a core's cache.
const STEADY_CAPACITY: usize = 256 << 10;

/// A read buffer that holds back an unfinished record until its end arrives.
pub struct BlockBuffer {
    pub(super) delimiter: Delimiter,
    /// `bytes[..taken]` is the block last returned, and `bytes[taken..filled]` holds no delimiter.
    bytes: Vec<u8>,
    taken: usize,
    filled: usize,
    /// The position of `bytes[0]` in the stream.
    offset: u64,
    is_finished: bool,
}

impl BlockBuffer {
    /// A buffer for a stream that is about to be read from position `offset`.
    pub fn new(delimiter: Delimiter, offset: u64) -> Self {
        Self::for_length(delimiter, offset, FIRST_CAPACITY as u64 - 1)
    }

    /// The same for one that has at least `length` bytes, so that a short one takes one read.
    pub(super) fn for_length(delimiter: Delimiter, offset: u64, length: u64) -> Self {
        let bytes = vec![0; length.min(STEADY_CAPACITY as u64 - 1) as usize + 1];
        Self { delimiter, bytes, taken: 0, filled: 0, offset, is_finished: false }
    }

    /// Whether the stream has ended, and all of it has been returned.
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// Reads once, and returns the records that this completes. There may be none.
    pub fn read(&mut self, source: &mut impl Read) -> io::Result<Block<'_>> {
        self.roll()?;
        let searched = self.filled;
        let end = self.bytes.len().min(self.filled + STEADY_CAPACITY);
        match source.read(&mut self.bytes[self.filled..end]) {
            Ok(0) => (self.taken, self.is_finished) = (self.filled, true),
            Ok(count) => {
                progress::note();
                self.filled += count;
                let bytes = &self.bytes[..self.filled];
                self.taken = self.delimiter.end_of_last(bytes, searched).unwrap_or(0);
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        let bytes = &self.bytes[..self.taken];
        Ok(Block { bytes, delimiter: &self.delimiter, offset: self.offset, bom_length: 0 })
    }

    /// Reads once, and returns whatever has come, for a stream that is not text.
    pub fn read_any(&mut self, source: &mut impl Read) -> io::Result<&[u8]> {
        self.read(source)?;
        self.taken = self.filled;
        Ok(&self.bytes[..self.taken])
    }

    /// Forgets all but the first `most` bytes of an unfinished record.
    pub fn abridge(&mut self, most: usize) {
        // Its last byte may be half of a line end.
        if self.filled > self.taken + most {
            self.bytes[self.taken + most] = self.bytes[self.filled - 1];
            self.filled = self.taken + most + 1;
        }
    }

    /// Drops the last block, and makes room for another read.
    fn roll(&mut self) -> io::Result<()> {
        let was_full = self.filled == self.bytes.len();
        if self.taken > 0 {
            self.bytes.copy_within(self.taken..self.filled, 0);
            self.offset += self.taken as u64;
            self.filled -= std::mem::take(&mut self.taken);
        }
        if self.filled > MAX_RECORD_BYTES {
            return Err(io::Error::other(format!(
                "the record at byte {} is longer than the limit of 1 GiB; does it lack its delimiter?",
                self.offset
            )));
        }
        let capacity = self.bytes.len();
        if was_full && (capacity < STEADY_CAPACITY || self.filled > capacity / 2) {
            window::grow(&mut self.bytes, capacity + capacity.min(STEADY_CAPACITY))?;
        }
        Ok(())
    }
}
