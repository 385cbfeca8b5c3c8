//! Moves a split's edges to the edges of records.

use std::io;
use std::ops::Range;

use memchr::{memchr2, memmem};

use super::Delimiter;
use crate::store::OpenFile;

/// Most records end within one such read.
const WINDOW: u64 = if cfg!(test) { 4 } else { 16 << 10 };

/// The bytes of the records that belong to `split`, in a file of `length` bytes.
///
/// A record belongs to the split in which the delimiter before it begins, CRLF counting as its LF.
/// Neighbours compute their common edge in the same way, so no byte is lost or read twice.
pub(super) fn owned_range(
    file: &dyn OpenFile,
    length: u64,
    split: Range<u64>,
    delimiter: &Delimiter,
) -> io::Result<Range<u64>> {
    let text = Text { file, length };
    let first_record = |within: Range<u64>| match delimiter {
        Delimiter::LineEnd => text.after_line_end(within),
        Delimiter::Custom(mark) => text.after_mark(within, mark),
    };
    let start = if split.start == 0 { Some(0) } else { first_record(split.clone())? };
    let Some(start) = start else { return Ok(length..length) };
    Ok(start..first_record(split.end..length)?.unwrap_or(length))
}

struct Text<'a> {
    file: &'a dyn OpenFile,
    length: u64,
}

impl Text<'_> {
    fn after_line_end(&self, within: Range<u64>) -> io::Result<Option<u64>> {
        let mut from = within.start;
        while from < within.end {
            let to = within.end.min(from + WINDOW);
            let bytes = self.read(from..to + 1)?;
            let Some(at) = memchr2(b'\n', b'\r', &bytes[..(to - from) as usize]) else {
                from = to;
                continue;
            };
            from += at as u64 + 1;
            if !bytes[at..].starts_with(b"\r\n") {
                return Ok(Some(from));
            }
        }
        Ok(None)
    }

    fn after_mark(&self, within: Range<u64>, mark: &[u8]) -> io::Result<Option<u64>> {
        let overhang = mark.len() as u64 - 1;
        let mut from = self.parse_start(within.start, mark)?;
        while from < within.end {
            let to = within.end.min(from + WINDOW);
            let mut next = to;
            for at in memmem::find_iter(&self.read(from..to + overhang)?, mark) {
                let begin = from + at as u64;
                let end = begin + mark.len() as u64;
                if begin >= within.start {
                    return Ok(Some(end));
                }
                next = next.max(end);
            }
            from = next;
        }
        Ok(None)
    }

    /// The nearest position at or before `position` that no occurrence of `mark` straddles.
    ///
    /// A mark such as `\n\n` can overlap itself. Only from such a position does a search find the
    /// same delimiters as one from the start of the file.
    fn parse_start(&self, mut position: u64, mark: &[u8]) -> io::Result<u64> {
        let overhang = mark.len() as u64 - 1;
        loop {
            let from = position.saturating_sub(WINDOW + overhang);
            let bytes = self.read(from..position + overhang)?;
            while from == 0 || position >= from + overhang {
                let at = (position - from) as usize;
                let mut straddling = at.saturating_sub(overhang as usize)..at;
                match straddling.find(|&begin| bytes[begin..].starts_with(mark)) {
                    Some(begin) => position = from + begin as u64,
                    None => return Ok(position),
                }
            }
        }
    }

    fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        crate::progress::note();
        let mut bytes = vec![0; range.end.min(self.length).saturating_sub(range.start) as usize];
        self.file.read_at(&mut bytes, range.start.min(self.length))?;
        Ok(bytes)
    }
}
