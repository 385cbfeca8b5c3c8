//! Reads the properties that govern the pipes of a command.

use anyhow::Result;
use howdah_config::{Configuration, paths};
use howdah_io::text::PairSplitter;

use super::formats::InputClass;
use crate::command_line::{CommandLine, Opt};
use crate::streaming::pipe::{Environment, Role, Script, ScriptSettings};
use crate::streaming::program::Piped;
use crate::streaming::wire::{Binary, Feeding, Hearing};

/// The values of `-io`. To Hadoop any other means text.
pub(super) const NAMES: [&str; 4] = ["text", "keyonlytext", "rawbytes", "typedbytes"];

/// `script` with its protocols, in a job whose input `class` reads.
pub(super) fn piped(config: &Configuration, script: Script, class: InputClass) -> Result<Piped> {
    let phase = if script.role == Role::Mapper { "map" } else { "reduce" };
    let protocol = |side| {
        Ok::<_, anyhow::Error>(
            config.get_or(&format!("stream.{phase}.{side}"), "")?.to_ascii_lowercase(),
        )
    };
    let separator = |side| config.get_or(&format!("stream.{phase}.{side}.field.separator"), "\t");
    let omits_key = script.role == Role::Mapper
        && config.flag("stream.map.input.ignoreKey", class.is_plain_text())?;
    let feeding = match &*protocol("input")? {
        "keyonlytext" => Feeding::Keys,
        "rawbytes" => Feeding::RawBytes,
        "typedbytes" => Feeding::TypedBytes,
        _ if omits_key => Feeding::Values,
        _ => Feeding::Text(separator("input")?.into_bytes()),
    };
    let hearing = match &*protocol("output")? {
        "keyonlytext" => Hearing::Keys,
        "rawbytes" => Hearing::Binary(Binary::RawBytes),
        "typedbytes" => Hearing::Binary(Binary::TypedBytes),
        _ => Hearing::Text(PairSplitter::new(
            separator("output")?.as_bytes(),
            key_fields(config, phase)?,
        )),
    };
    Ok(Piped { script, feeding, hearing })
}

/// How many fields of the lines that a command of this `phase` prints are the key.
pub(super) fn key_fields(config: &Configuration, phase: &str) -> Result<usize> {
    Ok(config.count(&format!("stream.num.{phase}.output.key.fields"))?.unwrap_or(1).max(1))
}

pub(super) fn script_settings(
    line: &CommandLine,
    config: &Configuration,
) -> Result<ScriptSettings> {
    let hdfs = paths::configured_hdfs(config).ok().filter(|host| !host.is_empty());
    let mut variables = Vec::from_iter(hdfs.map(|host| (paths::HDFS_VARIABLE.to_owned(), host)));
    variables.extend(howdah_config::variables::parse(line.all(Opt::CmdEnv))?);
    Ok(ScriptSettings {
        environment: Environment {
            properties: config.clone(),
            variables,
            truncate_at: config.count("stream.jobconf.truncate.limit")?,
        },
        reporter_prefix: config.get_or("stream.stderr.reporter.prefix", "reporter:")?,
        minds_exit_status: config.flag("stream.non.zero.exit.is.failure", true)?,
        verbose: line.has(Opt::Verbose),
    })
}
