//! A file that is written once, from front to back, and synced before it is published.

use std::io::{self, Write};

use super::PartTarget;
use super::direct::DirectWriter;
use crate::store::NewFile;

/// Whole, aligned writes of this size let the kernel use large pages and never touch one twice.
const WRITE_BYTES: usize = 256 << 10;

/// A file that has grown to this size is worth the threads and the pages of a [`DirectWriter`].
const LEAST_DIRECT_BYTES: u64 = 4 * WRITE_BYTES as u64;

/// Without one, so much is written between two requests for write-back.
const WRITE_BACK_STEP: u64 = 8 << 20;

/// How far behind the end each request reaches, to free the pages that earlier ones cleaned.
const WRITE_BACK_REACH: u64 = 16 * WRITE_BACK_STEP;

/// Writes through to the disk as it goes, so that the closing sync has little left to do.
pub(super) struct OutputFile {
    sink: Sink,
    written: u64,
    is_durable: bool,
    may_bypass_cache: bool,
}

/// A vector holds less than one write, which waits.
enum Sink {
    Cached(fs_err::File, Vec<u8>),
    Direct(DirectWriter),
    Remote(Box<dyn NewFile>, Vec<u8>),
}

impl OutputFile {
    /// Creates `name`, which must not exist. One that is not durable stays in the page cache.
    pub(super) fn create(target: &PartTarget, name: &str) -> anyhow::Result<Self> {
        let sink = match &target.outlet {
            Some(outlet) => Sink::Remote(outlet(name)?, vec![]),
            None => Sink::Cached(fs_err::File::create_new(target.directory.join(name))?, vec![]),
        };
        let PartTarget { is_durable, may_bypass_cache, .. } = *target;
        Ok(Self { sink, written: 0, is_durable, may_bypass_cache })
    }

    /// Writes what is left, and returns the number of bytes in the file.
    pub(super) fn finish(self) -> io::Result<u64> {
        match self.sink {
            Sink::Cached(mut file, pending) => file.write_all(&pending)?,
            Sink::Direct(writer) => writer.finish()?,
            Sink::Remote(mut file, pending) => {
                file.write_all(&pending).and_then(|()| file.close(self.is_durable))?
            }
        }
        Ok(self.written)
    }

    /// Keeps a durable file from piling up in the cache.
    fn write_through(&mut self) {
        let (Sink::Cached(file, _), end) = (&self.sink, self.written) else { return };
        if end.is_multiple_of(WRITE_BACK_STEP) {
            howdah_os::release_pages(file.file(), end.saturating_sub(WRITE_BACK_REACH)..end);
        } else if end == LEAST_DIRECT_BYTES
            && self.may_bypass_cache
            && let Some(writer) = DirectWriter::take_over(file, end)
        {
            self.sink = Sink::Direct(writer);
        }
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = match &mut self.sink {
            Sink::Cached(file, pending) => write_in_steps(file, pending, bytes),
            Sink::Direct(writer) => writer.write(bytes),
            Sink::Remote(file, pending) => write_in_steps(file, pending, bytes),
        }?;
        self.written += count as u64;
        if self.is_durable && count > 0 {
            self.write_through();
        }
        Ok(count)
    }

    /// Only [`finish`](Self::finish) writes less than a whole step.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Takes `bytes` up to the end of the current step, and returns how many that is.
fn write_in_steps(file: &mut impl Write, pending: &mut Vec<u8>, bytes: &[u8]) -> io::Result<usize> {
    let own = &bytes[..bytes.len().min(WRITE_BYTES - pending.len())];
    if own.len() == WRITE_BYTES {
        return file.write_all(own).map(|()| own.len());
    }
    pending.extend_from_slice(own);
    if pending.len() == WRITE_BYTES {
        file.write_all(pending)?;
        pending.clear();
    }
    Ok(own.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_has_its_bytes_however_they_come_and_wherever_it_ends() {
        let (mut random, root) = (fastrand::Rng::with_seed(6), tempfile::tempdir().unwrap());
        let mut bytes = vec![0; 10 << 20];
        random.fill(&mut bytes);
        let edges = [0, 1 << 18, 1 << 20, 3 << 20, 9 << 20];
        for length in edges.into_iter().flat_map(|edge| [edge, edge + 1, edge + 700_001]) {
            let target = PartTarget {
                directory: root.path().into(),
                name: length.to_string(),
                is_durable: true,
                may_bypass_cache: random.u8(..4) > 0,
                threads: 1,
                outlet: None,
            };
            let mut file = OutputFile::create(&target, &target.name).unwrap();
            let mut rest = &bytes[..length];
            while !rest.is_empty() {
                let count = (1 << random.u32(8..23)) - random.usize(..2);
                file.write_all(rest.split_off(..rest.len().min(count)).unwrap()).unwrap();
            }
            assert_eq!(file.finish().unwrap(), length as u64);
            assert!(std::fs::read(root.path().join(target.name)).unwrap() == bytes[..length]);
        }
    }
}
