//! The examples jar's `wordcount` and `grep`, as command lines of our own examples.

use std::ffi::OsString;

use anyhow::{Result, bail};
use howdah_config::job::REDUCERS;
use howdah_config::own::HAS_NEW_PART_NAMES;

use crate::command_line::{Caller, CommandLine};
use crate::stock::java_regex;

/// The name of the bundled example that `arguments` ask for, and then its own arguments.
pub fn example_arguments(arguments: &[OsString]) -> Result<Vec<OsString>> {
    let (name, arguments) =
        arguments.split_first().map_or((None, arguments), |(name, rest)| (name.to_str(), rest));
    let (generic, words) = CommandLine::parse_generic(arguments)?;
    let mut config = generic.properties(Caller::Shim)?;
    config.set(HAS_NEW_PART_NAMES, true);
    let (name, own) = match (name, &words[..]) {
        (Some(name @ "wordcount"), [inputs @ .., output]) if !inputs.is_empty() => {
            (name, vec!["--".to_owned(), inputs.join(","), output.to_string()])
        }
        (Some(name @ "grep"), [input, output, pattern, group @ ..]) if group.len() <= 1 => {
            // Hadoop's sorts its counts into one file.
            config.set(REDUCERS, 1);
            let pattern = format!("--pattern={}", java_regex::translate(pattern));
            let group = format!("--group={}", group.first().unwrap_or(&"0"));
            (name, vec![pattern, group, "--".to_owned(), input.to_string(), output.to_string()])
        }
        _ => bail!(
            "Of the examples jar, Howdah has these programs:\n  wordcount <in> [<in>...] <out>\n  \
             grep <inDir> <outDir> <regex> [<group>]"
        ),
    };
    if config.get_or("mapreduce.job.name", "")? == "streamjob" {
        config.set("mapreduce.job.name", name);
    }
    // One that cannot be expanded is of no use to these two.
    let settings =
        config.names().filter_map(|name| Some(format!("-D{name}={}", config.get(name).ok()??)));
    Ok([name.to_owned()].into_iter().chain(settings).chain(own).map(OsString::from).collect())
}
