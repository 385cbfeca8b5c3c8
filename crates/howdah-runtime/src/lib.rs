//! Runs a [`Plan`]: the [driver](Driver) packs each stage into tasks, an engine gives each task a
//! process, and that process [runs](serve) the job's [`Program`].
//!
//! The two sides share no memory. They talk through a socket, and the files of the work directory.

mod archive;
mod attempt;
mod counters;
mod descendants;
mod driver;
mod engine;
mod exchange;
mod failure;
mod heaviest;
pub mod history;
mod parcel;
mod plan;
mod rehearsal;
pub mod resume;
mod side_files;
mod signals;
mod task;
pub mod terminal;
mod work_dir;

pub use attempt::Tally;
pub use counters::{Builtin, CounterTable, Counters, UserCounters};
pub use driver::{Driver, PathRefusal, Setup, Standing, ensure_intact, note_read};
pub use engine::{EngineChoice, Resources, SparkSettings};
pub use failure::{Stopped, Tolerance};
pub use heaviest::Heaviest;
pub use parcel::Parcel;
pub use plan::{
    Code, Combining, Destination, Folder, Parts, Plan, Secrets, Shuffle, SideFile, Sink, Source,
    Stage,
};
pub use rehearsal::{Audience, Rehearsal, Twist};
pub use signals::{Interrupted, catch_signals};
pub use task::{
    Output, PartOutput, Program, ShuffleOutput, Sieve, Task, Unit, expired_timeout, is_task, live,
    serve,
};
