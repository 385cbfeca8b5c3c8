//! How Hadoop partitions and orders keys.

mod fields;
mod number;
mod order;
mod partitioner;
mod router;

pub use fields::KeyFields;
pub use order::{Encoded, KeyOrder};
pub use partitioner::Partitioner;
pub(crate) use router::{Route, Router};
