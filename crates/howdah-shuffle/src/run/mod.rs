//! Run files. A run is a sorted sequence of records of one partition, and a file holds many.
//!
//! ```text
//! file    = (extent | page)* directory trailer
//! trailer = length:u64 crc:u32 check:u32                    of the directory, and of those two
//! extent  = block+ index                                    a run is one or more extents
//! block   = record+                                         about 8 KiB, once its keys are whole
//! index   = record+                                         per block: fence ─► BlockInfo
//! record  = shared:varint rest:varint size:varint key[shared..] value
//! ```
//!
//! `shared` is exactly the number of bytes that a key has in common with the one before it, also
//! across blocks. That shrinks the file, and tells the merge where two keys first differ.
//!
//! A block's *fence* is its first key, cut one byte after the shared ones. No earlier key of the
//! run is above it, no later one is below it, and a reader that starts at the block takes the
//! missing bytes from it.
//!
//! A page is a `Vec<RunLayout>` and the directory a `Vec<Page>`, both in postcard. Each level holds
//! the CRC-32 of the one below. Only the binary that wrote a run file reads it, so the format
//! carries no version.

mod index;
mod layout;
mod reader;
mod record;
mod window;
mod writer;

pub(crate) use index::BlockIndex;
pub(crate) use layout::Span;
pub(crate) use reader::CheckedFile;
pub use reader::{Damaged, Run, RunFile, Stored, partitions};
pub(crate) use record::{Cursor, Packed};
pub use writer::RunWriter;
