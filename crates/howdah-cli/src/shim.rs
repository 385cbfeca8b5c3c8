//! `howdah shim`: installs Hadoop's commands, and runs them.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use howdah_hadoop::command_line::Caller;
use howdah_hadoop::shim::{self, BAD_USAGE, Request};
use howdah_runtime::terminal;

use crate::{example, streaming};

pub(crate) const EXAMPLE: &str = "Example:\n  howdah shim install ~/hadoop";

#[derive(Subcommand)]
pub(crate) enum Shim {
    /// Lay out a Hadoop home, and print the two lines for your shell's profile
    #[command(after_help = EXAMPLE)]
    Install {
        /// The directory that is to be $HADOOP_HOME
        #[arg(value_name = "DIR")]
        home: PathBuf,
    },
    /// What the installed commands call, with their name and then their arguments
    #[command(hide = true, disable_help_flag = true)]
    Run {
        #[arg(required = true, allow_hyphen_values = true, trailing_var_arg = true)]
        words: Vec<OsString>,
    },
}

impl Shim {
    pub(crate) fn main(self) -> ExitCode {
        let (result, failure) = match self {
            Self::Install { home } => (install(home), ExitCode::FAILURE),
            Self::Run { words } => {
                (run(&words[0].to_string_lossy(), &words[1..]), BAD_USAGE.into())
            }
        };
        result.unwrap_or_else(|error| {
            terminal::print_hiding(format_args!("{error:#}"));
            failure
        })
    }
}

fn install(home: PathBuf) -> Result<ExitCode> {
    let profile = shim::install(&home, &std::env::current_exe()?).context("error")?;
    terminal::print(
        "Installed hadoop, hdfs, mapred and yarn. Add these lines to your shell's profile:",
    );
    terminal::output(profile);
    Ok(ExitCode::SUCCESS)
}

fn run(program: &str, arguments: &[OsString]) -> Result<ExitCode> {
    terminal::speak_as_hadoop();
    Ok(match Request::parse(program, arguments)? {
        Request::Configure(directory, arguments) => {
            let directory = std::path::absolute(directory)?;
            ensure!(directory.is_dir(), "--config {} is not a directory", directory.display());
            // In the environment, tasks see it too.
            let mut again = Command::new(std::env::current_exe()?);
            return Err(again
                .args(["shim", "run", program])
                .args(arguments)
                .env("HADOOP_CONF_DIR", directory)
                .exec()
                .into());
        }
        Request::Streaming(arguments) => streaming::main(arguments, Caller::Shim),
        Request::Example(arguments) => example::main(shim::example_arguments(arguments)?),
        Request::Fs(arguments) => howdah_hadoop::fs::main(arguments, Caller::Shim),
        Request::Job(arguments) => shim::jobs::run(arguments)?,
        Request::Application(arguments) => {
            shim::applications::run(arguments).map(|()| ExitCode::SUCCESS)?
        }
        Request::Print(text) => {
            terminal::output(text);
            ExitCode::SUCCESS
        }
    })
}
