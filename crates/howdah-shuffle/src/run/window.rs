//! Narrows a run to a range of keys, which is how a total order gets its partitions.

use std::ops::Range;

use anyhow::Result;

use super::layout::{RunLayout, Span};
use super::{BlockIndex, Cursor, Run};
use crate::partition::KeyRange;

/// The part of a run that is read. By default it is the whole.
///
/// Only its first and last block can hold keys outside the range.
#[derive(Default)]
pub(crate) struct Window {
    pub(crate) keys: KeyRange,
    /// The blocks of the first extent that come before it.
    pub(super) skipped_blocks: usize,
    pub(super) stored_bytes: Option<u64>,
}

/// A block at the edge of a window.
#[derive(Default)]
struct Edge {
    span: Span,
    fence: Vec<u8>,
}

impl Run {
    /// The records of this whole run that lie in `keys`, if there are any.
    pub fn within(&self, keys: &KeyRange) -> Result<Option<Self>> {
        let extents = self.layout.extents[self.extent_of(&keys.start)..].to_vec();
        let mut run = Self {
            file: self.file.clone(),
            layout: RunLayout { extents, ..self.layout },
            window: Window { keys: keys.clone(), ..Window::default() },
        };
        let (mut blocks, mut skipped_blocks, mut extents) = (0, 0, 0);
        let (mut records, mut weight, mut stored_bytes) = (0, 0, 0);
        let mut edges: [Edge; 2] = Default::default();
        let mut index = BlockIndex::new(&run)?;
        while index.advance()? {
            // All blocks before such a one lie below the range.
            if index.fence() < keys.start.as_slice() {
                (skipped_blocks, records, weight, stored_bytes) = (blocks, 0, 0, 0);
            }
            let edge = &mut edges[usize::from(blocks > skipped_blocks)];
            edge.span = index.span;
            index.fence().clone_into(&mut edge.fence);
            (blocks, extents) = (blocks + 1, index.next_extent);
            records += index.records;
            weight += index.weight as u64;
            stored_bytes += index.span.length;
        }
        for edge in edges.iter().take(blocks - skipped_blocks) {
            records -= run.count_outside(edge)?;
        }
        run.layout.extents.truncate(extents);
        (run.layout.records, run.layout.weight) = (records, weight);
        run.window = Window { skipped_blocks, stored_bytes: Some(stored_bytes), ..run.window };
        Ok((records > 0).then_some(run))
    }

    /// The bytes of its file that reading the records in `keys` takes.
    pub(super) fn bytes_within(&self, keys: &KeyRange) -> impl Iterator<Item = Range<u64>> {
        let extents = &self.layout.extents[self.extent_of(&keys.start)..];
        let (own, later) =
            extents.split_at(extents.partition_point(|extent| keys.ends_after(&extent.fence)));
        let blocks =
            own.first().zip(own.last()).map(|(first, last)| first.start..last.index.range().end);
        // Only the next index shows that the window has ended.
        blocks.into_iter().chain(later.first().map(|next| next.index.range()))
    }

    /// The first extent that can hold `key`.
    fn extent_of(&self, key: &[u8]) -> usize {
        self.layout.extents.partition_point(|extent| *extent.fence < *key).saturating_sub(1)
    }

    fn count_outside(&self, edge: &Edge) -> Result<u64> {
        let (keys, mut block, mut cursor) = (&self.window.keys, Vec::new(), Cursor::default());
        self.file.read_span(edge.span, &mut block)?;
        cursor.seek(0, &edge.fence);
        let mut outside = 0;
        while cursor.advance(&block)? {
            let key = cursor.key();
            outside += u64::from(key < keys.start.as_slice() || !keys.ends_after(key));
        }
        Ok(outside)
    }
}
