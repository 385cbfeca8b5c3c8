//! Hadoop's names and quirks. They are translated here into the runtime's typed plan.

pub mod command_line;
pub mod fs;
pub mod keys;
pub mod shim;
mod stock;
pub mod streaming;
