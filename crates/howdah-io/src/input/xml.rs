//! `StreamXmlRecordReader`: spans between two marks. A split has those that start in it.

use std::io;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::format::{Format, Piece, Source};
use crate::MAX_RECORD_BYTES;
use crate::window::Window;
use crate::writable::{Kinds, Pair, PairSource};

/// Spans from the first of these marks through the second, as keys without values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Xml(pub [Vec<u8>; 2]);

impl Format for Xml {
    fn kinds(&self) -> Kinds {
        Kinds::TEXT
    }

    fn open(&self, piece: Piece<'_>) -> Result<Source> {
        let window = piece.window(piece.split.start, true)?;
        Ok(Source::Pairs(Box::new(XmlReader { window, marks: self.0.clone(), end: piece.end() })))
    }

    fn ensure_valid(&self) -> Result<()> {
        ensure!(!self.0.contains(&Vec::new()), "an XML record's marks cannot be empty");
        Ok(())
    }
}

struct XmlReader {
    window: Window<'static>,
    /// Neither is empty.
    marks: [Vec<u8>; 2],
    end: u64,
}

impl PairSource for XmlReader {
    fn kinds(&self) -> Kinds {
        Kinds::TEXT
    }

    fn next_pair(&mut self) -> io::Result<Option<Pair<'_>>> {
        let [begin, end] = &self.marks;
        if self.window.offset() == 0 {
            crate::text::ensure_text(self.window.peek(256)?).map_err(io::Error::other)?;
        }
        loop {
            let bytes = self.window.peek(begin.len())?;
            let (found, is_at_end) = (search(bytes, 0, begin), bytes.len() < begin.len());
            let (Ok(passed) | Err(passed)) = found;
            self.window.take(passed)?;
            if is_at_end || self.window.offset() >= self.end {
                return Ok(None);
            }
            if found.is_ok() {
                break;
            }
        }
        let (offset, mut searched) = (self.window.offset(), 0);
        loop {
            let bytes = self.window.peek(searched + end.len())?;
            match search(bytes, searched, end) {
                Ok(at) => return Ok(Some((self.window.take(at + end.len())?, &[]))),
                Err(next) if bytes.len() >= searched + end.len() && next <= MAX_RECORD_BYTES => {
                    searched = next
                }
                Err(_) => {
                    return Err(io::Error::other(format!(
                        "the record at byte {offset} has no `{}` after it, or none within 1 GiB; \
                         is the file cut short?",
                        String::from_utf8_lossy(end)
                    )));
                }
            }
        }
    }
}

/// Where `mark` starts, or else where to search on once there are more bytes.
///
/// Like Hadoop, it does not look again at the bytes of a partial match, nor at the one after them.
fn search(bytes: &[u8], mut from: usize, mark: &[u8]) -> Result<usize, usize> {
    while let Some(at) = memchr::memchr(mark[0], &bytes[from..]).map(|at| from + at) {
        match mark.iter().zip(&bytes[at..]).position(|(wanted, byte)| wanted != byte) {
            Some(mismatch) => from = at + mismatch + 1,
            None if at + mark.len() <= bytes.len() => return Ok(at),
            None => return Err(at),
        }
    }
    Err(bytes.len())
}
