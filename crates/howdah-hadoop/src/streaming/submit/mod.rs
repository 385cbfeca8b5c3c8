//! Turns a Streaming command line into a job. Whatever can be refused is refused here, up front.

mod advice;
mod classes;
mod formats;
mod protocol;
mod routing;
mod shipping;
mod steps;

use anyhow::Result;
use howdah_check::Trial;
use howdah_config::{Configuration, job, output, own, paths};
use howdah_io::output::OutputFormat;
use howdah_io::secrets;
use howdah_runtime::{Combining, Folder, Parts, Plan, Setup, Shuffle, Sink, Source, Stage};

use shipping::Shipment;
use steps::Steps;

use super::Streaming;
use super::program::Step;
use crate::command_line::{Caller, CommandLine, Opt};
use crate::keys::Partitioner;

/// A job that is ready to run, and what it may use.
pub struct Submission {
    /// The job.
    pub plan: Plan<Streaming>,
    /// Its memory, cores, scratch and side files.
    pub setup: Setup,
    /// What the user probably did not mean.
    pub warnings: Vec<String>,
    /// What `-verbose` shows before the job starts.
    pub details: Vec<String>,
}

impl Submission {
    /// Plans the job that `line` describes. It reads, but makes nothing.
    ///
    /// With a `trial`, it is that run of `howdah check`, which needs no output.
    pub fn new(line: &CommandLine, caller: Caller, trial: Option<&Trial>) -> Result<Self> {
        line.required(Opt::Input)?;
        let mut config = line.properties(caller)?;
        trial.iter().for_each(|trial| trial.configure(&mut config));
        config.set_default(job::REDUCERS, 1);
        let name = line
            .required(Opt::Output)
            .or_else(|error| trial.map(|_| "file:///output").ok_or(error))?;
        let mut destination = output::destination(&config, name)?;
        classes::ensure_supported(&config)?;
        let partitions = job::reducers(&config)?;

        let mut shipment = Shipment::new(line, &config)?;
        let (input_class, output_class) =
            (formats::input_class(line, &mut config)?, formats::output_class(line)?);
        let steps = Steps::new(line, &config, &mut shipment, input_class, partitions > 0)?;
        let warnings = advice::gather(line, &config, &steps)?;
        let directory = &destination.directory;
        let mut setup = job::setup(&config, shipment.into_files(), Some(directory))?;
        match trial {
            Some(trial) => trial.equip(&mut setup),
            None => job::attend(&config, &mut setup, "-numReduceTasks")?,
        }
        // Scripts see Hadoop's default. Only one that the user has set repeats a script's own
        // failure.
        for phase in ["map", "reduce"] {
            config.set_default(&format!("mapreduce.{phase}.maxattempts"), 4);
        }
        let may_cut_finer = partitions > 0 && steps.maps_without_scripts();
        let input = formats::input(line, &mut config, input_class, directory, may_cut_finer)?;
        config.set("mapreduce.output.fileoutputformat.outputdir", directory.uri().display());
        let here = paths::resolve(&config, ".").and_then(|place| place.locate());
        here.iter()
            .for_each(|here| config.set_default("mapreduce.job.working.dir", here.uri().display()));
        steps.describe(&mut config);

        let (shuffled, written) = steps.kinds(&input)?;
        let router = routing::router(&config, shuffled, partitions, &setup.side_files)?;
        let program = steps.into_program(router, protocol::script_settings(line, &config)?)?;
        let format = formats::output(&config, output_class, written)?;
        destination.is_keyed = matches!(format, OutputFormat::ByKey(..));
        let parts = Parts {
            folder: Folder::default(),
            first_number: 0,
            is_lazy: line.has(Opt::LazyOutput) || output_class == formats::OutputClass::LazyText,
            format,
        };
        let stages = stages(&program, Source::Files(input), partitions, Sink::Parts(parts));
        let plan = Plan {
            id: String::new(),
            program,
            stages,
            destinations: vec![destination],
            uses_input_order: config.flag(own::INPUT_ORDER, false)?,
        };
        setup.ensure_free(&plan.destinations[0], plan.inputs())?;
        let details = if line.has(Opt::Verbose) { details(&config, &setup) } else { Vec::new() };
        Ok(Self { plan, setup, warnings, details })
    }

    /// Whether the job has a partition file, which is for one number of reducers.
    pub fn has_fixed_partitions(line: &CommandLine, config: &Configuration) -> Result<bool> {
        routing::has_partition_file(config, &Shipment::new(line, config)?.into_files())
    }
}

fn stages(program: &Streaming, source: Source, partitions: u32, parts: Sink) -> Vec<Stage> {
    if partitions == 0 {
        return vec![Stage { source, sink: parts }];
    }
    let combining = match program.combiner {
        None => Combining::None,
        Some(Step::Command(_)) => Combining::Sorted,
        Some(Step::Stock(_)) => Combining::Hashed,
    };
    let is_total_order =
        partitions > 1 && matches!(program.router.partitioner, Partitioner::Sampled);
    vec![
        Stage { source, sink: Sink::Shuffle(Shuffle { partitions, combining, is_total_order }) },
        Stage { source: Source::Shuffle { stages: vec![0] }, sink: parts },
    ]
}

/// Such output gets pasted into bug reports, so it has no secret, and no reference is expanded.
fn details(config: &Configuration, setup: &Setup) -> Vec<String> {
    let property = |name| {
        let value = if secrets::is_secret(name) { Some(secrets::HIDDEN) } else { config.raw(name) };
        format!("{name}={}", value.unwrap_or_default())
    };
    config.names().map(property).chain([format!("Resources: {}", setup.engine.resources)]).collect()
}
