//! Text records. They move in blocks of whole records, not one at a time.

mod block;
mod boundary;
mod buffer;
mod bzip2_split;
mod pairs;
mod reader;
mod record;
mod scan;
pub(crate) mod utf16;

pub use block::{Block, Delimiter};
pub use buffer::{BlockBuffer, MAX_RECORD_BYTES};
pub use pairs::{PairSplitter, end_line};
pub use reader::TextReader;
pub use record::{Record, Words};

/// The start of `bytes`, for a message.
pub fn excerpt(bytes: &[u8]) -> String {
    const EXCERPT_BYTES: usize = 200;
    let more = if bytes.len() > EXCERPT_BYTES { "…" } else { "" };
    format!("{}{more}", String::from_utf8_lossy(&bytes[..bytes.len().min(EXCERPT_BYTES)]))
}
