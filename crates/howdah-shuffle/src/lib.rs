//! The shuffle: a stable external sort of records whose keys compare as bytes.
//!
//! ```text
//! records ─► [FoldTable] ─► SortBuffer ─► RunWriter ─► RunFile ─► Runs ─► SortedInput ─► stretches
//! ```
//!
//! Records with equal keys come out in the order in which they went in, whatever the sizes of the
//! buffers and the number of threads. Any other order is first [encoded](key) into the keys.

mod bytes;
mod fold;
pub mod key;
mod merge;
pub mod partition;
mod run;
mod sort;
pub mod varints;

pub use fold::{FoldBatch, FoldTable, Folder};
pub use merge::{Cuts, MergeBudget, MergeCost, Record, SortedInput, Stretches, Turn};
pub use run::{Damaged, Run, RunFile, RunWriter, Stored, partitions};
pub use sort::SortBuffer;
