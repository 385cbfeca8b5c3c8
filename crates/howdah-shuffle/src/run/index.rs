//! Finds the blocks of a run.

use anyhow::Result;

use super::layout::{BlockInfo, Span};
use super::reader::Run;
use super::record::Cursor;

/// Walks the blocks of a run's window, holding one extent's index at a time.
pub(crate) struct BlockIndex<'a> {
    run: &'a Run,
    pub(super) next_extent: usize,
    index: Vec<u8>,
    cursor: Cursor,
    /// The current block.
    pub(crate) span: Span,
    pub(crate) weight: usize,
    pub(super) records: u64,
}

impl<'a> BlockIndex<'a> {
    /// Starts before the first block.
    pub(crate) fn new(run: &'a Run) -> Result<Self> {
        let (index, cursor, span) = Default::default();
        let mut index = Self { run, next_extent: 0, index, cursor, span, weight: 0, records: 0 };
        for _ in 0..run.window.skipped_blocks {
            index.advance()?;
        }
        Ok(index)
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
        (self.weight, self.records) = (info.weight as usize, info.records.into());
        Ok(self.run.window.keys.ends_after(self.fence()))
    }

    /// The current block's fence.
    pub(crate) fn fence(&self) -> &[u8] {
        self.cursor.key()
    }
}
