//! Text records. They move in blocks of whole records, not one at a time.

mod block;
mod boundary;
mod buffer;
mod bzip2_split;
mod misnamed;
mod pairs;
mod reader;
mod record;
mod scan;
pub(crate) mod utf16;

pub use block::{Block, Delimiter};
pub use buffer::BlockBuffer;
pub(crate) use misnamed::ensure_text;
pub use pairs::{PairSplitter, end_line};
pub use reader::TextReader;
pub use record::{Record, Words};

/// The start of `bytes`, for a message.
pub fn excerpt(bytes: &[u8]) -> String {
    const EXCERPT_BYTES: usize = 200;
    // A secret that is cut can no longer be told.
    const LONGEST_SECRET: usize = 16 << 10;
    let text =
        crate::secrets::hide(String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_SECRET)]));
    let more = if text.len() > EXCERPT_BYTES { "…" } else { "" };
    format!("{}{more}", &text[..text.floor_char_boundary(EXCERPT_BYTES)])
}
