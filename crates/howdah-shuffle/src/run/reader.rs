//! Finds the runs of a file and the blocks of a run, and checks whatever it reads.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use fs_err::File;
use fs_err::os::unix::fs::FileExt;

use super::layout::{BlockInfo, RunLayout, Span, TRAILER_BYTES};
use super::record::Cursor;

/// The runs in the file at `path` that belong to `partitions`, in the order written.
pub fn read_runs(path: &Path, partitions: Range<u32>) -> Result<Vec<Run>> {
    let file = Arc::new(RunFile(File::open(path)?));
    let layouts = file.read_directory()?.into_iter();
    let wanted = layouts.filter(|layout| partitions.contains(&layout.partition));
    Ok(wanted.map(|layout| Run { file: file.clone(), layout }).collect())
}

/// A sorted sequence of records, in an open file. It is never empty.
pub struct Run {
    pub(crate) file: Arc<RunFile>,
    pub(super) layout: RunLayout,
}

impl Run {
    /// The partition of all its records.
    pub fn partition(&self) -> u32 {
        self.layout.partition
    }

    /// The number of its records.
    pub fn records(&self) -> u64 {
        self.layout.records
    }

    /// The number of bytes that it takes up in its file.
    pub fn stored_bytes(&self) -> u64 {
        let extents = self.layout.extents.iter();
        extents.map(|extent| extent.index.start + extent.index.length - extent.start).sum()
    }

    /// About the size of its records once they are decoded.
    pub fn weight(&self) -> u64 {
        self.layout.weight
    }

    pub(crate) fn heaviest_block(&self) -> usize {
        self.layout.heaviest_block as usize
    }
}

pub(crate) struct RunFile(pub(super) File);

impl RunFile {
    /// Fills `out` with `spans`, one after another. Neighbours in the file share a read.
    pub(crate) fn read_spans(&self, spans: &[Span], mut out: &mut [u8]) -> Result<()> {
        for neighbours in spans.chunk_by(|a, b| a.start + a.length == b.start) {
            let length: u64 = neighbours.iter().map(|span| span.length).sum();
            self.0.read_exact_at(&mut out[..length as usize], neighbours[0].start)?;
            for span in neighbours {
                let (bytes, rest) = out.split_at_mut(span.length as usize);
                if crc32fast::hash(bytes) != span.crc {
                    return Err(self.damaged());
                }
                out = rest;
            }
        }
        Ok(())
    }

    /// Replaces the contents of `out` with `span`.
    pub(crate) fn read_span(&self, span: Span, out: &mut Vec<u8>) -> Result<()> {
        out.resize(span.length as usize, 0);
        self.read_spans(&[span], out)
    }

    fn read_directory(&self) -> Result<Vec<RunLayout>> {
        let end =
            self.0.metadata()?.len().checked_sub(TRAILER_BYTES).ok_or_else(|| self.damaged())?;
        let mut trailer = [0; TRAILER_BYTES as usize];
        self.0.read_exact_at(&mut trailer, end)?;
        let length = u64::from_le_bytes(trailer[..8].try_into()?);
        let crc = u32::from_le_bytes(trailer[8..].try_into()?);
        let start = end.checked_sub(length).ok_or_else(|| self.damaged())?;
        let mut directory = Vec::new();
        self.read_span(Span { start, length, crc }, &mut directory)?;
        postcard::from_bytes(&directory).map_err(|_| self.damaged())
    }

    fn damaged(&self) -> anyhow::Error {
        let path = self.0.path().display();
        anyhow!("scratch data in {path} is damaged; check that disk, and run the job again")
    }
}

/// Walks the blocks of a run, holding one extent's index at a time.
pub(crate) struct BlockIndex<'a> {
    run: &'a Run,
    next_extent: usize,
    index: Vec<u8>,
    cursor: Cursor,
    /// The current block.
    pub(crate) span: Span,
    pub(crate) weight: usize,
}

impl<'a> BlockIndex<'a> {
    /// Starts before the first block.
    pub(crate) fn new(run: &'a Run) -> Self {
        let span = Span { start: 0, length: 0, crc: 0 };
        Self { run, next_extent: 0, index: Vec::new(), cursor: Cursor::default(), span, weight: 0 }
    }

    /// Moves to the next block, or returns false after the last.
    pub(crate) fn advance(&mut self) -> Result<bool> {
        let mut start = self.span.start + self.span.length;
        while !self.cursor.advance(&self.index)? {
            let Some(extent) = self.run.layout.extents.get(self.next_extent) else {
                return Ok(false);
            };
            self.next_extent += 1;
            self.run.file.read_span(extent.index, &mut self.index)?;
            self.cursor.seek(0, &[]);
            start = extent.start;
        }
        let info: BlockInfo = bytemuck::try_pod_read_unaligned(self.cursor.value(&self.index))
            .map_err(|_| self.run.file.damaged())?;
        self.span = Span { start, length: info.length.into(), crc: info.crc };
        self.weight = info.weight as usize;
        Ok(true)
    }

    /// The key of the current block's first record.
    pub(crate) fn first_key(&self) -> &[u8] {
        self.cursor.key()
    }
}
