//! The piece of a file that one mapper reads.

use serde::{Deserialize, Serialize};

use crate::listing::InputFile;

/// A byte range of one file. It owns the records whose preceding delimiter begins inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split {
    /// The file's index in the listing.
    pub file: usize,
    /// The first byte.
    pub start: u64,
    /// The number of bytes.
    pub length: u64,
    /// Hadoop's task number: longest first, ties in input order. Neighbours that share one are read
    /// by one mapper.
    pub number: u32,
}

impl Split {
    /// All of `file`, as the first of its listing.
    pub fn whole(file: &InputFile) -> Self {
        Self { file: 0, start: 0, length: file.length, number: 0 }
    }
}
