//! A file that is written once, from front to back, and synced before it is published.

use std::io::{self, Write};

use super::PartTarget;
use crate::store::NewFile;

/// Whole, aligned writes of this size let the kernel use large pages and never touch one twice.
const WRITE_BYTES: usize = 256 << 10;

/// How much is written between two requests for write-back.
const WRITE_BACK_STEP: u64 = 8 << 20;

/// How far behind the end each request reaches, to free the pages that earlier ones cleaned.
const WRITE_BACK_REACH: u64 = 16 * WRITE_BACK_STEP;

/// A smaller file takes up too little of the cache to be worth a call.
const LEAST_RELEASED_BYTES: u64 = 1 << 20;

/// Starts to write the dirty pages of `file`, and frees its clean ones for later output.
pub fn release(file: &fs_err::File) -> io::Result<()> {
    let length = file.metadata()?.len();
    if length >= LEAST_RELEASED_BYTES {
        howdah_os::release_pages(file.file(), 0..length);
    }
    Ok(())
}

/// Writes through to the disk as it goes.
///
/// The closing sync then has little left to do, and a large output recycles a few pages of the
/// cache where it would otherwise claim fresh memory for every byte.
pub(super) struct OutputFile {
    sink: Sink,
    /// Less than one write.
    pending: Vec<u8>,
    written: u64,
    is_durable: bool,
}

enum Sink {
    Disk(fs_err::File),
    Remote(Box<dyn NewFile>),
}

impl OutputFile {
    /// Creates `name`, which must not exist. One that is not durable stays in the page cache.
    pub(super) fn create(target: &PartTarget, name: &str) -> anyhow::Result<Self> {
        let sink = match &target.outlet {
            Some(outlet) => Sink::Remote(outlet(name)?),
            None => Sink::Disk(fs_err::File::create_new(target.directory.join(name))?),
        };
        Ok(Self { sink, pending: Vec::new(), written: 0, is_durable: target.is_durable })
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let steps_before = self.written / WRITE_BACK_STEP;
        self.written += bytes.len() as u64;
        let file = match &mut self.sink {
            Sink::Disk(file) => file,
            Sink::Remote(file) => return file.write_all(bytes),
        };
        file.write_all(bytes)?;
        if self.is_durable && self.written / WRITE_BACK_STEP > steps_before {
            let end = self.written - self.written % WRITE_BACK_STEP;
            howdah_os::release_pages(file.file(), end.saturating_sub(WRITE_BACK_REACH)..end);
        }
        Ok(())
    }

    /// Starts to write what is left, and returns the number of bytes in the file.
    pub(super) fn finish(mut self) -> io::Result<u64> {
        self.flush()?;
        match self.sink {
            Sink::Disk(file) if self.is_durable => release(&file)?,
            Sink::Disk(_) => {}
            Sink::Remote(file) => file.close(self.is_durable)?,
        }
        Ok(self.written)
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.is_empty() && bytes.len() >= WRITE_BYTES {
            let whole = bytes.len() - bytes.len() % WRITE_BYTES;
            return self.append(&bytes[..whole]).map(|()| whole);
        }
        let count = bytes.len().min(WRITE_BYTES - self.pending.len());
        self.pending.extend_from_slice(&bytes[..count]);
        if self.pending.len() == WRITE_BYTES {
            self.flush()?;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        let pending = std::mem::take(&mut self.pending);
        self.append(&pending)?;
        self.pending = pending;
        self.pending.clear();
        Ok(())
    }
}
