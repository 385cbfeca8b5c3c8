//! Reads a sequence file, or one split of it.

use std::io::{self, Read};

use anyhow::{Context, Result};
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::header::Header;
use super::{MARKER_BYTES, SYNC_ESCAPE};
use crate::MAX_RECORD_BYTES;
use crate::codec::Codec;
use crate::listing::InputFile;
use crate::split::Split;
use crate::window::{Window, damaged};
use crate::writable::{Kind, Kinds, Pair, PairSource, typed_bytes, vint};

/// What a reader makes of keys and values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum View {
    /// Fields of the kinds that the file names.
    Own,
    /// Text, as Java would print them.
    Text,
    /// Their serialized bytes, whatever their classes.
    Serialized,
}

/// The pairs of a sequence file. A split has those that follow the syncs that start in it.
pub struct SequenceReader<'a> {
    window: Window<'a>,
    header: Header,
    view: View,
    /// The first sync from here on belongs to a later split.
    end: u64,
    /// The records of the current block that are still to come.
    left_in_block: i64,
    /// For the keys, and for the values.
    columns: [Column; 2],
}

struct Column {
    /// Absent if the fields are passed on as they are stored.
    kind: Option<Kind>,
    /// The current block's lengths and fields, or a record's value, once decompressed.
    lengths: Vec<u8>,
    bytes: Vec<u8>,
    /// How much of those two has been read.
    read: (usize, usize),
    number: [u8; 8],
    text: Vec<u8>,
}

impl<'a> SequenceReader<'a> {
    /// Reads all of `stored`.
    pub fn new(stored: impl Read + Send + 'a, view: View) -> io::Result<Self> {
        let mut window = Window::new(stored, 0);
        let header = Header::read(&mut window)?;
        let columns =
            [Column::new(&header.classes[0], view)?, Column::new(&header.classes[1], view)?];
        Ok(Self { window, header, view, end: u64::MAX, left_in_block: 0, columns })
    }

    /// Reads `split`, which lies in `file`.
    pub(crate) fn open(file: &InputFile, split: &Split, view: View) -> Result<Self> {
        let mut reader = Self::new(file.read_from(0)?, view).with_context(|| file.unreadable())?;
        reader.end = split.start + split.length;
        if split.start > 0 {
            let start = split.start.max(reader.window.offset());
            reader.window = Window::new(file.read_from(start)?, start);
            reader.find_sync().with_context(|| file.unreadable())?;
        }
        Ok(reader)
    }

    /// Moves to the first sync of the split. If there is none, nothing is left to read.
    fn find_sync(&mut self) -> io::Result<()> {
        let sync = [&SYNC_ESCAPE[..], &self.header.marker].concat();
        while self.window.offset() < self.end {
            let bytes = self.window.peek(sync.len())?;
            match (memmem::find(bytes, &sync), bytes.len().checked_sub(sync.len())) {
                (Some(at), _) => return self.window.take(at).map(drop),
                (None, Some(searched)) => self.window.take(searched + 1)?,
                (None, None) => break,
            };
        }
        self.window = Window::new(io::empty(), 0);
        Ok(())
    }

    /// Passes over syncs, and returns whether a record or a block of this split follows.
    fn advance(&mut self) -> io::Result<bool> {
        let mut has_sync = false;
        while self.window.peek(SYNC_ESCAPE.len())?.starts_with(&SYNC_ESCAPE) {
            let start = self.window.offset();
            // The split that a damaged sync is in cannot find it, so this one must object.
            if self.window.peek(4 + MARKER_BYTES)?.get(4..4 + MARKER_BYTES)
                != Some(&self.header.marker)
            {
                return Err(self.malformed());
            }
            if start >= self.end {
                return Ok(false);
            }
            self.window.take(4 + MARKER_BYTES)?;
            has_sync = true;
        }
        match self.window.bytes().is_empty() {
            false if self.header.has_blocks && !has_sync => Err(self.malformed()),
            is_empty => Ok(!is_empty),
        }
    }

