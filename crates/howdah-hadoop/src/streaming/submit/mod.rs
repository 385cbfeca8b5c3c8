//! Turns a Streaming command line into a job. Whatever can be refused is refused here, up front.

mod classes;
mod input;
mod options;
mod properties;
mod shipping;

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use howdah_io::text::PairSplitter;
use howdah_io::{Location, local_path};
use howdah_runtime::{Destination, Job, Plan, Resources, Sink, Source, Stage};

use options::Opt;
pub use options::{CommandLine, help};
use properties::{DEFAULT_STORE, MAX_REDUCERS, REDUCERS};
use shipping::Shipment;

use super::Streaming;
use super::pipe::{Environment, Role, Script, ScriptSettings};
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
        let mapper = shipment.script(Role::Mapper, line.required(Opt::Mapper)?, line)?;
        let mut after_map = |role, option| {
            let is_command =
                |text: &&str| reducers > 0 && classes::stock_name(text) != "IdentityReducer";
            line.first(option)
                .filter(is_command)
                .map(|text| shipment.script(role, text, line))
                .transpose()
        };
        let (combiner, reducer) =
            (after_map(Role::Combiner, Opt::Combiner)?, after_map(Role::Reducer, Opt::Reducer)?);
        let text = input::plan(line, &mut config, &default_store, &directory)?;
        config.set("mapreduce.output.fileoutputformat.outputdir", directory.uri().display());
        config.set_default("mapreduce.job.working.dir", Location::new(".")?.uri().display());
        for script in [Some(&mapper), combiner.as_ref(), reducer.as_ref()].into_iter().flatten() {
            describe_script(&mut config, script);
        }

        let parts = Sink::Parts { lazy: line.has(Opt::LazyOutput) };
        let stages = if reducers == 0 {
            vec![Stage { source: Source::Text(text), sink: parts }]
        } else {
            let shuffle = Sink::Shuffle { partitions: reducers, combine: combiner.is_some() };
            vec![
                Stage { source: Source::Text(text), sink: shuffle },
                Stage { source: Source::Shuffle { stage: 0 }, sink: parts },
            ]
        };
        let plan = Plan {
            id: Plan::<Streaming>::new_id(),
            program: program(line, &config, mapper, combiner, reducer)?,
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
            notes: notes(line, &config)?,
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

/// Sets the property in which Hadoop keeps a command.
fn describe_script(config: &mut Configuration, script: &Script) {
    let name = match script.role {
        Role::Mapper => "stream.map.streamprocessor",
        Role::Combiner => "stream.combine.streamprocessor",
        Role::Reducer => "stream.reduce.streamprocessor",
    };
    config.set(name, form_urlencoded::byte_serialize(script.text.as_bytes()).collect::<String>());
}

fn program(
    line: &CommandLine,
    config: &Configuration,
    mapper: Script,
    combiner: Option<Script>,
    reducer: Option<Script>,
) -> Result<Streaming> {
    let separator = |name: &str| config.get_or(name, "\t").map(String::into_bytes);
    let count = |name: &str| {
        Ok::<_, anyhow::Error>(
            config.number(name, i64::MIN..=i64::MAX)?.and_then(|count| usize::try_from(count).ok()),
        )
    };
    let splitter = |phase: &str| {
        let key_fields = count(&format!("stream.num.{phase}.output.key.fields"))?.unwrap_or(1);
        anyhow::Ok(PairSplitter::new(
            &separator(&format!("stream.{phase}.output.field.separator"))?,
            key_fields,
        ))
    };
    let shows_offsets = !config.flag("stream.map.input.ignoreKey", true)?;
    Ok(Streaming {
        mapper,
        combiner,
        reducer,
        scripts: ScriptSettings {
            environment: Environment {
                properties: config.clone(),
                variables: options::parse_variables(line.all(Opt::CmdEnv))?,
                truncate_at: count("stream.jobconf.truncate.limit")?,
            },
            reporter_prefix: config.get_or("stream.stderr.reporter.prefix", "reporter:")?,
            minds_exit_status: config.flag("stream.non.zero.exit.is.failure", true)?,
            verbose: line.has(Opt::Verbose),
        },
        offset_separator: shows_offsets
            .then(|| separator("stream.map.input.field.separator"))
            .transpose()?,
        map_output: splitter("map")?,
        partitioner: classes::partitioner(config)?,
        order: classes::key_order(config)?,
        reduce_input_separator: separator("stream.reduce.input.field.separator")?,
        reduce_output: splitter("reduce")?,
        output_separator: separator("mapreduce.output.textoutputformat.separator")?,
    })
}

fn notes(line: &CommandLine, config: &Configuration) -> Result<Vec<String>> {
    let unknown = properties::unknown_own(config)
        .map(|name| format!("warning: Howdah has no property {name}"));
    let mut notes: Vec<String> = unknown.collect();
    for name in config.names().filter(|_| line.has(Opt::Verbose)) {
        // Such output gets pasted into bug reports.
        let value =
            if is_secret(name) { "(hidden)".to_owned() } else { config.get_or(name, "")? };
        notes.push(format!("{name}={value}"));
    }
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
