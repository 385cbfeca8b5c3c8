//! Cutting files into splits, exactly where Hadoop's `FileInputFormat` cuts them.

use std::cmp::Reverse;

use anyhow::{Result, ensure};

use crate::codec::Codec;
use crate::listing::InputFile;
use crate::split::Split;
use crate::text::{Delimiter, TextReader};

/// A file's last split may be this much longer than the others, rather than leave a sliver.
const SLOP: f64 = 1.1;

/// Each split starts a mapper, so more than this is a mistaken split size.
const MAX_SPLITS: usize = 10_000_000;

/// The settings that decide the split size.
#[derive(Clone, Copy)]
pub struct SplitSizing {
    /// Splits shrink below the block size to give at least about this many.
    pub wanted: u64,
    /// The least size, which beats the other two settings.
    pub min_size: u64,
    /// The usual size for a file that has no blocks of its own.
    pub block_size: u64,
    /// The most, whatever the blocks.
    pub max_size: u64,
    /// If set, only the head of each of a few files is read, in this many splits where it can be
    /// cut.
    pub sample_pieces: Option<u64>,
}

/// Cuts those of `files` that `may_cut` allows into splits of about one size.
pub(crate) fn by_size(
    files: &[InputFile],
    sizing: SplitSizing,
    may_cut: impl Fn(&InputFile) -> bool,
) -> Result<Vec<Split>> {
    let total: u64 = files.iter().map(|file| file.length).sum();
    let goal = (total / sizing.wanted.max(1)).min(sizing.max_size);
    let mut splits = Splits::default();
    for (index, file) in files.iter().enumerate() {
        let size =
            goal.min(file.block_size.unwrap_or(sizing.block_size)).max(sizing.min_size).max(1);
        let mut start = 0;
        while may_cut(file) && (file.length - start) as f64 / size as f64 > SLOP {
            splits.push(index, start, size)?;
            start += size;
        }
        splits.push(index, start, file.length - start)?;
    }
    Ok(splits.numbered())
}

/// The most files in a sample, and the bytes of all their heads.
pub(super) const SAMPLE_FILES: usize = 12;
const SAMPLE_BYTES: u64 = 2 << 20;

/// The head of each file: in `pieces` if `may_cut` allows, and all of it if it `is_whole`.
pub(super) fn sampled(
    files: &[InputFile],
    pieces: u64,
    may_cut: impl Fn(&InputFile) -> bool,
    is_whole: impl Fn(&InputFile) -> bool,
) -> Result<Vec<Split>> {
    let mut splits = Splits::default();
    for (index, file) in files.iter().enumerate() {
        let (head, pieces) = match is_whole(file) {
            true => (file.length, 1),
            false => (
                file.length.min(SAMPLE_BYTES / files.len() as u64),
                if may_cut(file) { pieces } else { 1 },
            ),
        };
        let pieces = pieces.min(head).max(1);
        for piece in 0..pieces {
            let [start, end] = [piece, piece + 1].map(|own| head * own / pieces);
            splits.push(index, start, end - start)?;
        }
    }
    Ok(splits.numbered())
}

/// Cuts `files` after every so many `lines`, as `NLineInputFormat` does.
pub(super) fn by_lines(files: &[InputFile], lines: u64) -> Result<Vec<Split>> {
    let mut splits = Splits::default();
    for (index, file) in files.iter().enumerate() {
        ensure!(
            file.codec == Codec::Plain,
            "input {} is compressed, so it cannot be cut by lines; decompress it first",
            file.location
        );
        let mut reader = TextReader::whole(file, &Delimiter::LineEnd)?;
        if reader.is_utf16 {
            splits.push(index, 0, file.length)?;
            continue;
        }
        let (mut start, mut count, mut places) = (0, 0, Vec::new());
        while let Some(block) = reader.next_block()? {
            for line in block.records(&mut places) {
                // A split starts on the line end before its first line. At byte 0 it would be taken
                // for the first, so an empty first line does not get one of its own.
                if count % lines == 0 && line.offset > 1 {
                    splits.push(index, start, line.offset - 1 - start)?;
                    start = line.offset - 1;
                }
                count += 1;
            }
        }
        if count > 0 {
            splits.push(index, start, file.length - 1 - start)?;
        }
    }
    Ok(splits.numbered())
}

/// Gives one mapper the files, or pieces of them, until they reach `size`, as
/// `CombineFileInputFormat` does.
pub(super) fn combined(
    files: &[InputFile],
    size: u64,
    may_cut: impl Fn(&InputFile) -> bool,
) -> Result<Vec<Split>> {
    let (mut splits, mut filled) = (Splits::default(), 0);
    for (index, file) in files.iter().enumerate() {
        let mut start = 0;
        loop {
            let length = match file.length - start {
                left if left <= size || !may_cut(file) => left,
                left => size.min(left / 2),
            };
            splits.is_joining = index > 0 || start > 0;
            if filled >= size {
                (splits.is_joining, filled) = (false, 0);
            }
            splits.push(index, start, length)?;
            (start, filled) = (start + length, filled + length);
            if start == file.length {
                break;
            }
        }
    }
    Ok(splits.numbered())
}

/// Splits in input order, numbered in that order.
#[derive(Default)]
struct Splits {
    all: Vec<Split>,
    /// Whether the next shares the number of the one before.
    is_joining: bool,
}

impl Splits {
    fn push(&mut self, file: usize, start: u64, length: u64) -> Result<()> {
        ensure!(
            self.all.len() < MAX_SPLITS,
            "the input is cut into more than {MAX_SPLITS} splits; make them larger"
        );
        let number = self.all.last().map_or(0, |last| last.number + u32::from(!self.is_joining));
        self.all.push(Split { file, start, length, number });
        Ok(())
    }

    /// Gives them Hadoop's numbers.
    fn numbered(mut self) -> Vec<Split> {
        let mut units: Vec<_> = self.all.chunk_by_mut(|a, b| a.number == b.number).collect();
        units
            .sort_by_cached_key(|unit| Reverse(unit.iter().map(|split| split.length).sum::<u64>()));
        for (unit, number) in units.into_iter().zip(0..) {
            unit.iter_mut().for_each(|split| split.number = number);
        }
        self.all
    }
}
