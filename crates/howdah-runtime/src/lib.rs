//! Runs a [`Plan`]: the [driver](Driver) packs each stage into tasks, an engine gives each task a
//! process, and that process [runs](serve()) the job's [`Program`].
//!
//! The two sides share no memory. They talk through a socket, and the files of the work directory.

mod archive;
mod attempt;
mod code;
mod counters;
mod descendants;
mod driver;
mod engine;
mod exchange;
mod failure;
mod fingerprint;
mod heaviest;
pub mod history;
mod parcel;
mod plan;
mod rehearsal;
pub mod resume;
mod serve;
mod side_files;
mod signals;
mod tally;
mod task;
pub mod terminal;
mod work_dir;

pub use code::Code;
pub use counters::{Builtin, CounterTable, Counters, UserCounters};
pub use driver::{Driver, Setup, Standing, ensure_intact, note_read};
pub use engine::{EngineChoice, Resources, SparkSettings};
pub use failure::{PathRefusal, Stopped, Tolerance};
pub use heaviest::Heaviest;
pub use parcel::Parcel;
pub use plan::{
    Combining, Destination, Folder, Parts, Plan, Secrets, Shuffle, SideFile, Sink, Source, Stage,
};
pub use rehearsal::{Audience, Rehearsal, Twist};
pub use serve::serve;
pub use signals::{Interrupted, catch_signals};
pub use tally::Tally;
pub use task::{
    Output, PartOutput, Program, ShuffleOutput, Sieve, Task, Unit, expired_timeout, is_task, live,
};
