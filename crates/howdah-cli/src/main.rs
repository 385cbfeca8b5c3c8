//! The `howdah` command.

mod example;
mod history;
mod report;
mod resume;
mod shim;
mod streaming;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use howdah_hadoop::command_line::Caller;
use howdah_hadoop::streaming::Streaming;
use howdah_runtime::resume::Purpose;
use howdah_runtime::terminal;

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
    /// Try a Streaming job on a sample, to see whether its answer would hold on a cluster
    #[command(disable_help_flag = true)]
    Check {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
    #[command(flatten)]
    History(history::Command),
    /// Find the record that makes a job's task fail
    Debug(resume::Debug),
    /// Go on with a job that has failed or was interrupted
    Resume(resume::Resume),
    /// Remove what is kept for `howdah resume`
    Clean(resume::Clean),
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
    let report = |error| {
        terminal::report_error(&error);
        terminal::exit_status(&error)
    };
    match Command::parse_from(arguments()) {
        Command::Resume(resume) => resume.run(Purpose::Resume).unwrap_or_else(report),
        Command::Debug(debug) => debug.run().unwrap_or_else(report),
        Command::Check { arguments } => streaming::check(&arguments).unwrap_or_else(report),
        Command::History(command) => command.run().map_or_else(report, |()| ExitCode::SUCCESS),
        Command::Clean(clean) => clean.run().unwrap_or_else(report),
        Command::Streaming { arguments } => streaming::main(&arguments, Caller::Howdah),
        Command::Fs { arguments } => howdah_hadoop::fs::main(&arguments, Caller::Howdah),
        Command::Shim(shim) => shim.main(),
        Command::Example { arguments } => example::main(arguments),
    }
}

/// This process's. Those of `resume` and `debug` may have one dash, as they had in the job.
fn arguments() -> impl Iterator<Item = OsString> {
    let is_resume =
        std::env::args_os().nth(1).is_some_and(|command| command == "resume" || command == "debug");
    std::env::args_os().map(move |word| match word.to_str() {
        Some(name @ ("-cmdenv" | "-jobconf" | "-help")) if is_resume => format!("-{name}").into(),
        _ => word,
    })
}
