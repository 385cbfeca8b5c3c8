//! The structures that say where things are in a run file.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// The size of what describes the directory at the end of a file.
pub(super) const TRAILER_BYTES: u64 = 16;

/// Some bytes of a file, and their checksum.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Span {
    pub(crate) start: u64,
    pub(crate) length: u64,
    pub(crate) crc: u32,
}

impl Span {
    pub(super) fn range(self) -> Range<u64> {
        self.start..self.start + self.length
    }
}

/// Consecutive blocks of a run, followed by their index.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Extent {
    /// As much of its first block's fence as a range of keys can be cut by.
    pub(super) fence: Box<[u8]>,
    pub(super) start: u64,
    pub(super) index: Span,
}

/// Where the layouts of some consecutive runs are, and which partitions lie among them.
#[derive(Serialize, Deserialize)]
pub(super) struct Page {
    pub(super) partitions: Range<u32>,
    pub(super) span: Span,
}

/// A run's entry in a page.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct RunLayout {
    pub(super) partition: u32,
    pub(super) records: u64,
    /// The sum of the weights of its blocks.
    pub(super) weight: u64,
    /// The weight of its heaviest block, which decides how much memory merging it takes.
    pub(super) heaviest_block: u32,
    pub(super) extents: Vec<Extent>,
}

/// A block's value in the index.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct BlockInfo {
    pub(super) length: u32,
    /// The size of its records with whole keys, which is what a reader will make of them.
    pub(super) weight: u32,
    pub(super) records: u32,
    pub(super) crc: u32,
}
