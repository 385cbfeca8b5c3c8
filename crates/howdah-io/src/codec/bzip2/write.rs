//! Writes one stream, since older readers stop at the end of the first.

use std::cell::RefCell;
use std::io::{self, Write};

use pbz2_core::{
    BlockSplitter, EncodedBlock, Level, StreamAssembler, encode_block, encode_scratch_words,
    encoded_block_bytes, native,
};

use super::decode_block;
use crate::codec::chunked::Joinable;

/// What the assembler may add to a block, or write at the end.
const SLACK_BYTES: usize = 16;

pub(in crate::codec) struct Stream(StreamAssembler);

impl Default for Stream {
    fn default() -> Self {
        Self(StreamAssembler::new(Level::BEST))
    }
}

impl Joinable for Stream {
    /// Nearly always one block. Runs of just four bytes grow, and can overflow into a second.
    const CHUNK_BYTES: usize = 890_000;

    type Piece = Vec<(Vec<u8>, EncodedBlock)>;

    fn encode(raw: &[u8], _: bool) -> io::Result<Self::Piece> {
        thread_local! {
            static BUFFERS: RefCell<(Vec<u8>, Vec<u32>)> =
                RefCell::new((vec![0; Level::BEST.block_bytes()], vec![0; encode_scratch_words(Level::BEST)]));
        }
        let blocks =
            BUFFERS.with_borrow_mut(|(buffer, scratch)| encode_blocks(raw, buffer, scratch));
        let blocks = blocks.map_err(io::Error::other)?;
        // The encoder is young, and a wrong block would be found only once its input is gone.
        let is_same = blocks.iter().try_fold(raw, |rest, (stored, _)| {
            rest.strip_prefix(decode_block(stored, 0).ok()?.bytes.as_slice())
        });
        match is_same {
            Some([]) => Ok(blocks),
            _ => Err(io::Error::other(
                "a bzip2 block did not read back as written; use another codec",
            )),
        }
    }

    fn join(&mut self, _: &[u8], piece: Self::Piece, out: &mut dyn Write) -> io::Result<()> {
        for (stored, block) in piece {
            let mut shifted = vec![0; stored.len() + SLACK_BYTES];
            let length = self.0.append(&stored, block, &mut shifted).map_err(io::Error::other)?;
            out.write_all(&shifted[..length])?;
        }
        Ok(())
    }

    fn end(self, out: &mut dyn Write) -> io::Result<()> {
        let mut end = [0; SLACK_BYTES];
        let length = self.0.finish(&mut end).map_err(io::Error::other)?;
        out.write_all(&end[..length])
    }
}

fn encode_blocks(
    mut raw: &[u8],
    buffer: &mut [u8],
    scratch: &mut [u32],
) -> Result<Vec<(Vec<u8>, EncodedBlock)>, pbz2_core::Error> {
    let (mut splitter, mut blocks) = (BlockSplitter::new(Level::BEST), Vec::new());
    loop {
        let full = if raw.is_empty() {
            let Some(last) = splitter.finish(buffer)? else { return Ok(blocks) };
            last
        } else {
            let (taken, full) = splitter.fill(native(), raw, buffer)?;
            raw = &raw[taken..];
            let Some(full) = full else { continue };
            full
        };
        let mut stored = vec![0; encoded_block_bytes(full.length())];
        let block = encode_block(native(), buffer, full, scratch, &mut stored)?;
        blocks.push((stored, block));
    }
}
