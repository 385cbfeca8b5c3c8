//! bzip2, a block at a time.
//!
//! ```text
//! file   = stream+
//! stream = "BZh" level  block*  end mark:48 bits  checksum:32 bits  padding to a byte
//! block  = block mark:48 bits  checksum:32 bits  data, of any number of bits
//! ```

mod read;
mod write;

use std::cell::RefCell;
use std::io;

use pbz2_core::{Level, decode_block_into, decode_scratch_words, native};

pub(crate) use read::Bzip2Blocks;
pub(super) use write::Stream;

use crate::window::{cut_short, damaged};

/// A block whose checksum is right.
struct Decoded {
    bytes: Vec<u8>,
    checksum: u32,
    /// How many bits it is stored in.
    bits: u64,
}

/// Decodes the block that starts at bit `start` of `stored`.
fn decode_block(stored: &[u8], start: u64) -> io::Result<Decoded> {
    thread_local! {
        static SCRATCH: RefCell<Vec<u32>> = RefCell::new(vec![0; decode_scratch_words(Level::BEST)]);
    }
    let decoded: Result<_, pbz2_core::Error> = SCRATCH.with_borrow_mut(|scratch| {
        let end = 8 * stored.len() as u64;
        let mut block = decode_block_into(native(), stored, start, end, Level::BEST, scratch)?;
        let (mut bytes, mut filled) = (Vec::new(), 0);
        while !block.is_finished() {
            // Runs of one byte make it longer than this, by up to fifty times.
            bytes.resize(filled + (filled / 2).max(block.block_length() as usize / 8 * 9 + 8), 0);
            filled += block.read(scratch, &mut bytes[filled..]);
        }
        bytes.truncate(filled);
        Ok(Decoded { bytes, checksum: block.finish()?, bits: block.end_bit() - start })
    });
    decoded.map_err(
        |error| if error == pbz2_core::Error::Truncated { cut_short() } else { damaged(error) },
    )
}
