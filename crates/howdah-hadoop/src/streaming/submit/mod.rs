//! Turns a Streaming command line into a job. Whatever can be refused is refused here, up front.

mod classes;
mod input;
mod options;
mod properties;
mod protocol;
mod shipping;

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use howdah_io::{Location, local_path};
use howdah_runtime::{Destination, Job, Plan, Resources, Sink, Source, Stage};

use options::Opt;
pub use options::{CommandLine, help};
use properties::{DEFAULT_STORE, MAX_REDUCERS, REDUCERS};
use protocol::Scripts;
use shipping::Shipment;

use super::Streaming;
use super::pipe::Role;
use crate::config::Configuration;

/// Less than this is a size whose unit was forgotten.
const LEAST_MEMORY: u64 = 1 << 20;

/// An error in the job's input or output paths, for which Hadoop exits with status 5.
#[derive(Debug)]
pub struct PathRefusal(String);

impl From<anyhow::Error> for PathRefusal {
    fn from(error: anyhow::Error) -> Self {
        Self(format!("{error:#}"))
    }
}

impl fmt::Display for PathRefusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::error::Error for PathRefusal {}

/// A job that is ready to run, and what it may use.
pub struct Submission {
    /// The job.
    pub job: Job<Streaming>,
    /// Its memory and cores.
    pub resources: Resources,
    /// The directory for its scratch files.
    pub scratch: PathBuf,
    /// Lines to show the user before it starts.
    pub notes: Vec<String>,
}

impl Submission {
    /// Plans the job that `line` describes. It reads, but writes nothing.
    pub fn new(line: &CommandLine) -> Result<Self> {
        line.required(Opt::Input)?;
        let mut config = properties::gather(line)?;
        let default_store = config.get_or(DEFAULT_STORE, "local")?;
        let output = config.expand(line.required(Opt::Output)?)?;
        let directory = Location::new(local_path(&output, &default_store)?).context("-output")?;
        classes::ensure_supported(&config)?;
        ensure!(
            !line.has(Opt::InputReader),
            "-inputreader is not supported; only lines of text are read"
        );
        let resources = resources(&config)?;
        let reducers = config.number(REDUCERS, 0..=MAX_REDUCERS)?.unwrap_or(1) as u32;

        let mut shipment = Shipment::new(line, &config, &default_store)?;
        let scripts = scripts(line, &mut shipment, reducers > 0)?;
        let text = input::plan(line, &mut config, &default_store, &directory)?;
        config.set("mapreduce.output.fileoutputformat.outputdir", directory.uri().display());
        config.set_default("mapreduce.job.working.dir", Location::new(".")?.uri().display());
        scripts.describe(&mut config);

        let parts = Sink::Parts { lazy: line.has(Opt::LazyOutput) };
        let shuffle = Sink::Shuffle { partitions: reducers, combine: scripts.combiner.is_some() };
        let (maps, reduces) = (Source::Text(text), Source::Shuffle { stage: 0 });
        let stages = match reducers {
            0 => vec![Stage { source: maps, sink: parts }],
            _ => {
                vec![Stage { source: maps, sink: shuffle }, Stage { source: reduces, sink: parts }]
            }
        };
        let plan = Plan {
            id: Plan::<Streaming>::new_id(),
            program: protocol::program(line, &config, scripts)?,
            side_files: shipment.into_files(),
            stages,
            destination: Destination {
                directory,
                overwrite: config.flag("howdah.overwrite", false)?,
                mark_success: config
                    .flag("mapreduce.fileoutputcommitter.marksuccessfuljobs", true)?,
            },
        };
        let scratch = match config.get("howdah.work-dir")? {
            Some(name) => local_path(&name, "local")?.into(),
            None => std::env::temp_dir(),
        };
        Ok(Self {
            job: Job::new(plan).map_err(PathRefusal::from)?,
            resources,
            scratch,
            notes: notes(line, &config, resources)?,
        })
    }
}

fn resources(config: &Configuration) -> Result<Resources> {
    let parse_memory = |text: String| {
        let bytes = parse_size::Config::new().with_binary().parse_size(text.trim());
        bytes.ok().filter(|&bytes| bytes >= LEAST_MEMORY).map(|bytes| bytes as usize).with_context(|| {
            format!("--memory (howdah.memory) must be a size from 1M up, such as 256M or 4G, not `{text}`")
        })
    };
    let jobs = config.get("howdah.jobs")?.map(|text| {
        text.trim().parse::<NonZeroUsize>().ok().with_context(|| {
            format!("--jobs (howdah.jobs) must be a whole number from 1 up, not `{text}`")
        })
    });
    Resources::new(config.get("howdah.memory")?.map(parse_memory).transpose()?, jobs.transpose()?)
}

/// The commands that will run. An empty combiner or reducer is none, as in Hadoop.
fn scripts(line: &CommandLine, shipment: &mut Shipment, reduces: bool) -> Result<Scripts> {
    let mapper = line
        .first(Opt::Mapper)
        .context("-mapper is required; to pass lines on, use `-mapper cat`")?;
    let mapper = shipment.script(Role::Mapper, mapper, line)?;
    let is_command =
        |text: &&str| reduces && !text.is_empty() && classes::stock_name(text) != "IdentityReducer";
    let mut optional = |role, option| {
        let text = line.first(option).filter(is_command);
        text.map(|text| shipment.script(role, text, line)).transpose()
    };
    Ok(Scripts {
        mapper,
        combiner: optional(Role::Combiner, Opt::Combiner)?,
        reducer: optional(Role::Reducer, Opt::Reducer)?,
    })
}

fn notes(line: &CommandLine, config: &Configuration, resources: Resources) -> Result<Vec<String>> {
    let unknown = properties::unknown_own(config)
        .map(|name| format!("warning: Howdah has no property {name}"));
    let mut notes: Vec<String> = unknown.collect();
    for name in config.names().filter(|_| line.has(Opt::Verbose)) {
        // Such output gets pasted into bug reports.
        let value =
            if is_secret(name) { "(hidden)".to_owned() } else { config.get_or(name, "")? };
        notes.push(format!("{name}={value}"));
    }
    notes.extend(line.has(Opt::Verbose).then(|| format!("Resources: {resources}")));
    Ok(notes)
}

/// Whether a property's name says that its value is a secret. Hadoop's record keys are not.
fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_about_records =
        ["mapred", "stream.", "num.key."].iter().any(|prefix| name.starts_with(prefix));
    ["secret", "token", "password", "credential"].iter().any(|word| name.contains(word))
        || name.contains("key") && !is_about_records
}
