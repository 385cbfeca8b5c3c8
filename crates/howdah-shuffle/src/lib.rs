//! The shuffle: a stable external sort of records whose keys compare as bytes.
//!
//! ```text
//! records ─► SortBuffer ─► RunWriter ─► RunFile ─► Runs ─► SortedInput ─► slices, in key order
//! ```
//!
//! Records with equal keys come out in the order in which they went in, whatever the sizes of the
//! buffers and the number of threads. Any other order is first [encoded](key) into the keys.

mod bytes;
pub mod key;
mod merge;
mod run;
mod sort;
pub mod varints;

pub use merge::{Merge, MergeBudget, MergeCost, Record, SortedInput};
pub use run::{Run, RunFile, RunWriter, partitions};
pub use sort::SortBuffer;
