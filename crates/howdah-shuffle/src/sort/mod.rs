//! Sorting in memory.

mod buffer;
mod radix;
mod refine;

pub use buffer::SortBuffer;
