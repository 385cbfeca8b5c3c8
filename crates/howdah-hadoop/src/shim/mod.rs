//! `hadoop`, `hdfs`, `mapred` and `yarn`: what their command lines ask for, and their installation.

pub mod applications;
mod examples;
mod install;
pub mod jobs;

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, bail};

pub use examples::example_arguments;
pub use install::install;

use crate::command_line::{Caller, CommandLine};

/// The Hadoop whose answers we give. Clients choose their dialect by it.
const HADOOP_VERSION: &str = "3.5.0";

/// Hadoop's exit status for a command that it cannot run.
pub const BAD_USAGE: u8 = 255;

/// Each program, and the commands that it has.
const PROGRAMS: [(&str, &[&str]); 4] = [
    ("hadoop", &["fs", "dfs", "jar", "streaming", "job", "classpath", "version"]),
    ("hdfs", &["dfs", "getconf", "version"]),
    ("mapred", &["streaming", "job", "version"]),
    ("yarn", &["jar", "application", "app", "version"]),
];

/// What a command line asks for, with the arguments that are left for that.
pub enum Request<'a> {
    /// To be run again with this directory of site files.
    Configure(&'a OsString, &'a [OsString]),
    /// A Streaming job, `dumptb` or `loadtb`.
    Streaming(&'a [OsString]),
    /// A program of the examples jar.
    Example(&'a [OsString]),
    /// The file system shell.
    Fs(&'a [OsString]),
    /// To list, describe or kill jobs.
    Job(&'a [OsString]),
    /// The same, as YARN's applications.
    Application(&'a [OsString]),
    /// To print this text.
    Print(String),
}

impl<'a> Request<'a> {
    /// Parses the `arguments` of `program`.
    pub fn parse(program: &str, arguments: &'a [OsString]) -> Result<Self> {
        let commands = PROGRAMS
            .iter()
            .find(|(name, _)| *name == program)
            .map_or(&[][..], |(_, commands)| commands);
        let usage = format!("Usage: {program} [--config DIR] {} ...", commands.join("|"));
        let Some((command, rest)) = arguments.split_first() else { bail!(usage) };
        Ok(match (&*command.to_string_lossy(), rest) {
            ("--config", [directory, rest @ ..]) => Self::Configure(directory, rest),
            ("--loglevel", [_, rest @ ..]) | ("--debug", rest) => Self::parse(program, rest)?,
            ("-h" | "-help" | "--help", _) => Self::Print(usage),
            (command, _) if !commands.contains(&command) => {
                bail!(
                    "{program} {command} is not among the commands that Howdah stands in for\n{usage}"
                )
            }
            ("fs" | "dfs", _) => Self::Fs(rest),
            ("streaming", _) => Self::Streaming(rest),
            ("job", _) => Self::Job(rest),
            ("application" | "app", _) => Self::Application(rest),
            // Scripts pass it on to `java`, and there are no classes.
            ("classpath", _) => Self::Print(String::new()),
            ("getconf", [option, name]) if option == "-confKey" => {
                let config = CommandLine::parse(&[])?.properties(Caller::Shim)?;
                let value = config.get(&name.to_string_lossy())?;
                Self::Print(
                    value
                        .with_context(|| format!("Configuration {} is missing.", name.display()))?,
                )
            }
            ("getconf", _) => bail!("Usage: hdfs getconf -confKey NAME"),
            ("version", _) => Self::Print(format!(
                "Hadoop {HADOOP_VERSION}\nStood in for by Howdah {}",
                env!("CARGO_PKG_VERSION")
            )),
            (_, [jar, ..]) if is_jar(jar, "streaming") => {
                Self::Streaming(after_jars(rest, "streaming"))
            }
            (_, [jar, ..]) if is_jar(jar, "examples") => {
                Self::Example(after_jars(rest, "examples"))
            }
            (_, [jar, ..]) => bail!(
                "Not a valid JAR: {}; Howdah runs no Java, and stands in only for hadoop-streaming*.jar \
                 and hadoop*examples*.jar",
                jar.display()
            ),
            (_, []) => bail!("Usage: {program} jar hadoop-streaming.jar ..."),
        })
    }
}

/// Whether `path` is named like the jar of this `part` of Hadoop. It need not exist.
fn is_jar(path: &OsString, part: &str) -> bool {
    let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".jar")
        && name.contains(part)
        && (name.starts_with("hadoop") || name.starts_with(part))
}

/// A script's glob may match several copies of a jar.
fn after_jars<'a>(arguments: &'a [OsString], part: &str) -> &'a [OsString] {
    &arguments[arguments.iter().take_while(|argument| is_jar(argument, part)).count()..]
}
