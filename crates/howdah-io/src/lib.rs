//! How bytes become records, and records become files.
//!
//! ```text
//! store ► listing ► split ► codec ► input: text (► table), sequence, … ► fields that are `writable`
//! fields ► output: text, sequence, … ► codec ► file
//! ```

pub mod at_once;
pub mod codec;
pub mod glob;
pub mod input;
pub mod listing;
pub mod output;
pub mod progress;
pub mod secrets;
pub mod sequence;
pub mod split;
pub mod store;
pub mod table;
pub mod text;
mod window;
pub mod writable;

pub use store::Location;
pub use window::MAX_RECORD_BYTES;
