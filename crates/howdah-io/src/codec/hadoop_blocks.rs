//! Hadoop's own framing of Snappy and LZ4. It has no checksum, and no mark at its end.
//!
//! ```text
//! stream = block*
//! block  = raw length:i32  (stored length:i32  raw Snappy or LZ4 data)*
//! ```

use std::io::{self, Read, Write};
use std::marker::PhantomData;

use super::PieceSource;
use super::chunked::Joinable;
use crate::window::{Window, damaged};

/// Hadoop's reader has 256 KiB for a block, which it must fit even if it has grown.
const BLOCK_BYTES: usize = 192 << 10;

/// Neither codec shrinks anything by more than this factor.
const MOST_EXPANSION: usize = 256;

/// Hadoop's buffer, and with it a chunk, can be made larger. Nobody makes it this large.
const MAX_CHUNK_BYTES: usize = 64 << 20;

/// A codec without framing.
pub(super) trait RawCodec: Default + Send + 'static {
    /// How a file in the codec's own framing starts, and the tool that reads it.
    const OWN_FRAMING: (&[u8], &str);

    /// `out` has room for the worst case.
    fn compress(raw: &[u8], out: &mut [u8]) -> io::Result<usize>;

    fn decompress(stored: &[u8], out: &mut [u8]) -> io::Result<usize>;
}

#[derive(Default)]
pub(super) struct Snappy;

impl RawCodec for Snappy {
    const OWN_FRAMING: (&[u8], &str) = (b"\xff\x06\0\0", "snzip -d");

    fn compress(raw: &[u8], out: &mut [u8]) -> io::Result<usize> {
        Ok(snap::raw::Encoder::new().compress(raw, out)?)
    }

    fn decompress(stored: &[u8], out: &mut [u8]) -> io::Result<usize> {
        snap::raw::Decoder::new().decompress(stored, out).map_err(damaged)
    }
}

#[derive(Default)]
pub(super) struct Lz4;

impl RawCodec for Lz4 {
    const OWN_FRAMING: (&[u8], &str) = (b"\x04\x22\x4d\x18", "lz4 -d");

    fn compress(raw: &[u8], out: &mut [u8]) -> io::Result<usize> {
        lz4_flex::block::compress_into(raw, out).map_err(io::Error::other)
    }

    fn decompress(stored: &[u8], out: &mut [u8]) -> io::Result<usize> {
        lz4_flex::block::decompress_into(stored, out).map_err(damaged)
    }
}

pub(super) struct BlockReader<'a, C> {
    window: Window<'a>,
    /// The raw bytes that the current block has still to give.
    left: usize,
    codec: PhantomData<C>,
}

impl<'a, C: RawCodec> BlockReader<'a, C> {
    pub(super) fn new(stored: impl Read + Send + 'a) -> Self {
        Self { window: Window::new(stored, 0), left: 0, codec: PhantomData }
    }

    fn length(&mut self, most: usize) -> io::Result<usize> {
        let length = usize::try_from(self.window.take_i32()?).ok().filter(|&length| length <= most);
        length.ok_or_else(|| {
            damaged(format_args!("no length stands before byte {}", self.window.offset()))
        })
    }
}

impl<C: RawCodec> PieceSource for BlockReader<'_, C> {
    fn next_piece(&mut self, piece: &mut Vec<u8>) -> io::Result<Option<usize>> {
        let (magic, tool) = C::OWN_FRAMING;
        if self.window.offset() == 0 && self.window.peek(magic.len())?.starts_with(magic) {
            return Err(io::Error::other(format!(
                "it is in the codec's own framing, not in Hadoop's; decompress it with `{tool}`"
            )));
        }
        while self.left == 0 {
            if self.window.peek(1)?.is_empty() {
                return Ok(None);
            }
            self.left = self.length(usize::MAX)?;
        }
        let length = self.length(MAX_CHUNK_BYTES)?;
        let stored = self.window.take(length)?;
        let room = self.left.min(length * MOST_EXPANSION).min(MAX_CHUNK_BYTES);
        piece.resize(piece.len().max(room), 0);
        let count = C::decompress(stored, &mut piece[..room])?;
        self.left -= count;
        Ok(Some(count))
    }
}

#[derive(Default)]
pub(super) struct BlockWriter<C> {
    has_block: bool,
    codec: PhantomData<C>,
}

impl<C: RawCodec> Joinable for BlockWriter<C> {
    const CHUNK_BYTES: usize = 4 * BLOCK_BYTES;

    type Piece = Vec<u8>;

    fn encode(raw: &[u8], _: bool) -> io::Result<Vec<u8>> {
        let mut piece = Vec::new();
        for block in raw.chunks(BLOCK_BYTES) {
            let start = piece.len() + 8;
            piece.resize(start + block.len() + block.len() / 6 + 32, 0);
            let length = C::compress(block, &mut piece[start..])?;
            let lengths = [block.len(), length].map(|length| (length as u32).to_be_bytes());
            piece[start - 8..start].copy_from_slice(lengths.as_flattened());
            piece.truncate(start + length);
        }
        Ok(piece)
    }

    fn join(&mut self, _: &[u8], piece: Vec<u8>, out: &mut dyn Write) -> io::Result<()> {
        self.has_block |= !piece.is_empty();
        out.write_all(&piece)
    }

    fn end(self, out: &mut dyn Write) -> io::Result<()> {
        // Hadoop takes an empty block for the end, so it writes one only if there is no other.
        out.write_all(if self.has_block { &[] } else { &[0; 4] })
    }
}