    fn read_block(&mut self) -> io::Result<()> {
        self.left_in_block = vint::read(&mut self.window)?;
        let offset = self.window.offset();
        for column in &mut self.columns {
            for buffer in [&mut column.lengths, &mut column.bytes] {
                let length = checked_length(vint::read(&mut self.window)?)
                    .ok_or_else(|| malformed(offset))?;
                self.header.codec.decompress(self.window.take(length)?, buffer)?;
            }
            column.read = (0, 0);
        }
        Ok(())
    }

    fn malformed(&self) -> io::Error {
        malformed(self.window.offset())
    }
}

impl PairSource for SequenceReader<'_> {
    fn kinds(&self) -> Kinds {
        let [key, value] = self.columns.each_ref().map(|column| column.kind.unwrap_or(Kind::Bytes));
        if self.view == View::Text { Kinds::TEXT } else { Kinds(key, value) }
    }

    fn next_pair(&mut self) -> io::Result<Option<Pair<'_>>> {
        while self.left_in_block == 0 {
            let is_unread =
                |column: &Column| column.read != (column.lengths.len(), column.bytes.len());
            if self.header.has_blocks && self.columns.iter().any(is_unread) {
                return Err(self.malformed());
            }
            if !self.advance()? {
                return Ok(None);
            }
            if !self.header.has_blocks {
                break;
            }
            self.read_block()?;
        }
        let (offset, view) = (self.window.offset(), self.view);
        let [keys, values] = &mut self.columns;
        let pair = if self.header.has_blocks {
            self.left_in_block -= 1;
            keys.next_of_block(view).zip(values.next_of_block(view))
        } else {
            let lengths = [self.window.take_i32()?, self.window.take_i32()?];
            let [Some(length), Some(key_length)] =
                lengths.map(|length| checked_length(length.into()))
            else {
                return Err(malformed(offset));
            };
            let (key, mut value) = self
                .window
                .take(length)?
                .split_at_checked(key_length)
                .ok_or_else(|| malformed(offset))?;
            if self.header.codec != Codec::Plain {
                self.header.codec.decompress(value, &mut values.bytes)?;
                value = &values.bytes;
            }
            let key = field(keys.kind, view, key, &mut keys.number, &mut keys.text);
            key.zip(field(values.kind, view, value, &mut values.number, &mut values.text))
        };
        pair.map(Some).ok_or_else(|| malformed(offset))
    }
}

impl Column {
    fn new(class: &str, view: View) -> io::Result<Self> {
        let unknown = || {
            io::Error::other(format!(
                "it holds the Java class {class}, which is not supported; \
                 SequenceFileAsBinaryInputFormat gives its serialized bytes"
            ))
        };
        let kind = (view != View::Serialized)
            .then(|| Kind::of_class(class).ok_or_else(unknown))
            .transpose()?;
        let (lengths, bytes, read, number, text) = Default::default();
        Ok(Self { kind, lengths, bytes, read, number, text })
    }

    fn next_of_block(&mut self, view: View) -> Option<&[u8]> {
        let mut lengths = &self.lengths[self.read.0..];
        let length = checked_length(vint::take(&mut lengths)?)?;
        let stored = self.bytes[self.read.1..].get(..length)?;
        self.read = (self.lengths.len() - lengths.len(), self.read.1 + length);
        field(self.kind, view, stored, &mut self.number, &mut self.text)
    }
}

/// What `view` makes of `stored`, unless that is malformed. The last two are buffers.
#[inline]
fn field<'a>(
    kind: Option<Kind>,
    view: View,
    stored: &'a [u8],
    number: &'a mut [u8; 8],
    text: &'a mut Vec<u8>,
) -> Option<&'a [u8]> {
    let Some(kind) = kind else { return Some(stored) };
    let field = kind.deserialize(stored, number)?;
    if kind == Kind::TypedBytes && !typed_bytes::is_value(field) {
        return None;
    }
    Some(if view == View::Text { kind.text(field, text) } else { field })
}

fn checked_length(length: i64) -> Option<usize> {
    usize::try_from(length).ok().filter(|&length| length <= MAX_RECORD_BYTES)
}

fn malformed(offset: u64) -> io::Error {
    damaged(format_args!("a malformed record or sync lies near byte {offset}"))
}
