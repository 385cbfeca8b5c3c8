//! Turns a Streaming command line into a job. Whatever can be refused is refused here, up front.

mod classes;
mod input;
mod options;
mod properties;
mod protocol;
mod shipping;

use anyhow::{Context, Result, ensure};
use howdah_config::{Configuration, job};
use howdah_io::Location;
use howdah_runtime::{
    Combining, Folder, Parts, Plan, Resources, Setup, Shuffle, Sink, Source, Stage,
};

use options::Opt;
pub use options::{CommandLine, help};
use protocol::Scripts;
use shipping::Shipment;

use super::Streaming;
use super::pipe::Role;

/// A job that is ready to run, and what it may use.
pub struct Submission {
    /// The job.
    pub plan: Plan<Streaming>,
    /// Its memory, cores, scratch and side files.
    pub setup: Setup,
    /// Lines to show the user before it starts.
    pub notes: Vec<String>,
}

impl Submission {
    /// Plans the job that `line` describes. It reads, but writes nothing.
    pub fn new(line: &CommandLine) -> Result<Self> {
        line.required(Opt::Input)?;
        let mut config = properties::gather(line)?;
        let destination = job::destination(&config, line.required(Opt::Output)?)?;
        classes::ensure_supported(&config)?;
        ensure!(
            !line.has(Opt::InputReader),
            "-inputreader is not supported; only lines of text are read"
        );
        let partitions = job::reducers(&config)?;

        let mut shipment = Shipment::new(line, &config)?;
        let scripts = scripts(line, &mut shipment, partitions > 0)?;
        let setup = job::setup(&config, shipment.into_files())?;
        let directory = &destination.directory;
        let text = input::plan(line, &mut config, directory)?;
        config.set("mapreduce.output.fileoutputformat.outputdir", directory.uri().display());
        config.set_default("mapreduce.job.working.dir", Location::new(".")?.uri().display());
        scripts.describe(&mut config);

        let is_lazy = line.has(Opt::LazyOutput);
        let parts = Sink::Parts(Parts { folder: Folder::default(), first_number: 0, is_lazy });
        let combining =
            if scripts.combiner.is_some() { Combining::Sorted } else { Combining::None };
        let shuffle = Sink::Shuffle(Shuffle { partitions, combining, is_total_order: false });
        let (maps, reduces) = (Source::Text(text), Source::Shuffle { stages: vec![0] });
        let stages = match partitions {
            0 => vec![Stage { source: maps, sink: parts }],
            _ => {
                vec![Stage { source: maps, sink: shuffle }, Stage { source: reduces, sink: parts }]
            }
        };
        let plan = Plan {
            id: Plan::<Streaming>::new_id(),
            program: protocol::program(line, &config, scripts)?,
            stages,
            destinations: vec![destination],
        };
        setup.ensure_free(&plan.destinations[0], plan.inputs())?;
        Ok(Self { plan, notes: notes(line, &config, setup.resources)?, setup })
    }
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
    let mut notes: Vec<String> = job::unknown_own(config).collect();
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
