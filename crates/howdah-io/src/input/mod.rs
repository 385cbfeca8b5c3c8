//! Input formats: which splits the files are cut into, and which pairs those hold.

pub(crate) mod cutting;
mod fixed;
mod format;
mod reader;
mod sequence;
#[cfg(test)]
pub(crate) mod tests;
mod text;
mod xml;

use std::collections::HashSet;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use cutting::SplitSizing;
pub use fixed::FixedLength;
pub use format::InputFormat;
pub use reader::{Reader, UnitInput};
pub use sequence::Auto;
pub use text::KeyValue;
pub use xml::Xml;

use crate::at_once;
use crate::codec::Codec;
use crate::listing::InputFile;
use crate::split::Split;
use crate::text::utf16;
use crate::writable::Kinds;

/// A sample that is cut by lines has no more than this.
const MOST_SAMPLED_SPLITS: usize = 64;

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
        let rules = format.rules();
        rules.ensure_valid()?;
        ensure!(
            !matches!(cutting, Cutting::ByLines(0) | Cutting::Combined(0)),
            "the size of a split cannot be 0"
        );
        ensure!(
            format.has_lines() || !matches!(cutting, Cutting::ByLines(_)),
            "only lines can be cut by lines"
        );
        let (least_size, count) = (sizing.min_size, files.len());
        if sizing.sample_pieces.is_some() {
            files =
                files.into_iter().step_by(count.div_ceil(cutting::SAMPLE_FILES).max(1)).collect();
        }
        for file in files.iter_mut().filter(|file| file.codec != Codec::Plain) {
            if rules.is_container(file)? {
                file.codec = Codec::Plain;
            }
        }
        sizing.min_size = sizing.min_size.max(rules.least_split());
        let cuts_bzip2 = cutting != Cutting::PlainBySize && rules.cuts_bzip2();
        if let Some(pieces) = sizing.sample_pieces {
            // A user who raises the least size past a file's has ruled out that it is cut.
            let may_cut = |file: &InputFile| file.codec == Codec::Plain && least_size < file.length;
            let splits = match cutting {
                Cutting::ByLines(lines) => cutting::by_lines(&files, lines)?
                    .into_iter()
                    .take(MOST_SAMPLED_SPLITS)
                    .collect(),
                _ => cutting::sampled(&files, pieces, may_cut, |file| {
                    rules.is_text() && file.codec == Codec::Plain && utf16::is_utf16(file)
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
                Cutting::BySize | Cutting::PlainBySize => cutting::by_size(&files, sizing, may_cut),
                Cutting::ByLines(lines) => cutting::by_lines(&files, lines),
                Cutting::Combined(size) => cutting::combined(&files, size, may_cut),
            }
        };
        let mut splits = cut(&HashSet::new())?;
        // UTF-16 is not cut. Only a file that would be is worth opening to find out.
        let of_files = splits.chunk_by(|a, b| a.file == b.file);
        let divided: Vec<_> =
            of_files.filter(|own| own.len() > 1).map(|own| &files[own[0].file]).collect();
        if let Some(first) = divided.first().filter(|_| rules.is_text()) {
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
        let rules = self.format.rules();
        let Some((first, others)) = self.files.split_first().filter(|_| rules.may_name_kinds())
        else {
            return Ok(rules.kinds());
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
