//! How bytes become records, and records become files.
//!
//! Input goes [`listing`] → [`split`] → [`codec`] → [`text`], and on to
//! [`table`] if it has fields. Output goes through an
//! [`OutputFile`].

pub mod codec;
pub mod glob;
pub mod listing;
mod location;
mod output_file;
pub mod split;
pub mod table;
pub mod text;

pub use location::{Location, local_path};
pub use output_file::{OutputFile, release};
