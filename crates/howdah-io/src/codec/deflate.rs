//! gzip and zlib. Each is written as one stream, whose chunks end on a byte's boundary.
//!
//! `sirocco` reads, since it inflates over twice as fast and a checksum vouches for its result.
//! `flate2`, which has been tried for much longer, writes.

use std::cell::RefCell;
use std::io::{self, Read, Write};

use flate2::{Compress, Compression, FlushCompress};
use simd_adler32::Adler32;
use sirocco::Format;
use sirocco::inflate::Reader;

use super::chunked::Joinable;
use super::members::Members;

/// No name, no time, and an unknown system.
const GZIP_HEADER: &[u8] = &[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const ZLIB_HEADER: &[u8] = &[0x78, 0x9c];

pub(super) fn decode(format: Format, stored: impl Read) -> io::Result<impl Read> {
    Members::new(stored, move |stored| Ok(Reader::new(format, stored)), Reader::into_inner)
}

/// Appends what `stored` holds to `out`. Returns whether it was short, sound and a single stream.
pub(super) fn inflate_short(format: Format, mut stored: &[u8], out: &mut Vec<u8>) -> bool {
    // Nothing bounds `out` but the most that this much can stand for.
    stored.len() <= 64 << 10
        && Reader::new(format, &mut stored).read_to_end(out).is_ok()
        && stored.is_empty()
}

pub(super) struct Stream {
    /// Empty once it has been written.
    header: &'static [u8],
    checksum: Checksum,
}

enum Checksum {
    Gzip(flate2::Crc),
    Zlib(Adler32),
}

impl Stream {
    pub(super) fn gzip() -> Self {
        Self { header: GZIP_HEADER, checksum: Checksum::Gzip(flate2::Crc::new()) }
    }

    pub(super) fn zlib() -> Self {
        Self { header: ZLIB_HEADER, checksum: Checksum::Zlib(Adler32::new()) }
    }
}

impl Joinable for Stream {
    /// No match reaches into the chunk before, which at this size costs about 1%.
    const CHUNK_BYTES: usize = 1 << 20;

    type Piece = Vec<u8>;

    fn encode(raw: &[u8], is_last: bool) -> io::Result<Vec<u8>> {
        thread_local! {
            static DEFLATE: RefCell<Compress> = RefCell::new(Compress::new(Compression::default(), false));
        }
        // More than the worst case, so that one call does it all.
        let mut piece = Vec::with_capacity(raw.len() + raw.len() / 4 + 64);
        let flush = if is_last { FlushCompress::Finish } else { FlushCompress::Sync };
        DEFLATE.with_borrow_mut(|deflate| {
            deflate.reset();
            deflate.compress_vec(raw, &mut piece, flush)
        })?;
        assert!(piece.len() < piece.capacity(), "deflate has outgrown its worst case");
        Ok(piece)
    }

    fn join(&mut self, raw: &[u8], piece: Vec<u8>, out: &mut dyn Write) -> io::Result<()> {
        match &mut self.checksum {
            Checksum::Gzip(crc) => crc.update(raw),
            Checksum::Zlib(adler) => adler.write(raw),
        }
        out.write_all(std::mem::take(&mut self.header))?;
        out.write_all(&piece)
    }

    fn end(self, out: &mut dyn Write) -> io::Result<()> {
        match &self.checksum {
            Checksum::Gzip(crc) => {
                out.write_all([crc.sum(), crc.amount()].map(u32::to_le_bytes).as_flattened())
            }
            Checksum::Zlib(adler) => out.write_all(&adler.finish().to_be_bytes()),
        }
    }
}
