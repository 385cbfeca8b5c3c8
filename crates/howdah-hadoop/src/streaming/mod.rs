//! Hadoop Streaming: jobs whose mapper, combiner and reducer are commands or stock classes.
//!
//! In the driver, `submit` turns a command line into a plan. In a task, [`Streaming`] runs it:
//!
//! ```text
//! split or `sorted` pairs ► `wire` ► a command in a `pipe` ► `wire` ► `collector`
//!                         └────────────► a stock class ─────────────┘
//! ```

mod code;
mod collector;
mod pipe;
mod program;
mod sifted;
mod sorted;
mod submit;
pub mod typed_bytes_tools;
mod wire;

pub use program::Streaming;
pub use submit::Submission;
