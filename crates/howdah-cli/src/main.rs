//! The `howdah` command.

mod streaming;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use howdah_hadoop::streaming::Streaming;
use howdah_runtime::{TASK_COMMAND, terminal};

/// A fast MapReduce engine that runs Hadoop Streaming jobs unchanged.
#[derive(Parser)]
#[command(name = "howdah", version)]
enum Command {
    /// Run a Hadoop Streaming job; `howdah streaming -help` lists its options
    #[command(disable_help_flag = true)]
    Streaming {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
    /// Run one attempt at a task, for a driver
    #[command(name = TASK_COMMAND, hide = true)]
    Task { work_dir: PathBuf, attempt: String },
}

fn main() -> ExitCode {
    match Command::parse() {
        Command::Streaming { arguments } => streaming::main(&arguments),
        Command::Task { work_dir, attempt } => {
            match howdah_runtime::run_task::<Streaming>(&work_dir, &attempt) {
                Ok(()) => ExitCode::SUCCESS,
                Err(error) => {
                    terminal::print(format_args!("error: {error:#}"));
                    ExitCode::FAILURE
                }
            }
        }
    }
}
