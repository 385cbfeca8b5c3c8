//! Hadoop's names and quirks. They are translated here into the runtime's typed plan.

mod config;
mod keys;
pub mod streaming;
