//! How Hadoop partitions and orders text keys.

mod fields;
mod number;
mod order;
mod partitioner;

pub(crate) use fields::KeyFields;
pub(crate) use order::{Encoded, KeyOrder};
pub(crate) use partitioner::Partitioner;
