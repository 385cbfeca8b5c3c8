//! Run files. A run is a sorted sequence of records of one partition, and a file holds many.
//!
//! ```text
//! file    = extent* directory length:u64 crc:u32      the trailer describes the directory
//! extent  = block+ index                              a run is one or more extents
//! block   = record+                                   about 8 KiB, once its keys are whole
//! index   = record+                                   per block: its first key ─► BlockInfo
//! record  = shared:varint rest:varint size:varint key[shared..] value
//! ```
//!
//! `shared` is exactly the number of bytes that a key has in common with the one before it, also
//! across blocks. That shrinks the file, and tells the merge where two keys first differ. A reader
//! that starts at a block takes the missing bytes from the index.
//!
//! The directory is a `Vec<RunLayout>` in postcard. Each level holds the CRC-32 of the one below.
//! Run files live no longer than their job, so the format carries no version.

mod layout;
mod reader;
mod record;
mod writer;

pub(crate) use layout::Span;
pub(crate) use reader::{BlockIndex, RunFile};
pub use reader::{Run, read_runs};
pub(crate) use record::{Cursor, Packed};
pub use writer::RunWriter;
