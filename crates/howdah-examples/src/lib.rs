//! The jobs behind `howdah example`. Each becomes a program of its own with a `howdah::main!`.

mod grep;
mod join;
mod log_filter;
mod max_temperature;
mod pagerank;
mod pca;
mod project;
mod sort;
mod sum;
mod vectors;
mod wordcount;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use howdah::Driver;

/// A bundled job.
pub struct Example {
    /// What the user calls it.
    pub name: &'static str,
    /// Its options, and what it does.
    pub command: fn() -> clap::Command,
    /// Runs it on a command line, whose first word is the program's name.
    pub run: fn(Vec<OsString>) -> ExitCode,
}

/// All of them, from the simplest on.
pub const EXAMPLES: [Example; 10] = [
    example::<wordcount::WordCount>("wordcount"),
    example::<max_temperature::MaxTemperature>("max-temperature"),
    example::<log_filter::LogFilter>("log-filter"),
    example::<sort::Sort>("sort"),
    example::<sum::SumByKey>("sum"),
    example::<grep::Grep>("grep"),
    example::<join::Join>("join"),
    example::<pagerank::PageRank>("pagerank"),
    example::<project::Project>("project"),
    example::<pca::Pca>("pca"),
];

const fn example<D: Driver + Parser>(name: &'static str) -> Example {
    Example { name, command: howdah::command::<D>, run: howdah::run_command_line::<D> }
}

/// If this process is a task of one of these jobs, runs it and exits.
pub fn serve_tasks() {
    howdah::serve_tasks!(
        wordcount::WordCount,
        max_temperature::MaxTemperature,
        log_filter::LogFilter,
        sort::Sort,
        sum::SumByKey,
        grep::Grep,
        join::AtReducer,
        join::LoadSmallSide,
        join::FromCache,
        pagerank::ReadLinks,
        pagerank::Invert,
        pagerank::Step,
        pagerank::WriteRanks,
        project::Project,
        pca::Measure,
        pca::Transform,
    );
}
