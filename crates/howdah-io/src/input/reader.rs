//! Reads the pairs of a split, in any format.

use anyhow::{Context, Result};

use super::fixed::FixedReader;
use super::xml::XmlReader;
use super::{InputFormat, PairSource};
use crate::listing::InputFile;
use crate::sequence::SequenceReader;
use crate::split::Split;
use crate::text::{Delimiter, TextReader, utf16};
use crate::window::Window;
use crate::writable::{Kind, Kinds, from_long};

/// What one mapper reads.
#[derive(Clone, Copy)]
pub struct UnitInput<'a> {
    /// All files of the input.
    pub files: &'a [InputFile],
    /// Its own splits, of which there is at least one.
    pub splits: &'a [Split],
    /// What they hold.
    pub format: &'a InputFormat,
    /// How many threads may decompress them.
    pub threads: usize,
}

impl<'a> UnitInput<'a> {
    /// The first split, and its file.
    pub fn first(self) -> (&'a InputFile, &'a Split) {
        (&self.files[self.splits[0].file], &self.splits[0])
    }

    /// What ends a record, if the format is plain text.
    pub fn delimiter(self) -> Option<&'a Delimiter> {
        if let InputFormat::Text(delimiter) = self.format { Some(delimiter) } else { None }
    }

    /// Opens each split in turn.
    pub fn readers(self) -> impl Iterator<Item = Result<Reader<'a>>> {
        self.splits.iter().map(move |split| {
            Reader::open(&self.files[split.file], split, self.format, self.threads)
        })
    }

    /// About how many bytes of records it holds.
    pub fn weight(self) -> u64 {
        self.splits
            .iter()
            .map(|split| split.length * self.files[split.file].codec.usual_expansion())
            .sum()
    }
}

/// An open split.
pub struct Reader<'a> {
    /// The file that it lies in.
    pub file: &'a InputFile,
    source: Source,
}

enum Source {
    Text(TextReader),
    KeyValue(TextReader, u8),
    Other(Box<dyn PairSource + Send>),
}

impl<'a> Reader<'a> {
    pub(super) fn open(
        file: &'a InputFile,
        split: &Split,
        format: &InputFormat,
        threads: usize,
    ) -> Result<Self> {
        let text = |delimiter| TextReader::open(file, split, delimiter, threads);
        let window = |start: u64| -> Result<_> {
            let mut decoded = file.codec.decode(file.read_from(start)?, threads);
            if start == 0 && format.is_text() {
                decoded = decoded.and_then(|text| Ok(utf16::as_utf8(text)?.0));
            }
            Ok(Window::new(decoded.with_context(|| file.unreadable())?, start))
        };
        // The offsets in a compressed file pass its stored length.
        let end =
            Some(split.start + split.length).filter(|&end| end < file.length).unwrap_or(u64::MAX);
        let source = match (format.sequence_view(file)?, format) {
            (Some(view), _) | (_, &InputFormat::Sequence(view)) => {
                Source::Other(Box::new(SequenceReader::open(file, split, view)?))
            }
            (_, InputFormat::Text(delimiter) | InputFormat::Auto(delimiter)) => {
                Source::Text(text(delimiter)?)
            }
            (_, &InputFormat::KeyValue(separator)) => {
                Source::KeyValue(text(&Delimiter::LineEnd)?, separator)
            }
            (_, &InputFormat::FixedLength(length)) => {
                let window = window(split.start.next_multiple_of(length.into()))?;
                Source::Other(Box::new(FixedReader::new(window, length, end)))
            }
            (_, InputFormat::Xml(marks)) => Source::Other(Box::new(XmlReader {
                window: window(split.start)?,
                marks: marks.clone(),
                end,
            })),
        };
        Ok(Self { file, source })
    }

    /// The kinds of its pairs.
    pub fn kinds(&self) -> Kinds {
        match &self.source {
            Source::Text(_) => Kinds(Kind::Long, Kind::Text),
            Source::KeyValue(..) => Kinds::TEXT,
            Source::Other(source) => source.kinds(),
        }
    }

    /// Its records a block at a time, if they are plain text.
    pub fn as_text(&mut self) -> Option<&mut TextReader> {
        if let Source::Text(text) = &mut self.source { Some(text) } else { None }
    }

    /// Calls `take` with each key and value, and returns how many there were.
    pub fn for_each(self, mut take: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<u64> {
        let (mut count, mut places) = (0, Vec::new());
        let (mut text, separator) = match self.source {
            Source::Text(text) => (text, None),
            Source::KeyValue(text, separator) => (text, Some(separator)),
            Source::Other(mut source) => {
                while let Some((key, value)) =
                    source.next_pair().with_context(|| self.file.unreadable())?
                {
                    count += 1;
                    take(key, value)?;
                }
                return Ok(count);
            }
        };
        while let Some(block) = text.next_block()? {
            for record in block.records(&mut places) {
                count += 1;
                let (offset, line) = (from_long(record.offset.cast_signed()), record.bytes());
                let (key, value) = match separator.map(|separator| memchr::memchr(separator, line))
                {
                    None => (&offset[..], line),
                    Some(Some(at)) => (&line[..at], &line[at + 1..]),
                    Some(None) => (line, &[][..]),
                };
                take(key, value)?;
            }
        }
        Ok(count)
    }
}
