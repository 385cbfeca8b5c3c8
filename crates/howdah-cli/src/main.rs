//! The `howdah` command.

mod example;
mod shim;
mod streaming;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use howdah_hadoop::command_line::Caller;
use howdah_hadoop::streaming::Streaming;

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
    /// Run a command of Hadoop's file system shell; `howdah fs -help` lists them
    #[command(disable_help_flag = true)]
    Fs {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
    /// Stand in for the hadoop, hdfs, mapred and yarn commands
    #[command(subcommand)]
    Shim(shim::Shim),
    /// Run one of the bundled jobs, or list them
    #[command(disable_help_flag = true)]
    Example {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    howdah_runtime::serve::<Streaming>(|task| task.run(&task.plan.program));
    howdah_examples::serve_tasks();
    match Command::parse() {
        Command::Streaming { arguments } => streaming::main(&arguments, Caller::Howdah),
        Command::Fs { arguments } => howdah_hadoop::fs::main(&arguments, Caller::Howdah),
        Command::Shim(shim) => shim.main(),
        Command::Example { arguments } => example::main(arguments),
    }
}
