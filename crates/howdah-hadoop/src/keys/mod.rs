//! How Hadoop partitions and orders keys.

mod fields;
mod number;
mod order;
mod partitioner;
mod router;

pub(crate) use fields::KeyFields;
pub(crate) use order::KeyOrder;
pub(crate) use partitioner::Partitioner;
pub(crate) use router::{Route, Router};
