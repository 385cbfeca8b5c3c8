//! Hadoop's job properties, and the typed settings that Streaming and typed jobs both read from
//! them.

pub mod engine;
pub mod input;
pub mod job;
pub mod output;
pub mod own;
pub mod pasted;
pub mod paths;
mod properties;
pub mod resume;
pub mod shipping;
mod uri;
pub mod variables;

pub use properties::{Configuration, load_files, nearest_name, old_name, parse_number, site_files};
