//! Input formats: which splits the files are cut into, and which pairs those hold.

mod fixed;
mod reader;
#[cfg(test)]
pub(crate) mod tests;
mod xml;

use std::collections::HashSet;
use std::io::{self, Read};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

pub use reader::{Reader, UnitInput};

use crate::at_once;
use crate::codec::Codec;
use crate::listing::InputFile;
use crate::sequence::{self, View};
use crate::split::{self, Split, SplitSizing};
use crate::text::{Delimiter, MAX_RECORD_BYTES, utf16};
use crate::writable::{Kind, Kinds};

/// A sample that is cut by lines has no more than this.
const MOST_SAMPLED_SPLITS: usize = 64;

/// The fields of a key and of its value.
pub type Pair<'a> = (&'a [u8], &'a [u8]);

/// Something that gives pairs one at a time.
pub trait PairSource {
    /// Their kinds.
    fn kinds(&self) -> Kinds;

    /// The next pair, or `None` after the last.
    fn next_pair(&mut self) -> io::Result<Option<Pair<'_>>>;
}

/// What the records of a file are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum InputFormat {
    /// Text, each record after its offset.
    Text(Delimiter),
    /// Lines, each split at the first occurrence of this byte.
    KeyValue(u8),
    /// Bytes of this length, each record after its offset.
    FixedLength(u32),
    /// Spans from the first of these marks through the second, as keys without values.
    Xml([Vec<u8>; 2]),
    /// The pairs of sequence files.
    Sequence(View),
    /// Those if the file is one, and else text.
    Auto(Delimiter),
}

/// Where files are cut.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cutting {
    /// By size, wherever their format and codec allow.
    BySize,
    /// The same, but not if they are compressed, so that offsets are those of the whole text.
    PlainBySize,
    /// After every so many lines.
    ByLines(u64),
    /// A mapper gets several files, until they reach this size.
    Combined(u64),
}

/// Files that have been cut. A *unit* is the splits that one mapper reads.
#[derive(Serialize, Deserialize)]
pub struct FileInput {
    /// The files, in input order.
    pub files: Vec<InputFile>,
    /// Their splits, in input order.
    pub splits: Vec<Split>,
    /// What they hold.
    pub format: InputFormat,
}

impl FileInput {
    /// Cuts `files`.
    pub fn new(
        mut files: Vec<InputFile>,
        format: InputFormat,
        cutting: Cutting,
        mut sizing: SplitSizing,
    ) -> Result<Self> {
        format.ensure_valid(cutting)?;
        let (least_size, count) = (sizing.min_size, files.len());
        if sizing.sample_pieces.is_some() {
            files = files.into_iter().step_by(count.div_ceil(split::SAMPLE_FILES).max(1)).collect();
        }
        for file in files.iter_mut().filter(|file| file.codec != Codec::Plain) {
            // A sequence file's name may end in the suffix of the codec inside it.
            if format.sequence_view(file)?.is_some() {
                file.codec = Codec::Plain;
            }
        }
        if matches!(format, InputFormat::Sequence(_)) {
            sizing.min_size = sizing.min_size.max(sequence::SYNC_INTERVAL);
        }
        let cuts_bzip2 = match &format {
            _ if cutting == Cutting::PlainBySize => false,
            InputFormat::Text(delimiter) | InputFormat::Auto(delimiter) => {
                !delimiter.overlaps_itself()
            }
            format => matches!(format, InputFormat::KeyValue(_)),
        };
        if let Some(pieces) = sizing.sample_pieces {
            // A user who raises the least size past a file's has ruled out that it is cut.
            let may_cut = |file: &InputFile| file.codec == Codec::Plain && least_size < file.length;
            let splits = match cutting {
                Cutting::ByLines(lines) => {
                    split::by_lines(&files, lines)?.into_iter().take(MOST_SAMPLED_SPLITS).collect()
                }
                _ => split::sampled(&files, pieces, may_cut, |file| {
                    format.is_text() && file.codec == Codec::Plain && utf16::is_utf16(file)
                })?,
            };
            return Ok(Self { files, splits, format });
        }
        let cut = |whole: &HashSet<_>| {
            let may_cut = |file: &InputFile| {
                (file.codec == Codec::Plain || file.codec == Codec::Bzip2 && cuts_bzip2)
                    && !whole.contains(&file.location)
            };
            match cutting {
                Cutting::BySize | Cutting::PlainBySize => split::by_size(&files, sizing, may_cut),
                Cutting::ByLines(lines) => split::by_lines(&files, lines),
                Cutting::Combined(size) => split::combined(&files, size, may_cut),
            }
        };
        let mut splits = cut(&HashSet::new())?;
        // UTF-16 is not cut. Only a file that would be is worth opening to find out.
        let of_files = splits.chunk_by(|a, b| a.file == b.file);
        let divided: Vec<_> =
            of_files.filter(|own| own.len() > 1).map(|own| &files[own[0].file]).collect();
        if let Some(first) = divided.first().filter(|_| format.is_text()) {
            let look = |file: &&InputFile| utf16::is_utf16(file).then(|| file.location.clone());
            let whole: HashSet<_> =
                at_once::map(&first.location, &divided, look).into_iter().flatten().collect();
            if !whole.is_empty() {
                splits = cut(&whole)?;
            }
        }
        Ok(Self { files, splits, format })
    }

