//! The commands and their help. Those that take Hadoop's options parse them themselves.

use std::ffi::OsString;

use clap::{Args, Parser};
use clap_complete::Shell;

use crate::{history, new, resume, shim};

const EXAMPLES: &str = "\
Examples:
  howdah new words
  howdah streaming -input sample -output counts -mapper mapper.py -reducer reducer.py
  howdah help streaming";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  howdah completions bash > ~/.local/share/bash-completion/completions/howdah
  howdah completions zsh > ~/.zfunc/_howdah
  howdah completions fish > ~/.config/fish/completions/howdah.fish";

/// A fast MapReduce engine that runs Hadoop Streaming jobs unchanged
#[derive(Parser)]
#[command(name = "howdah", version, after_help = EXAMPLES)]
pub(crate) enum Command {
    /// Make a small working job, with sample data and a test
    New(new::New),
    /// Run a Hadoop Streaming job
    Streaming(Unparsed),
    /// Try a Streaming job on a sample, to see whether its answer would hold on a cluster
    Check(Unparsed),
    /// Run one of the bundled jobs, or list them
    Example(Unparsed),
    #[command(flatten)]
    History(history::Command),
    /// Find the record that makes a job's task fail
    #[command(after_help = "Examples:\n  howdah debug\n  howdah debug --only 100..200")]
    Debug(resume::Debug),
    /// Go on with a job that has failed or was interrupted
    #[command(
        after_help = "Examples:\n  howdah resume\n  howdah resume job_1799061952752_7912 --memory 4G"
    )]
    Resume(resume::Resume),
    /// Remove what is kept for `howdah resume`
    #[command(after_help = "Example:\n  howdah clean")]
    Clean(resume::Clean),
    /// Run a command of Hadoop's file system shell
    Fs(Unparsed),
    /// Stand in for the hadoop, hdfs, mapred and yarn commands
    #[command(subcommand, after_help = shim::EXAMPLE)]
    Shim(shim::Shim),
    /// Print a shell's completions
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Print the manual page
    #[command(
        after_help = "Examples:\n  howdah man | man -l -\n  howdah man > ~/.local/share/man/man1/howdah.1"
    )]
    Man,
}

impl Command {
    /// That of this process. It exits after help, or a mistake.
    pub(crate) fn parse_own() -> Self {
        let mut words: Vec<OsString> = std::env::args_os().collect();
        match words.get(1).and_then(|name| name.to_str()) {
            // Their options may have one dash, as they had in the job.
            Some("resume" | "debug") => {
                let is_hadoops = |word: &&mut OsString| {
                    ["-cmdenv", "-files", "-jobconf", "-help"].iter().any(|own| *word == own)
                };
                words
                    .iter_mut()
                    .filter(is_hadoops)
                    .for_each(|word| *word = format!("-{}", word.display()).into());
            }
            // These have parsers of their own, and so help of their own.
            Some("help") => {
                let asked = |end: usize| {
                    [&words[..1], &words[2..end.min(words.len())], &["--help".into()]].concat()
                };
                words = match words.get(2).and_then(|name| name.to_str()) {
                    Some("streaming" | "check") => asked(3),
                    Some("example") => asked(4),
                    Some("fs") => [asked(3), words[3..].to_vec()].concat(),
                    _ => words,
                };
            }
            _ => {}
        }
        Self::parse_from(words)
    }
}

#[derive(Args)]
#[command(disable_help_flag = true)]
pub(crate) struct Unparsed {
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    pub(crate) arguments: Vec<OsString>,
}
