//! The machine, the reducers and the output of a job.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};
use howdah_io::{Location, local_path};
use howdah_runtime::{Destination, Resources, Setup, SideFile};

use crate::Configuration;

/// The file system of paths that name none.
pub const DEFAULT_STORE: &str = "fs.defaultFS";
/// The number of reducers.
pub const REDUCERS: &str = "mapreduce.job.reduces";
/// What `--memory` sets.
pub const MEMORY: &str = "howdah.memory";
/// What `--jobs` sets.
pub const JOBS: &str = "howdah.jobs";
/// What `--work-dir` sets.
pub const WORK_DIR: &str = "howdah.work-dir";
/// What `--overwrite` sets.
pub const OVERWRITE: &str = "howdah.overwrite";

/// Part files are numbered with five digits.
pub const MAX_REDUCERS: i64 = 100_000;

/// Less than this is a size whose unit was forgotten.
const LEAST_MEMORY: u64 = 1 << 20;

/// The memory, cores and scratch that `config` asks for.
pub fn setup(config: &Configuration, side_files: Vec<SideFile>) -> Result<Setup> {
    let parse_memory = |text: String| {
        let bytes = parse_size::Config::new().with_binary().parse_size(text.trim());
        bytes.ok().filter(|&bytes| bytes >= LEAST_MEMORY).map(|bytes| bytes as usize).with_context(|| {
            format!("--memory ({MEMORY}) must be a size from 1M up, such as 256M or 4G, not `{text}`")
        })
    };
    let jobs = config.get(JOBS)?.map(|text| {
        text.trim().parse::<NonZeroUsize>().ok().with_context(|| {
            format!("--jobs ({JOBS}) must be a whole number from 1 up, not `{text}`")
        })
    });
    let memory = config.get(MEMORY)?.map(parse_memory).transpose()?;
    let scratch = match config.get(WORK_DIR)? {
        Some(name) => local_path(&name, "local")?.into(),
        None => std::env::temp_dir(),
    };
    Ok(Setup { resources: Resources::new(memory, jobs.transpose()?)?, scratch, side_files })
}

/// The file system of paths that name none.
pub fn default_store(config: &Configuration) -> Result<String> {
    config.get_or(DEFAULT_STORE, "local")
}

/// The number of reducers, which may be 0.
pub fn reducers(config: &Configuration) -> Result<u32> {
    Ok(config.number(REDUCERS, 0..=MAX_REDUCERS)?.unwrap_or(1) as u32)
}

/// The output directory `name`.
pub fn destination(config: &Configuration, name: &str) -> Result<Destination> {
    let compress = "mapreduce.output.fileoutputformat.compress";
    ensure!(
        !config.flag(compress, false)?,
        "compressed output is not supported; leave out {compress}=true"
    );
    let name = config.expand(name)?;
    Ok(Destination {
        directory: Location::new(local_path(&name, &default_store(config)?)?)
            .context("the output")?,
        folders: Vec::new(),
        overwrite: config.flag(OVERWRITE, false)?,
        mark_success: config.flag("mapreduce.fileoutputcommitter.marksuccessfuljobs", true)?,
        is_scratch: false,
    })
}

/// What stands between a key and its value in a part file of text.
pub fn output_separator(config: &Configuration) -> Result<String> {
    config.get_or("mapreduce.output.textoutputformat.separator", "\t")
}

/// A warning for each property named `howdah.*` that nothing reads.
pub fn unknown_own(config: &Configuration) -> impl Iterator<Item = String> {
    let is_unknown = |name: &&str| {
        name.starts_with("howdah.") && ![MEMORY, JOBS, WORK_DIR, OVERWRITE].contains(name)
    };
    config.names().filter(is_unknown).map(|name| format!("warning: Howdah has no property {name}"))
}
