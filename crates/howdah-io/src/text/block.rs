//! What ends a record, and the records of a block.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2, memmem, memrchr2};
use serde::{Deserialize, Serialize};

/// What ends a record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delimiter {
    /// LF, CR or CRLF.
    LineEnd,
    /// These bytes, of which there is at least one, matched from left to right without overlap.
    Custom(Vec<u8>),
}

impl Delimiter {
    /// The first delimiter in `bytes`.
    fn find(&self, bytes: &[u8]) -> Option<Range<usize>> {
        match self {
            Self::LineEnd => memchr2(b'\n', b'\r', bytes)
                .map(|at| at..at + if bytes[at..].starts_with(b"\r\n") { 2 } else { 1 }),
            Self::Custom(mark) => memmem::find(bytes, mark).map(|at| at..at + mark.len()),
        }
    }

    /// Where the last certain delimiter ends, given that `bytes[..searched]` held none.
    pub(super) fn end_of_last(&self, bytes: &[u8], searched: usize) -> Option<usize> {
        match self {
            Self::LineEnd => {
                // A final CR may be half of a CRLF, so it waits for the next byte.
                let certain = bytes.strip_suffix(b"\r").unwrap_or(bytes);
                let from = searched.saturating_sub(1);
                memrchr2(b'\n', b'\r', &certain[from..]).map(|at| from + at + 1)
            }
            Self::Custom(mark) => {
                let from = searched.saturating_sub(mark.len() - 1);
                memmem::find_iter(&bytes[from..], mark).last().map(|at| from + at + mark.len())
            }
        }
    }
}

/// Whole records with their delimiters. Only the last record of a stream may lack one.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) delimiter: &'a Delimiter,
    /// The position of `bytes` in the stream.
    pub(super) offset: u64,
    /// The length of a byte order mark at the front, which belongs to no record.
    pub(super) bom_length: usize,
}

impl<'a> Block<'a> {
    /// The records and their delimiters.
    pub fn bytes(self) -> &'a [u8] {
        &self.bytes[self.bom_length..]
    }

    /// The block as it is, if every record in it ends in LF alone.
    pub fn as_lf_lines(self) -> Option<&'a [u8]> {
        let bytes = self.bytes();
        let is_lf_lines = *self.delimiter == Delimiter::LineEnd
            && bytes.ends_with(b"\n")
            && memchr(b'\r', bytes).is_none();
        is_lf_lines.then_some(bytes)
    }

    /// The number of records.
    pub fn count(self) -> usize {
        match self.as_lf_lines() {
            Some(lines) => memchr_iter(b'\n', lines).count(),
            None => self.records().count(),
        }
    }

    /// Each record without its delimiter, after its offset in the (decompressed) file.
    pub fn records(self) -> impl Iterator<Item = (u64, &'a [u8])> {
        let mut rest = self.bytes();
        let mut offset = self.offset;
        std::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            let delimiter = self.delimiter.find(rest).unwrap_or(rest.len()..rest.len());
            let record = (offset, &rest[..delimiter.start]);
            rest = &rest[delimiter.end..];
            offset = self.offset + (self.bytes.len() - rest.len()) as u64;
            Some(record)
        })
    }
}
