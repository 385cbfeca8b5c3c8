//! A file that is written once, from front to back, and synced before it is published.

use std::io::{self, Write};
use std::num::NonZeroU64;
use std::path::Path;

use rustix::fs::Advice;

/// How much is written between two requests for write-back.
const WRITE_BACK_STEP: u64 = 8 << 20;

/// How far behind the end each request reaches, to free the pages that earlier ones cleaned.
const WRITE_BACK_REACH: u64 = 16 * WRITE_BACK_STEP;

/// A smaller file takes up too little of the cache to be worth a call.
const LEAST_RELEASED_BYTES: u64 = 1 << 20;

/// Starts to write the dirty pages of `file`, which has `length` bytes, and frees its clean ones.
pub fn release(file: &std::fs::File, length: u64) {
    if length >= LEAST_RELEASED_BYTES {
        // It is only a hint.
        let _ = rustix::fs::fadvise(file, 0, None, Advice::DontNeed);
    }
}

/// Writes through to the disk as it goes.
///
/// The closing sync then has little left to do, and a large output recycles a few pages of the
/// cache where it would otherwise claim fresh memory for every byte.
pub struct OutputFile {
    file: fs_err::File,
    written: u64,
    is_durable: bool,
}

impl OutputFile {
    /// Creates `path`, which must not exist. One that is not durable stays in the page cache.
    pub fn create(path: &Path, is_durable: bool) -> io::Result<Self> {
        Ok(Self { file: fs_err::File::create_new(path)?, written: 0, is_durable })
    }

    /// Appends `bytes`, unbuffered.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)?;
        let steps_before = self.written / WRITE_BACK_STEP;
        self.written += bytes.len() as u64;
        if self.is_durable && self.written / WRITE_BACK_STEP > steps_before {
            let end = self.written - self.written % WRITE_BACK_STEP;
            let start = end.saturating_sub(WRITE_BACK_REACH);
            // This starts writing dirty pages and frees clean ones. It is only a hint.
            let length = NonZeroU64::new(end - start);
            let _ = rustix::fs::fadvise(self.file.file(), start, length, Advice::DontNeed);
        }
        Ok(())
    }

    /// Starts to write what is left, and returns the number of bytes appended.
    pub fn finish(self) -> u64 {
        if self.is_durable {
            release(self.file.file(), self.written);
        }
        self.written
    }
}
