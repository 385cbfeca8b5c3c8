//! Sorting in memory.

mod buffer;
mod refine;

pub use buffer::SortBuffer;
