//! MapReduce jobs in typed Rust.
//!
//! A job is a value that holds its parameters and [defines](Job::define) a [`Flow`]. This is a
//! whole program, with Hadoop's usual options, `--help` and a report of its counters:
//!
//! ```no_run
//! use howdah::prelude::*;
//!
//! /// Counts words
//! #[derive(Parser, Serialize, Deserialize)]
//! struct WordCount {
//!     input: Input,
//!     output: Output,
//! }
//!
//! impl Job for WordCount {
//!     fn define(&self, flow: &Flow) -> Result<()> {
//!         flow.lines(&self.input)
//!             .map(|line, out| {
//!                 line.words().for_each(|word| out.emit(word, 1_u64));
//!                 Ok(())
//!             })
//!             .fold(Sum)
//!             .write(&self.output)
//!     }
//! }
//!
//! howdah::main!(WordCount);
//! ```
//!
//! Each task is a process of its own, which rebuilds the job's value and calls `define` again. So a
//! mapper can use the job's fields and anything that `define` makes of them, and nothing else of
//! the driver's.
//!
//! | To | See |
//! |---|---|
//! | read text, tables or JSON | [`Flow`], [`Line`], [`Row`] |
//! | read or write Hadoop's formats | [`Flow::records`], [`Records`], [`Writable`], [`Pairs::write_sequence_file`] |
//! | map, fold, reduce, sort and write | [`Pairs`], [`Groups`], [`Emitter`], [`Fold`], [`Format`] |
//! | keep state in a task | [`Mapper`], [`Reducer`] |
//! | count, and read settings | [`Emitter::count`], [`Flow::counter`], [`Settings`] |
//! | share large data | [`Flow::cache_file`], [`Session::share_slice`], [`Session::share_map`] |
//! | run several jobs, or a loop | [`Driver`], [`Session`], [`Dataset`] |
//! | test | [`Trial`], [`tests!`] |

mod cache;
mod code;
mod codec;
mod counters;
mod failure;
mod flow;
mod fold;
mod format;
mod job;
mod records;
mod session;
mod settings;
mod stage;
mod trial;

pub use anyhow::{self, Error, Result};
pub use bstr;
pub use bytemuck;

pub use cache::{CachedFile, Dataset, Shared, SharedMap, SharedSlice};
pub use codec::{Data, Descending, Emit};
pub use counters::{Counter, CounterSet, Counters};
pub use flow::{Flow, Groups, Input, JsonLines, Lines, Output, Pairs, Records, Rows, Writable};
pub use fold::{Count, Fold, Max, Mean, Min, Sum, TopK};
pub use format::Format;
pub use job::Job;
pub use records::{Column, Line, Parse, ParseError, Row, Table};
#[doc(hidden)]
pub use session::entry as __entry;
pub use session::{Driver, Session, command, run_command_line};
pub use settings::Settings;
pub use stage::{Emitter, Mapper, Reducer, SideOutput, Task, Values};
pub use trial::{Outcome, Trial};

/// What most jobs need. The derives also need `clap` and `serde` among the job's dependencies.
pub mod prelude {
    pub use anyhow::{Context as _, Error, Result, anyhow, bail, ensure};
    pub use bstr::{BStr, BString, ByteSlice as _};
    pub use clap::Parser;
    pub use serde::{Deserialize, Serialize};

    pub use crate::{
        Count, Counters, Dataset, Descending, Driver, Emitter, Flow, Fold, Format, Input, Job,
        Line, Mapper, Max, Mean, Min, Output, Parse as _, Records, Reducer, Row, Session, Shared,
        SharedMap, SharedSlice, Sum, Table, Task, TopK, Trial, Values,
    };
}

/// The guide's programs are compiled, and its tests run.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/typed-jobs.md")]
#[doc = include_str!("../../../docs/counters.md")]
#[doc = include_str!("../../../docs/parameters.md")]
struct Guide;
