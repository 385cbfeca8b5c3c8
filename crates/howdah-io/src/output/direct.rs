//! Writes the rest of a large file past the page cache.
//!
//! Filling the cache and then cleaning it takes over ten times the processor time, and a file that
//! is to be synced gains nothing from it.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt as _;
use std::sync::Arc;

use fs_err::os::unix::fs::FileExt;
use memmap2::MmapMut;

use super::early_sync::EarlySync;
use crate::codec::Crew;

/// A huge page goes to the disk in one piece.
const PAGE_BYTES: usize = 2 << 20;

/// So many pages lie between two early syncs.
const PAGES_TO_A_SYNC: u64 = 4;

/// The caller has pages to fill while the disk is busy with a sync.
const REQUESTS: usize = 3;

/// Its threads wait for the disk while the caller fills the next page.
pub(super) struct DirectWriter {
    handles: Arc<Handles>,
    page: MmapMut,
    /// How much of the page is filled, and where it belongs in the file.
    filled: usize,
    offset: u64,
    crew: Crew<(Arc<Handles>, MmapMut, u64), MmapMut>,
    early_sync: EarlySync,
}

struct Handles {
    direct: File,
    cached: fs_err::File,
}

impl DirectWriter {
    /// Goes on with `file` at `offset`, the edge of a block, if its file system is good at that.
    pub(super) fn take_over(file: &fs_err::File, offset: u64) -> Option<Self> {
        let direct = howdah_os::open_direct(file.path())?;
        let handles = Arc::new(Handles { direct, cached: file.try_clone().ok()? });
        let crew = Crew::new(write_page, REQUESTS);
        let early_sync = EarlySync::start(file.try_clone().ok()?).ok()?;
        Some(Self { handles, page: new_page().ok()?, filled: 0, offset, crew, early_sync })
    }

    /// Takes some of `bytes`, and returns how many.
    pub(super) fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = bytes.len().min(PAGE_BYTES - self.filled);
        self.page[self.filled..][..count].copy_from_slice(&bytes[..count]);
        self.filled += count;
        if self.filled == PAGE_BYTES {
            let written = if self.crew.len() == REQUESTS { self.crew.pop() } else { None };
            let full = std::mem::replace(&mut self.page, written.unwrap_or_else(new_page)?);
            self.crew.push((self.handles.clone(), full, self.offset));
            self.offset += std::mem::take(&mut self.filled) as u64;
            if (self.offset / PAGE_BYTES as u64).is_multiple_of(PAGES_TO_A_SYNC) {
                self.early_sync.request();
            }
        }
        Ok(count)
    }

    /// Waits for all pages, and writes what is left through the cache, which takes any length.
    pub(super) fn finish(mut self) -> io::Result<()> {
        std::iter::from_fn(|| self.crew.pop()).try_for_each(|page| page.map(drop))?;
        self.handles.cached.write_all_at(&self.page[..self.filled], self.offset)?;
        self.early_sync.finish()
    }
}

fn new_page() -> io::Result<MmapMut> {
    let mut page = MmapMut::map_anon(PAGE_BYTES)?;
    howdah_os::prefer_huge_pages(page.as_mut_ptr(), PAGE_BYTES);
    Ok(page)
}

fn write_page((handles, page, offset): (Arc<Handles>, MmapMut, u64)) -> io::Result<MmapMut> {
    // A direct write fails with "invalid argument" for many causes. An ordinary one tells which.
    let direct = handles.direct.write_all_at(&page, offset);
    direct.or_else(|_| handles.cached.write_all_at(&page, offset)).map(|()| page)
}
