//! Hadoop's names and quirks. They are translated here into the runtime's typed plan.

mod keys;
pub mod streaming;
