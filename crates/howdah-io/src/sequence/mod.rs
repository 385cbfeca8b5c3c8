//! Hadoop's sequence files.
//!
//! ```text
//! file    = header  (sync | record)*        or, with blocks,  header  (sync  block)*
//! header  = "SEQ" 6  key class:text  value class:text  is compressed:u8  has blocks:u8
//!           [codec's class:text]  count:i32  (name:text  value:text)*  marker:16 bytes
//! sync    = -1:i32  marker
//! record  = length:i32  key's length:i32  key  value, compressed if the file is
//! block   = records:vint  keys' lengths  keys  values' lengths  values
//!           (each of the four as a vint length and a compressed stream)
//! ```

mod header;
mod reader;
#[cfg(test)]
mod tests;
mod writer;

pub use header::is_header;
pub use reader::{SequenceReader, View};
pub use writer::{Layout, SequenceWriter};

const MARKER_BYTES: usize = 16;
const SYNC_ESCAPE: [u8; 4] = (-1_i32).to_be_bytes();

/// The bytes from one sync to the next, and so the least size of a split.
pub(crate) const SYNC_INTERVAL: u64 = 102_400;
