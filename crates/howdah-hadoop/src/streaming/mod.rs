//! Hadoop Streaming: jobs whose mapper, combiner and reducer are commands.
//!
//! In the driver, `submit` turns a command line into a plan. In a task, [`Streaming`] runs that
//! plan's commands through `pipe`.

mod pipe;
mod program;
mod submit;

pub use program::Streaming;
pub use submit::{CommandLine, Submission, help};
