//! Gathers a job's properties from the command line, in Hadoop's order of precedence.

use anyhow::{Context, Result};
use howdah_config::Configuration;
use howdah_config::job::{self, DEFAULT_STORE, MAX_REDUCERS, REDUCERS};
use howdah_io::local_path;

use super::options::{CommandLine, Opt};

/// The properties that `-io` sets.
pub(super) const PROTOCOLS: [&str; 4] =
    ["stream.map.input", "stream.map.output", "stream.reduce.input", "stream.reduce.output"];

/// Hadoop's defaults for the properties that scripts are likely to look for in their environment.
const DEFAULTS: [(&str, &str); 14] = [
    (DEFAULT_STORE, "file:///"),
    (REDUCERS, "1"),
    ("mapreduce.framework.name", "local"),
    ("mapreduce.input.fileinputformat.split.minsize", "0"),
    ("mapreduce.job.name", "streamjob"),
    ("mapreduce.job.queuename", "default"),
    ("mapreduce.map.cpu.vcores", "1"),
    ("mapreduce.map.maxattempts", "4"),
    ("mapreduce.map.output.compress", "false"),
    ("mapreduce.output.fileoutputformat.compress", "false"),
    ("mapreduce.reduce.cpu.vcores", "1"),
    ("mapreduce.reduce.maxattempts", "4"),
    ("mapreduce.task.io.sort.mb", "100"),
    ("mapreduce.task.timeout", "600000"),
];

/// Options that do no more than set properties.
const SETTERS: [(Opt, &[&str]); 9] = [
    (Opt::Dfs, &[DEFAULT_STORE]),
    (Opt::Partitioner, &["mapred.partitioner.class"]),
    (Opt::InputFormat, &["mapred.input.format.class"]),
    (Opt::OutputFormat, &["mapred.output.format.class"]),
    (Opt::Io, &PROTOCOLS),
    (Opt::Memory, &[job::MEMORY]),
    (Opt::Jobs, &[job::JOBS]),
    (Opt::WorkDir, &[job::WORK_DIR]),
    (Opt::Overwrite, &[job::OVERWRITE]),
];

/// From low to high: defaults, `-conf`, `-fs`, `-D`, `-jobconf`, and the dedicated options.
pub(super) fn gather(line: &CommandLine) -> Result<Configuration> {
    let mut config = Configuration::default();
    for (name, value) in DEFAULTS {
        config.set(name, value);
    }
    if let Ok(user) = whoami::username() {
        config.set("mapreduce.job.user.name", user);
    }
    let files = line.all(Opt::Conf).chain(line.first(Opt::AdditionalConf));
    howdah_config::load_files(
        &mut config,
        files.map(|name| local_path(name, "local")).collect::<Result<Vec<_>>>()?,
    )?;
    if let Some(store) = line.first(Opt::Fs) {
        config.set(DEFAULT_STORE, store);
    }
    // Hadoop ignores a -D without an equals sign, but not such a -jobconf.
    let mut settings: Vec<_> =
        line.all(Opt::Define).filter_map(|text| text.split_once('=')).collect();
    for text in line.all(Opt::JobConf) {
        settings.push(
            text.split_once('=')
                .with_context(|| format!("-jobconf needs NAME=VALUE, not `{text}`"))?,
        );
    }
    config.define(settings);

    for (option, names) in SETTERS {
        if let Some(value) = line.first(option) {
            names.iter().for_each(|name| config.set(name, value));
        }
    }
    if let Some(text) = line.first(Opt::NumReduceTasks) {
        config
            .set(REDUCERS, howdah_config::parse_number("-numReduceTasks", text, 0..=MAX_REDUCERS)?);
    }
    if line.first(Opt::Reducer) == Some("NONE") {
        config.set(REDUCERS, 0);
    }
    Ok(config)
}
