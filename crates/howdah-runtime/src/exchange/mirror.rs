//! Some ranges of a remote run file, copied to the disk.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};
use howdah_shuffle::Stored;

use super::packed::{CHUNK_BYTES, Packed};

/// A gap of less than this is cheaper to read than to skip.
const LEAST_GAP: u64 = 2 * CHUNK_BYTES;

/// The one file that holds the copies of a task, however many files it reads.
pub(super) struct Spool {
    file: File,
    length: AtomicU64,
}

impl Spool {
    pub(super) fn create(directory: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(directory);
        let file =
            file.with_context(|| format!("cannot create a file in {}", directory.display()))?;
        Ok(Self { file, length: 0.into() })
    }
}

pub(super) struct Mirror {
    name: String,
    length: u64,
    spool: Arc<Spool>,
    /// In order, each with its place in the spool.
    held: Vec<(Range<u64>, u64)>,
}

impl Mirror {
    pub(super) fn copy(
        file: &Packed,
        mut ranges: Vec<Range<u64>>,
        spool: Arc<Spool>,
    ) -> Result<Self> {
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, joined| {
            let is_near = next.start < joined.end + LEAST_GAP;
            joined.end = if is_near { joined.end.max(next.end) } else { joined.end };
            is_near
        });
        let mut held = Vec::new();
        for range in ranges {
            let mut place = spool.length.fetch_add(range.end - range.start, Ordering::Relaxed);
            held.push((range.clone(), place));
            file.read(range, |piece| {
                spool.file.write_all_at(piece, place).map(|()| place += piece.len() as u64)
            })?;
        }
        Ok(Self { name: file.name(), length: file.length()?, spool, held })
    }
}

impl Stored for Mirror {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn length(&self) -> Result<u64> {
        Ok(self.length)
    }

    fn fill(&self, out: &mut [u8], offset: u64) -> Result<()> {
        let end = offset + out.len() as u64;
        let found = self.held.get(self.held.partition_point(|(range, _)| range.end < end));
        let (range, place) = found
            .filter(|(range, _)| range.start <= offset)
            .with_context(|| format!("byte {offset} of {} was not fetched", self.name))?;
        howdah_io::progress::add_read(out.len());
        Ok(self.spool.file.read_exact_at(out, place + offset - range.start)?)
    }
}
