//! Text records. They move in blocks of whole records, not one at a time.

mod block;
mod boundary;
mod buffer;
mod bzip2_split;
mod pairs;
mod reader;
mod record;
mod scan;

pub use block::{Block, Delimiter};
pub use buffer::{BlockBuffer, MAX_RECORD_BYTES};
pub use pairs::{PairSplitter, end_line};
pub use reader::TextReader;
pub use record::{Record, Words};
