//! Reads the pairs of a split, in any format.

use anyhow::{Context, Result};

use super::InputFormat;
use super::format::{Piece, Source};
use crate::listing::InputFile;
use crate::split::Split;
use crate::text::{Delimiter, TextReader};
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

impl<'a> Reader<'a> {
    pub(super) fn open(
        file: &'a InputFile,
        split: &Split,
        format: &InputFormat,
        threads: usize,
    ) -> Result<Self> {
        Ok(Self { file, source: format.rules().open(Piece { file, split, threads })? })
    }

    /// The kinds of its pairs.
    pub fn kinds(&self) -> Kinds {
        match &self.source {
            Source::Text(_) => Kinds(Kind::Long, Kind::Text),
            Source::KeyValue(..) => Kinds::TEXT,
            Source::Pairs(source) => source.kinds(),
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
            Source::Pairs(mut source) => {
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
