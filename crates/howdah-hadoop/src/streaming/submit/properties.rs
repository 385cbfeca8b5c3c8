//! Gathers a job's properties from the command line, in Hadoop's order of precedence.

use anyhow::{Context, Result};
use howdah_io::local_path;

use super::options::{CommandLine, Opt};
use crate::config::{self, Configuration};

pub(super) const DEFAULT_STORE: &str = "fs.defaultFS";
pub(super) const REDUCERS: &str = "mapreduce.job.reduces";

/// The properties that `-io` sets.
pub(super) const PROTOCOLS: [&str; 4] =
    ["stream.map.input", "stream.map.output", "stream.reduce.input", "stream.reduce.output"];

/// Part files are numbered with five digits.
pub(super) const MAX_REDUCERS: i64 = 100_000;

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
    (Opt::Memory, &["howdah.memory"]),
    (Opt::Jobs, &["howdah.jobs"]),
    (Opt::WorkDir, &["howdah.work-dir"]),
    (Opt::Overwrite, &["howdah.overwrite"]),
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
    config::load_files(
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
    // Among these, Hadoop lets a property's new name beat its old one, whichever comes last.
    settings.sort_by_key(|(name, _)| !config::is_old_name(name));
    for (name, value) in settings {
        config.set(name, value);
    }

    for (option, names) in SETTERS {
        if let Some(value) = line.first(option) {
            names.iter().for_each(|name| config.set(name, value));
        }
    }
    if let Some(text) = line.first(Opt::NumReduceTasks) {
        config.set(REDUCERS, config::parse_number("-numReduceTasks", text, 0..=MAX_REDUCERS)?);
    }
    if line.first(Opt::Reducer) == Some("NONE") {
        config.set(REDUCERS, 0);
    }
    Ok(config)
}

/// The properties named `howdah.*` that no option sets, and so nothing reads.
pub(super) fn unknown_own(config: &Configuration) -> impl Iterator<Item = &str> {
    let is_known = |name: &str| SETTERS.iter().any(|(_, names)| names.contains(&name));
    config.names().filter(move |name| name.starts_with("howdah.") && !is_known(name))
}
