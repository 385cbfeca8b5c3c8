//! Runs a [`Plan`]: the [driver](Driver) packs each stage into tasks, an engine gives each task a
//! process, and that process [runs](serve) the job's [`Program`].
//!
//! The two sides share no memory. They talk through the files of the work directory.

mod at_once;
mod attempt;
mod counters;
mod driver;
mod engine;
mod exchange;
pub mod job_list;
mod parcel;
mod plan;
mod side_files;
mod task;
pub mod terminal;
mod work_dir;

pub use attempt::Tally;
pub use counters::{Builtin, CounterTable, Counters, UserCounters};
pub use driver::{Driver, Interrupted, PathRefusal, Setup, catch_signals};
pub use engine::{EngineChoice, Resources, SparkSettings};
pub use parcel::Parcel;
pub use plan::{
    Code, Combining, Destination, Folder, Parts, Plan, Secrets, Shuffle, SideFile, Sink, Source,
    Stage,
};
pub use task::{Output, PartOutput, Program, ShuffleOutput, Task, Unit, is_task, serve};