    /// Each unit in input order, to be decompressed by up to `threads`.
    pub fn units(&self, threads: usize) -> impl Iterator<Item = UnitInput<'_>> {
        let units = self.splits.chunk_by(|a, b| a.number == b.number);
        units.map(move |splits| UnitInput {
            files: &self.files,
            splits,
            format: &self.format,
            threads,
        })
    }

    /// The kinds of the pairs, which must be the same in all files.
    pub fn kinds(&self) -> Result<Kinds> {
        let of = |file| {
            Ok::<_, anyhow::Error>(
                Reader::open(file, &Split::whole(file), &self.format, 1)?.kinds(),
            )
        };
        let (InputFormat::Sequence(View::Own) | InputFormat::Auto(_), [first, others @ ..]) =
            (&self.format, &self.files[..])
        else {
            return Ok(self.format.usual_kinds());
        };
        let kinds = of(first)?;
        for other in others {
            let own = of(other)?;
            ensure!(
                own == kinds,
                "input {} holds {kinds}, but {} holds {own}; read them in separate jobs, or as text",
                first.location,
                other.location
            );
        }
        Ok(kinds)
    }
}

impl InputFormat {
    fn ensure_valid(&self, cutting: Cutting) -> Result<()> {
        match (self, cutting) {
            (Self::FixedLength(length), _)
                if !(1..=MAX_RECORD_BYTES).contains(&(*length as usize)) =>
            {
                bail!("records of a fixed length have from 1 byte to 1 GiB, not {length}")
            }
            (Self::Xml(marks), _) if marks.contains(&Vec::new()) => {
                bail!("an XML record's marks cannot be empty")
            }
            (_, Cutting::ByLines(0) | Cutting::Combined(0)) => {
                bail!("the size of a split cannot be 0")
            }
            (Self::Text(Delimiter::LineEnd) | Self::KeyValue(_), _) => Ok(()),
            (_, Cutting::ByLines(_)) => bail!("only lines can be cut by lines"),
            _ => Ok(()),
        }
    }

    fn is_text(&self) -> bool {
        !matches!(self, Self::FixedLength(_) | Self::Sequence(_))
    }

    /// The kinds of its pairs, unless a sequence file names others.
    fn usual_kinds(&self) -> Kinds {
        match self {
            Self::Text(_) | Self::Auto(_) => Kinds(Kind::Long, Kind::Text),
            Self::FixedLength(_) => Kinds(Kind::Long, Kind::Bytes),
            Self::Sequence(View::Serialized) => Kinds(Kind::Bytes, Kind::Bytes),
            Self::KeyValue(_) | Self::Xml(_) | Self::Sequence(_) => Kinds::TEXT,
        }
    }

    /// How to read `file`, if it is to be read as a sequence file.
    fn sequence_view(&self, file: &InputFile) -> Result<Option<View>> {
        match self {
            Self::Sequence(view) => Ok(Some(*view)),
            Self::Auto(_) => {
                let mut head = Vec::new();
                file.read_from(0)?.take(4).read_to_end(&mut head)?;
                Ok(sequence::is_header(&head).then_some(View::Own))
            }
            _ => Ok(None),
        }
    }
}
