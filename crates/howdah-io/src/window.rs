//! A view of a stream that grows as far as a parser asks.

use std::io::{self, ErrorKind, Read};

/// The longest record that we accept.
pub const MAX_RECORD_BYTES: usize = 1 << 30;

const FIRST_CAPACITY: usize = 8 << 10;
const STEADY_CAPACITY: usize = 256 << 10;

/// It grows only as bytes arrive, so a length in a damaged file cannot decide an allocation.
pub(crate) struct Window<'a> {
    source: Box<dyn Read + Send + 'a>,
    /// `buffer[start..end]` has been read but not consumed.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// The position of `buffer[start]` in the stream.
    offset: u64,
}

impl<'a> Window<'a> {
    /// A window on `source`, which is about to be read from position `offset`.
    pub(crate) fn new(source: impl Read + Send + 'a, offset: u64) -> Self {
        Self { source: Box::new(source), buffer: Vec::new(), start: 0, end: 0, offset }
    }

    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    /// All that has been read but not consumed.
    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// The same, after reading until it is `count` bytes or the stream has ended.
    #[inline]
    pub(crate) fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        while self.end - self.start < count && self.read()? {}
        Ok(self.bytes())
    }

    /// Consumes the next `count` bytes, which the stream must have.
    #[inline]
    pub(crate) fn take(&mut self, count: usize) -> io::Result<&[u8]> {
        if self.peek(count)?.len() < count {
            return Err(cut_short());
        }
        self.start += count;
        self.offset += count as u64;
        Ok(&self.buffer[self.start - count..self.start])
    }

    /// Consumes a big-endian 32-bit number.
    #[inline]
    pub(crate) fn take_i32(&mut self) -> io::Result<i32> {
        Ok(self.take(4)?.first_chunk().map_or(0, |bytes| i32::from_be_bytes(*bytes)))
    }

    /// Reads once, and returns whether there was more.
    fn read(&mut self) -> io::Result<bool> {
        if self.end == self.buffer.len() {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
            if self.end < STEADY_CAPACITY || self.end > self.buffer.len() / 2 {
                let steady = (2 * self.buffer.len()).clamp(FIRST_CAPACITY, STEADY_CAPACITY);
                let length = self.buffer.len().max(steady).max(self.end / 2 * 3);
                grow(&mut self.buffer, length)?;
            }
        }
        loop {
            match self.source.read(&mut self.buffer[self.end..]) {
                Ok(count) => {
                    crate::progress::note();
                    self.end += count;
                    return Ok(count > 0);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }
}

/// Lengthens a buffer for one record. Where memory is capped, that fails rather than aborts.
pub(crate) fn grow(buffer: &mut Vec<u8>, length: usize) -> io::Result<()> {
    if length > buffer.capacity() {
        buffer.try_reserve_exact(length + length / 8 - buffer.len()).map_err(|_| {
            io::Error::other(format!(
                "a record of over {} MiB does not fit in memory; is the input in another format?",
                buffer.len() >> 20
            ))
        })?;
    }
    buffer.resize(length, 0);
    Ok(())
}

pub(crate) fn cut_short() -> io::Error {
    io::Error::new(ErrorKind::UnexpectedEof, "it is cut short; copy it again")
}

pub(crate) fn damaged(what: impl std::fmt::Display) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("it is damaged or misnamed: {what}"))
}
