//! Finds the runs of a file, and checks whatever it reads.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use fs_err::File;
use fs_err::os::unix::fs::FileExt;
use serde::de::DeserializeOwned;

use super::layout::{Extent, Page, RunLayout, Span, TRAILER_BYTES};
use super::window::Window;
use crate::partition::KeyRange;

/// Layouts are loaded for this many partitions at a time, however many there are.
const PARTITIONS_AT_ONCE: u32 = 128;

/// Each partition of `range` with its runs, if any, in the order of `files` and then as written.
pub fn partitions(
    files: &[RunFile],
    mut range: Range<u32>,
) -> impl Iterator<Item = Result<(u32, Vec<Run>)>> {
    let mut loaded = VecDeque::new();
    std::iter::from_fn(move || {
        let partition = range.next()?;
        if loaded.is_empty() {
            let batch = partition..range.end.min(partition + PARTITIONS_AT_ONCE);
            loaded.resize_with(batch.len(), Vec::new);
            for file in files {
                match file.runs(batch.clone()) {
                    Ok(runs) => runs
                        .into_iter()
                        .for_each(|run| loaded[(run.partition() - partition) as usize].push(run)),
                    Err(error) => return Some(Err(error)),
                }
            }
        }
        Some(Ok((partition, loaded.pop_front()?)))
    })
}

/// The error of scratch that no longer holds what was written to it. It has the file's name.
#[derive(Debug, thiserror::Error)]
#[error("scratch data in {0} is damaged or gone; check that disk")]
pub struct Damaged(pub String);

/// Where the bytes of a run file are.
pub trait Stored: Send + Sync {
    /// What an error calls it.
    fn name(&self) -> String;

    /// Its size.
    fn length(&self) -> Result<u64>;

    /// Fills `out` from `offset` on.
    fn fill(&self, out: &mut [u8], offset: u64) -> Result<()>;
}

impl Stored for File {
    fn name(&self) -> String {
        self.path().display().to_string()
    }

    fn length(&self) -> Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn fill(&self, out: &mut [u8], offset: u64) -> Result<()> {
        Ok(self.read_exact_at(out, offset)?)
    }
}

/// A complete file of runs, open for reading.
pub struct RunFile {
    pub(super) file: Arc<CheckedFile>,
    pub(super) pages: Vec<Page>,
    pub(super) directory: Span,
}

impl RunFile {
    /// Opens the file that a [`RunWriter`](crate::RunWriter) left at `path`.
    pub fn open(path: &Path) -> Result<Self> {
        Self::over(File::open(path)?)
    }

    /// The same for such a file elsewhere.
    pub fn over(stored: impl Stored + 'static) -> Result<Self> {
        let file = CheckedFile(Box::new(stored));
        let directory = file.directory()?;
        Ok(Self { pages: file.read_value(directory)?, file: Arc::new(file), directory })
    }

    /// All bytes that it takes to open the file, and to read the `keys` of the `wanted` partitions.
    pub fn bytes_for(&self, wanted: Range<u32>, keys: &KeyRange) -> Result<Vec<Range<u64>>> {
        let mut ranges: Vec<_> = self.pages_of(&wanted).map(|page| page.span.range()).collect();
        ranges.push(self.directory.start..self.file.0.length()?);
        self.runs(wanted)?.iter().for_each(|run| ranges.extend(run.bytes_within(keys)));
        Ok(ranges)
    }

    fn pages_of(&self, wanted: &Range<u32>) -> impl Iterator<Item = &Page> {
        let may_hold =
            |page: &&Page| page.partitions.start < wanted.end && wanted.start < page.partitions.end;
        self.pages.iter().filter(may_hold)
    }

    /// The runs of the partitions in `wanted`, in the order written.
    pub(crate) fn runs(&self, wanted: Range<u32>) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        for page in self.pages_of(&wanted) {
            let layouts: Vec<RunLayout> = self.file.read_value(page.span)?;
            let layouts = layouts.into_iter().filter(|layout| wanted.contains(&layout.partition));
            runs.extend(layouts.map(|layout| Run {
                file: self.file.clone(),
                layout,
                window: Window::default(),
            }));
        }
        Ok(runs)
    }
}

/// A sorted sequence of records, in an open file. It is never empty.
pub struct Run {
    pub(crate) file: Arc<CheckedFile>,
    pub(super) layout: RunLayout,
    pub(crate) window: Window,
}

impl Run {
    /// The partition of all its records.
    pub(crate) fn partition(&self) -> u32 {
        self.layout.partition
    }

    /// The number of its records.
    pub(crate) fn records(&self) -> u64 {
        self.layout.records
    }

    /// The number of bytes that it takes up in its file.
    pub fn stored_bytes(&self) -> u64 {
        let extents = self.layout.extents.iter();
        let size = |extent: &Extent| extent.index.start + extent.index.length - extent.start;
        self.window.stored_bytes.unwrap_or_else(|| extents.map(size).sum())
    }

    /// About the size of its records once they are decoded.
    pub fn weight(&self) -> u64 {
        self.layout.weight
    }

    pub(crate) fn heaviest_block(&self) -> usize {
        self.layout.heaviest_block as usize
    }
}

/// A file whose every read is held to a checksum.
pub(crate) struct CheckedFile(pub(super) Box<dyn Stored>);

impl CheckedFile {
    /// Fills `out` with `spans`, one after another. Neighbours in the file share a read.
    pub(crate) fn read_spans(&self, spans: &[Span], mut out: &mut [u8]) -> Result<()> {
        for neighbours in spans.chunk_by(|a, b| a.start + a.length == b.start) {
            let length: u64 = neighbours.iter().map(|span| span.length).sum();
            self.0.fill(&mut out[..length as usize], neighbours[0].start)?;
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

    fn read_value<T: DeserializeOwned>(&self, span: Span) -> Result<T> {
        let mut bytes = Vec::new();
        self.read_span(span, &mut bytes)?;
        postcard::from_bytes(&bytes).map_err(|_| self.damaged())
    }

    fn directory(&self) -> Result<Span> {
        let end = self.0.length()?.checked_sub(TRAILER_BYTES).ok_or_else(|| self.damaged())?;
        let mut trailer = [0; TRAILER_BYTES as usize];
        self.0.fill(&mut trailer, end)?;
        let length = u64::from_le_bytes(trailer[..8].try_into()?);
        let crc = u32::from_le_bytes(trailer[8..12].try_into()?);
        // The length is about to decide an allocation.
        let is_sound = crc32fast::hash(&trailer[..12]).to_le_bytes() == trailer[12..];
        let start = end.checked_sub(length).filter(|_| is_sound).ok_or_else(|| self.damaged())?;
        Ok(Span { start, length, crc })
    }

    pub(super) fn damaged(&self) -> anyhow::Error {
        Damaged(self.0.name()).into()
    }
}
