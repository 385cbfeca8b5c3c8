//! Reads the properties that govern the pipes into a [`Streaming`] program.

use anyhow::Result;
use howdah_config::{Configuration, job};
use howdah_io::text::PairSplitter;

use super::classes;
use super::options::{self, CommandLine, Opt};
use crate::keys::KeyOrder;
use crate::streaming::Streaming;
use crate::streaming::pipe::{Environment, Script, ScriptSettings};

/// A job's commands.
pub(super) struct Scripts {
    pub(super) mapper: Script,
    pub(super) combiner: Option<Script>,
    pub(super) reducer: Option<Script>,
}

impl Scripts {
    /// Sets the properties in which Hadoop keeps the commands.
    pub(super) fn describe(&self, config: &mut Configuration) {
        let phases = [
            ("map", Some(&self.mapper)),
            ("combine", self.combiner.as_ref()),
            ("reduce", self.reducer.as_ref()),
        ];
        for (phase, script) in phases {
            let text = script.map_or("", |script| &script.text);
            let encoded: String = form_urlencoded::byte_serialize(text.as_bytes()).collect();
            config.set(&format!("stream.{phase}.streamprocessor"), encoded);
        }
    }
}

pub(super) fn program(
    line: &CommandLine,
    config: &Configuration,
    scripts: Scripts,
) -> Result<Streaming> {
    let Scripts { mapper, combiner, reducer } = scripts;
    let (map_output, reduce_output) = (splitter(config, "map")?, splitter(config, "reduce")?);
    let combines_in_map_order = combiner.is_some()
        && map_output != reduce_output
        && map_output.separator() == reduce_output.separator();
    let order = match classes::key_order(config)? {
        None if combines_in_map_order => Some(KeyOrder::of_bytes()?),
        order => order,
    };
    let offset_separator = separator(config, "stream.map.input.field.separator")?;
    let shows_offsets = !config.flag("stream.map.input.ignoreKey", true)?;
    Ok(Streaming {
        mapper,
        combiner,
        reducer,
        scripts: script_settings(line, config)?,
        offset_separator: shows_offsets.then_some(offset_separator),
        combines_in_map_order,
        map_output,
        partitioner: classes::partitioner(config)?,
        order,
        reduce_input_separator: separator(config, "stream.reduce.input.field.separator")?,
        reduce_output,
        output_separator: job::output_separator(config)?.into_bytes(),
    })
}

fn script_settings(line: &CommandLine, config: &Configuration) -> Result<ScriptSettings> {
    Ok(ScriptSettings {
        environment: Environment {
            properties: config.clone(),
            variables: options::parse_variables(line.all(Opt::CmdEnv))?,
            truncate_at: config.count("stream.jobconf.truncate.limit")?,
        },
        reporter_prefix: config.get_or("stream.stderr.reporter.prefix", "reporter:")?,
        minds_exit_status: config.flag("stream.non.zero.exit.is.failure", true)?,
        verbose: line.has(Opt::Verbose),
    })
}

fn splitter(config: &Configuration, phase: &str) -> Result<PairSplitter> {
    let separator = separator(config, &format!("stream.{phase}.output.field.separator"))?;
    let key_fields = config.count(&format!("stream.num.{phase}.output.key.fields"))?;
    Ok(PairSplitter::new(&separator, key_fields.unwrap_or(1)))
}

fn separator(config: &Configuration, name: &str) -> Result<Vec<u8>> {
    config.get_or(name, "\t").map(String::into_bytes)
}
