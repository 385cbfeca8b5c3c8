//! Cutting files into splits, exactly where Hadoop's `FileInputFormat` cuts them.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::listing::InputFile;

/// A file's last split may be this much longer than the others, rather than leave a sliver.
const SLOP: f64 = 1.1;

/// Each split starts a mapper, so more than this is a mistaken split size.
const MAX_SPLITS: usize = 10_000_000;

/// A byte range of one file. It owns the records whose preceding delimiter begins inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split {
    /// The file's index in the listing.
    pub file: usize,
    /// The first byte.
    pub start: u64,
    /// The number of bytes.
    pub length: u64,
    /// Hadoop's task number: longest split first, ties in input order.
    pub number: u32,
}

/// The settings that decide the split size.
#[derive(Clone, Copy)]
pub struct SplitSizing {
    /// Splits shrink below the block size to give at least about this many.
    pub wanted: u64,
    /// The least size, which beats the other two settings.
    pub min_size: u64,
    /// The usual size.
    pub block_size: u64,
}

/// Cuts `files` into splits, in input order.
pub fn cut(files: &[InputFile], sizing: SplitSizing) -> Result<Vec<Split>> {
    let total: u64 = files.iter().map(|file| file.length).sum();
    let size = (total / sizing.wanted.max(1)).min(sizing.block_size).max(sizing.min_size).max(1);

    let mut splits = Vec::new();
    for (index, file) in files.iter().enumerate() {
        let mut start = 0;
        while file.codec.is_splittable() && (file.length - start) as f64 / size as f64 > SLOP {
            ensure!(
                splits.len() < MAX_SPLITS,
                "a split size of {size} bytes gives more than {MAX_SPLITS} splits; raise it"
            );
            splits.push(Split { file: index, start, length: size, number: 0 });
            start += size;
        }
        splits.push(Split { file: index, start, length: file.length - start, number: 0 });
    }

    let mut by_length: Vec<&mut Split> = splits.iter_mut().collect();
    by_length.sort_by_key(|split| std::cmp::Reverse(split.length));
    for (split, number) in by_length.into_iter().zip(0..) {
        split.number = number;
    }
    Ok(splits)
}
