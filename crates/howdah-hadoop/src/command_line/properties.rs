//! Gathers a job's properties from the command line, in Hadoop's order of precedence.

use anyhow::{Context, Result};
use howdah_config::job::{self, MAX_REDUCERS, REDUCERS};
use howdah_config::own;
use howdah_config::paths::{self, DEFAULT_STORE, local_path};
use howdah_config::{Configuration, engine, resume};

use super::{CommandLine, Opt};

/// Under which name Howdah has been called.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    /// Its own. Plain paths are local, as for any Unix tool.
    Howdah,
    /// One of Hadoop's. It reads Hadoop's site files, and plain paths are on HDFS.
    Shim,
}

/// The properties that `-io` sets.
pub(crate) const PROTOCOLS: [&str; 4] =
    ["stream.map.input", "stream.map.output", "stream.reduce.input", "stream.reduce.output"];

/// Hadoop's defaults for the properties that scripts are likely to look for in their environment.
const DEFAULTS: [(&str, &str); 10] = [
    (DEFAULT_STORE, "file:///"),
    ("mapreduce.framework.name", "local"),
    ("mapreduce.input.fileinputformat.split.minsize", "0"),
    ("mapreduce.job.name", "streamjob"),
    ("mapreduce.job.queuename", "default"),
    ("mapreduce.map.cpu.vcores", "1"),
    ("mapreduce.map.output.compress", "false"),
    ("mapreduce.output.fileoutputformat.compress", "false"),
    ("mapreduce.reduce.cpu.vcores", "1"),
    ("mapreduce.task.io.sort.mb", "100"),
];

/// Options that do no more than set properties.
const HADOOPS_SETTERS: [(Opt, &[&str]); 3] = [
    (Opt::Dfs, &[DEFAULT_STORE]),
    (Opt::Partitioner, &["mapred.partitioner.class"]),
    (Opt::Io, &PROTOCOLS),
];

impl CommandLine {
    /// From low to high: defaults, site files, `-conf`, `-fs`, `-D`, `-jobconf`, and the dedicated
    /// options.
    pub fn properties(&self, caller: Caller) -> Result<Configuration> {
        let mut config = Configuration::default();
        for (name, value) in DEFAULTS {
            config.set(name, value);
        }
        config.set(engine::TIMEOUT, job::USUAL_TIMEOUT);
        for name in ["user.name", "mapreduce.job.user.name"] {
            config.set(name, paths::user_name());
        }
        let mut files = Vec::new();
        if caller == Caller::Shim {
            config.set(DEFAULT_STORE, "hdfs:///");
            files = howdah_config::site_files();
        }
        let given = self.all(Opt::Conf).chain(self.first(Opt::AdditionalConf)).map(local_path);
        let given = given.collect::<Result<Vec<_>>>()?;
        howdah_config::load_files(&mut config, files.iter().map(String::as_str).chain(given))?;
        if let Some(store) = self.first(Opt::Fs) {
            config.set(DEFAULT_STORE, store);
        }
        // Hadoop ignores a -D without an equals sign, but not such a -jobconf.
        let mut settings: Vec<_> =
            self.all(Opt::Define).filter_map(|text| text.split_once('=')).collect();
        for text in self.all(Opt::JobConf) {
            settings.push(
                text.split_once('=')
                    .with_context(|| format!("-jobconf needs NAME=VALUE, not `{text}`"))?,
            );
        }
        config.define(settings);

        self.all(Opt::SparkConf).try_for_each(|text| engine::set_for_spark(&mut config, text))?;
        for (option, names) in HADOOPS_SETTERS {
            if let Some(value) = self.first(option) {
                names.iter().for_each(|name| config.set(name, value));
            }
        }
        for own::Setter { property, .. } in own::SETTERS {
            self.first(Opt::Sets(property))
                .into_iter()
                .for_each(|value| config.set(property, value));
        }
        if let Some(text) = self.first(Opt::NumReduceTasks) {
            config.set(
                REDUCERS,
                howdah_config::parse_number("-numReduceTasks", text, 0..=MAX_REDUCERS)?,
            );
        }
        resume::apply_settings(&mut config);
        if self.first(Opt::Reducer) == Some("NONE") {
            config.set(REDUCERS, 0);
        }
        Ok(config)
    }
}
