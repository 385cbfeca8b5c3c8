//! A file that is compressed, and can still be read by range.
//!
//! ```text
//! file  = chunk* size:u32* length:u64      the stored size of each chunk, and the plain length
//! chunk = 128 KiB, or the rest: as an LZ4 block, or as it is if that would save too little
//! ```
//!
//! The run file inside has the checksums.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use howdah_io::Location;
use howdah_io::store::{Existing, OpenFile};
use howdah_shuffle::{Damaged, Stored};

pub(super) const CHUNK_BYTES: u64 = 128 << 10;

/// One read of this much has the sizes, the run file's directory, and all of a small file.
const TAIL_BYTES: u64 = 2 * CHUNK_BYTES;

/// LZ4 shrinks nothing by more than this factor.
const MOST_EXPANSION: u64 = 256;

/// After a chunk that does not shrink, this many are not tried.
const UNTRIED_CHUNKS: usize = 7;

/// Stores the file `plain` as `target`, and returns the size of that.
pub(crate) fn upload(plain: &Path, target: &Location) -> Result<u64> {
    let mut plain = fs_err::File::open(plain)?;
    let length = plain.metadata()?.len();
    let mut chunk = vec![0; CHUNK_BYTES as usize];
    let mut shrunk = vec![0; lz4_flex::block::get_maximum_output_size(chunk.len())];
    let (mut sizes, mut total, mut untried) = (Vec::new(), 0, 0);
    target.write(Existing::Impossible, |file| {
        for start in (0..length).step_by(CHUNK_BYTES as usize) {
            chunk.truncate((length - start).min(CHUNK_BYTES) as usize);
            plain.read_exact(&mut chunk)?;
            let mut stored = &chunk[..];
            if untried > 0 {
                untried -= 1;
            } else {
                match lz4_flex::block::compress_into(&chunk, &mut shrunk)
                    .map_err(io::Error::other)?
                {
                    size if size < chunk.len() / 8 * 7 => stored = &shrunk[..size],
                    _ => untried = UNTRIED_CHUNKS,
                }
            }
            file.write_all(stored)?;
            sizes.extend((stored.len() as u32).to_le_bytes());
            total += stored.len() as u64;
        }
        sizes.extend(length.to_le_bytes());
        file.write_all(&sizes)
    })?;
    Ok(total + sizes.len() as u64)
}

/// Such a file, open for reading.
#[derive(Clone)]
pub(super) struct Packed {
    name: String,
    file: Arc<dyn OpenFile>,
    length: u64,
    /// Where each chunk starts, and the last ends.
    starts: Arc<[u64]>,
    tail: Arc<[u8]>,
}

impl Packed {
    pub(super) fn open(location: &Location) -> Result<Self> {
        let damaged = || Damaged(location.to_string());
        let file = match location.store()?.open_file(location.in_store()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(damaged().into()),
            file => file?,
        };
        let read_last = |count: u64| {
            let mut bytes = vec![0; count.min(file.length()) as usize];
            let start = file.length() - bytes.len() as u64;
            file.read_at(&mut bytes, start).map(|()| bytes)
        };
        let mut tail = read_last(TAIL_BYTES)?;
        let length = u64::from_le_bytes(*tail.last_chunk().ok_or_else(damaged)?);
        let table_bytes = 4 * length.div_ceil(CHUNK_BYTES) + 8;
        ensure!(
            table_bytes <= file.length() && length / MOST_EXPANSION <= file.length(),
            damaged()
        );
        if table_bytes > TAIL_BYTES {
            tail = read_last(table_bytes)?;
        }
        let (sizes, _) = tail[tail.len() - table_bytes as usize..tail.len() - 8].as_chunks();
        let mut starts = vec![0];
        for size in sizes {
            starts.push(starts[starts.len() - 1] + u64::from(u32::from_le_bytes(*size)));
        }
        ensure!(starts[sizes.len()] + table_bytes == file.length(), damaged());
        Ok(Self {
            name: location.to_string(),
            file,
            length,
            starts: starts.into(),
            tail: tail.into(),
        })
    }

    /// Calls `take` with each piece of the plain `range`, in order.
    pub(super) fn read(
        &self,
        range: Range<u64>,
        mut take: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<()> {
        ensure!(range.end <= self.length, Damaged(self.name()));
        let chunks = (range.start / CHUNK_BYTES) as usize..range.end.div_ceil(CHUNK_BYTES) as usize;
        let (start, end) = (self.starts[chunks.start], self.starts[chunks.end]);
        let mut source: Box<dyn Read> =
            match start.checked_sub(self.file.length() - self.tail.len() as u64) {
                Some(in_tail) => Box::new(&self.tail[in_tail as usize..]),
                None => self.file.clone().stream(start..end),
            };
        let (mut stored, mut expanded) = (Vec::new(), Vec::new());
        for chunk in chunks {
            let offset = chunk as u64 * CHUNK_BYTES;
            let size = CHUNK_BYTES.min(self.length - offset) as usize;
            stored.resize(size.min((self.starts[chunk + 1] - self.starts[chunk]) as usize), 0);
            source.read_exact(&mut stored)?;
            if stored.len() < size {
                expanded.resize(size, 0);
                lz4_flex::block::decompress_into(&stored, &mut expanded)
                    .map_err(|_| Damaged(self.name()))?;
            }
            let plain = if stored.len() < size { &expanded } else { &stored };
            take(
                &plain[range.start.saturating_sub(offset) as usize
                    ..size.min((range.end - offset) as usize)],
            )?;
        }
        Ok(())
    }
}

impl Stored for Packed {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn length(&self) -> Result<u64> {
        Ok(self.length)
    }

    fn fill(&self, mut out: &mut [u8], offset: u64) -> Result<()> {
        self.read(offset..offset + out.len() as u64, |piece| io::Write::write_all(&mut out, piece))
    }
}
