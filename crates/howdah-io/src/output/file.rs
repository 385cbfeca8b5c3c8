//! A file that is written once, from front to back, and synced before it is published.

use std::io::{self, Write};
use std::num::NonZeroU64;
use std::path::Path;

use rustix::fs::{Advice, CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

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
    if file.metadata()?.len() >= LEAST_RELEASED_BYTES {
        // It is only a hint.
        let _ = rustix::fs::fadvise(file, 0, None, Advice::DontNeed);
    }
    Ok(())
}

/// Renames, unless `to` exists.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // NFS has no such flag. Claim the name with something empty, which a rename may replace.
        Err(Errno::INVAL | Errno::NOSYS) if !to.starts_with(from) => {
            match from.symlink_metadata()?.is_dir() {
                true => std::fs::create_dir(to)?,
                false => drop(std::fs::File::create_new(to)?),
            }
            std::fs::rename(from, to)
        }
        result => Ok(result?),
    }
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
            let start = end.saturating_sub(WRITE_BACK_REACH);
            // This starts writing dirty pages and frees clean ones. It is only a hint.
            let length = NonZeroU64::new(end - start);
            let _ = rustix::fs::fadvise(file.file(), start, length, Advice::DontNeed);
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
