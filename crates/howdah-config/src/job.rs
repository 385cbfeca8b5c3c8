//! The machine and the reducers of a job.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use howdah_runtime::job_list::JobCard;
use howdah_runtime::{Resources, Setup, SideFile};

use crate::{Configuration, output, paths};

/// The number of reducers.
pub const REDUCERS: &str = "mapreduce.job.reduces";
/// What `--memory` sets.
pub const MEMORY: &str = "howdah.memory";
/// What `--jobs` sets.
pub const JOBS: &str = "howdah.jobs";
/// What `--work-dir` sets.
pub const WORK_DIR: &str = "howdah.work-dir";
/// Whether the job was started as one of Hadoop's commands, and so is on the list of jobs.
pub const IS_LISTED: &str = "howdah.listed";

/// All of Howdah's own properties.
const OWN: [&str; 8] = [
    MEMORY,
    JOBS,
    WORK_DIR,
    IS_LISTED,
    output::OVERWRITE,
    output::COMPRESS,
    output::HAS_NEW_PART_NAMES,
    paths::LOCAL_HOSTS,
];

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
        Some(name) => paths::local_path(&name)?.into(),
        None => std::env::temp_dir(),
    };
    let card = config.flag(IS_LISTED, false)?.then(|| card(config)).transpose()?;
    Ok(Setup { resources: Resources::new(memory, jobs.transpose()?)?, scratch, side_files, card })
}

fn card(config: &Configuration) -> Result<JobCard> {
    Ok(JobCard {
        directory: list_directory()?,
        name: config.get_or("mapreduce.job.name", "")?,
        user: user_name(),
        queue: config.get_or("mapreduce.job.queuename", "default")?,
    })
}

/// Where the list of jobs is.
pub fn list_directory() -> Result<PathBuf> {
    Ok(paths::home()?.join("jobs"))
}

/// Whose jobs and files these are, to Hadoop.
pub fn user_name() -> String {
    let given = std::env::var("HADOOP_USER_NAME").ok().filter(|name| !name.is_empty());
    given.or_else(|| whoami::username().ok()).unwrap_or_else(|| "nobody".to_owned())
}

/// The number of reducers, which may be 0.
pub fn reducers(config: &Configuration) -> Result<u32> {
    Ok(config.number(REDUCERS, 0..=MAX_REDUCERS)?.unwrap_or(1) as u32)
}

/// A warning for each property named `howdah.*` that nothing reads.
pub fn unknown_own(config: &Configuration) -> impl Iterator<Item = String> {
    let is_unknown = |name: &&str| name.starts_with("howdah.") && !OWN.contains(name);
    config.names().filter(is_unknown).map(|name| format!("Howdah has no property {name}"))
}
