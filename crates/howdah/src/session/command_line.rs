//! What every job binary has: Hadoop's generic options and ours, a report, and an exit status.

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::{Arg, ArgAction, ArgMatches, Command, Parser};
use howdah_check::Outcome;
use howdah_config::shipping::{self, Origin};
use howdah_config::{Configuration, engine, job, output, pasted, paths, resume};
use howdah_runtime::{SideFile, catch_signals, terminal};

use super::Session;
use crate::{Driver, Output};

/// What an option does with its value.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Defines,
    Loads,
    DefinesForSpark,
    Ships { unpack: bool },
    Sets(&'static str),
    Checks,
}

/// Each option's name, the name of its value, its effect, and its help.
const OPTIONS: [(&str, &str, Effect, &str); 16] = [
    ("D", "NAME=VALUE", Effect::Defines, "A setting; it may be repeated"),
    ("conf", "FILE", Effect::Loads, "An XML file of settings, which -D beats"),
    (
        "files",
        "PATH[#NAME],...",
        Effect::Ships { unpack: false },
        "Files or directories for each task's directory",
    ),
    (
        "archives",
        "PATH[#NAME],...",
        Effect::Ships { unpack: true },
        "Zip, jar, tar or tgz files to unpack there",
    ),
    (
        "fs",
        "URI",
        Effect::Sets(paths::DEFAULT_STORE),
        "Where plain paths are, such as hdfs://HOST:PORT [default: file:///]",
    ),
    (
        "reducers",
        "N",
        Effect::Sets(job::REDUCERS),
        "The number of reducers and part files [default: 1]",
    ),
    (
        "memory",
        "SIZE",
        Effect::Sets(engine::MEMORY),
        "Memory for Howdah, such as 256M [default: half of the machine's]",
    ),
    (
        "jobs",
        "N",
        Effect::Sets(engine::JOBS),
        "The most tasks to run at once [default: enough for all cores]",
    ),
    (
        "work-dir",
        "DIR",
        Effect::Sets(job::WORK_DIR),
        "Where scratch files go [default: $TMPDIR; on Spark, beside the output]",
    ),
    (
        "engine",
        "NAME",
        Effect::Sets(engine::ENGINE),
        "What runs the tasks: local or spark [default: local]",
    ),
    (
        "master",
        "URL",
        Effect::Sets(engine::MASTER),
        "Spark's master, such as yarn or spark://HOST:7077",
    ),
    (
        "spark-conf",
        "NAME=VALUE",
        Effect::DefinesForSpark,
        "A property of Spark's; it may be repeated",
    ),
    (
        "compress",
        "CODEC",
        Effect::Sets(output::COMPRESS),
        "Compress the output: gzip, deflate, bzip2, zstd, snappy or lz4",
    ),
    (
        "overwrite",
        "",
        Effect::Sets(output::OVERWRITE),
        "Replace an earlier job's output, once this job has succeeded",
    ),
    ("quiet", "", Effect::Sets(job::QUIET), "Print only warnings and errors"),
    (
        "check",
        "",
        Effect::Checks,
        "Write nothing, but try on a sample whether the answer would hold on a cluster",
    ),
];

/// Streaming's name for `--reducers`.
const NUM_REDUCE_TASKS: &str = "numReduceTasks";

/// Parses `arguments`, whose first is the program's name, drives a `D`, and reports on stderr.
///
/// It is all that [`main!`](crate::main!) does in the driver, and catches Ctrl-C for the rest of
/// the process. The status is 0 for success, 2 for a bad command line, 5 for a refused input or
/// output, and 1 for any other failure.
pub fn run_command_line<D: Driver + Parser>(arguments: Vec<OsString>) -> ExitCode {
    let mut command = with_options(D::command());
    let arguments = with_two_dashes(arguments, &command);
    let hint = pasted::hint(&arguments);
    let parsed = command.try_get_matches_from_mut(arguments).and_then(|matches| {
        Ok((D::from_arg_matches(&matches).map_err(|error| error.format(&mut command))?, matches))
    });
    let result = match parsed {
        Ok((_, matches)) if given(&matches).any(|own| own.1 == Effect::Checks) => {
            check::<D>(&matches)
        }
        Ok((driver, matches)) => drive(driver, &matches).map(|()| ExitCode::SUCCESS),
        Err(error) => {
            // The reader may well have gone, as `head` does.
            let _ = error.print();
            hint.filter(|_| error.use_stderr()).into_iter().for_each(terminal::warn);
            return ExitCode::from(error.exit_code() as u8);
        }
    };
    result.unwrap_or_else(|error| {
        hint.into_iter().for_each(terminal::warn);
        terminal::report_error(&error);
        terminal::exit_status(&error)
    })
}

fn check<D: Driver + Parser>(matches: &ArgMatches) -> Result<ExitCode> {
    let config = configuration(matches)?;
    catch_signals()?;
    howdah_check::check(&config, false, &mut |trial| {
        let mut config = config.clone();
        trial.configure(&mut config);
        let mut setup = Session::setup(&config, side_files(&config, matches)?, None)?;
        trial.equip(&mut setup);
        let session = Session::start(&config, setup)?;
        D::from_arg_matches(matches)?.drive(&session)?;
        let record = session.record.take();
        Ok(Outcome { tally: record.tally, printed: record.printed })
    })
}

fn side_files(config: &Configuration, matches: &ArgMatches) -> Result<Vec<SideFile>> {
    let mut files = Vec::new();
    for (name, effect, list) in given(matches) {
        if let Effect::Ships { unpack } = effect {
            shipping::add_list(
                &mut files,
                format_args!("-{name}"),
                list,
                Origin::Local(config),
                unpack,
            )?;
        }
    }
    Ok(files)
}

fn drive<D: Driver + Parser>(driver: D, matches: &ArgMatches) -> Result<()> {
    let start = Instant::now();
    let mut config = configuration(matches)?;
    job::unknown_own(&config).for_each(terminal::warn);
    config.set_default("mapreduce.job.name", crate::records::short_name::<D>());
    let side_files = side_files(&config, matches)?;
    let outputs =
        matches.ids().filter_map(|id| matches.try_get_many::<Output>(id.as_str()).ok()?);
    let destinations =
        outputs.flatten().map(|output| output::destination(&config, &output.directory));
    let destinations = destinations.collect::<Result<Vec<_>>>()?;
    let mut setup =
        Session::setup(&config, side_files, destinations.first().map(|own| &own.directory))?;
    job::attend(&config, &mut setup, "--reducers")?;
    // A driver may run for an hour before it comes to its output.
    for mut destination in destinations {
        // Any directory there may yet prove to be a named output, or a key's.
        destination.is_keyed = true;
        setup.ensure_free(&destination, [].into_iter())?;
    }

    catch_signals()?;
    let session = Session::start(&config, setup)?;
    let mut result = driver.drive(&session);
    let mut record = session.record.take();
    if session.driver.borrow_mut().start_over(&result)? {
        drop(record);
        result = D::from_arg_matches(matches)?.drive(&session);
        record = session.record.take();
    }
    let result = session.driver.into_inner().close(result, &mut record.tally);
    match (&result, &record.last_id) {
        (Ok(()), Some(id)) => {
            terminal::report_success(id, start.elapsed(), &record.outputs, &record.tally)
        }
        (Ok(()), None) => {}
        (Err(_), _) => terminal::report_failure(&record.tally),
    }
    result
}

/// From low to high: `-conf`, `-D`, and the options that set one property.
fn configuration(matches: &ArgMatches) -> Result<Configuration> {
    let values =
        |wanted| given(matches).filter(move |given| given.1 == wanted).map(|given| given.2);
    let mut config = Configuration::default();
    let files = values(Effect::Loads).map(paths::local_path);
    howdah_config::load_files(&mut config, files.collect::<Result<Vec<_>>>()?)?;
    let settings = values(Effect::Defines).map(|text| {
        text.split_once('=').with_context(|| format!("-D needs NAME=VALUE, not `{text}`"))
    });
    config.define(settings.collect::<Result<Vec<_>>>()?);
    values(Effect::DefinesForSpark)
        .try_for_each(|text| engine::set_for_spark(&mut config, text))?;
    for (_, effect, value) in given(matches) {
        if let Effect::Sets(property) = effect {
            config.set(property, value);
        }
    }
    resume::apply_settings(&mut config);
    Ok(config)
}

/// Adds our options to the job's own. Where both have a name, the job's wins.
fn with_options(mut command: Command) -> Command {
    for (name, value_name, _, help) in OPTIONS {
        let option =
            Arg::new(id(name)).help(help).help_heading("Howdah's options, with one dash or two");
        let option = match (name, option.action(ArgAction::Append).global(true)) {
            ("D", option) => option.short('D'),
            ("reducers", option) => option.long(name).alias(NUM_REDUCE_TASKS),
            (_, option) => option.long(name),
        };
        let option = match value_name {
            "" => option.num_args(0).default_missing_value("true"),
            _ => option.value_name(value_name),
        };
        if !has_option(&command, name) {
            command = command.arg(option);
        }
    }
    command
}

fn has_option(command: &Command, name: &str) -> bool {
    let is_named = |own: &Arg| {
        let mut longs = own.get_long().into_iter().chain(own.get_all_aliases().unwrap_or_default());
        longs.any(|long| long == name) || name == "D" && own.get_short() == Some('D')
    };
    // Ours are global, so they would clash with a subcommand's too.
    command.get_arguments().any(is_named)
        || command.get_subcommands().any(|inner| has_option(inner, name))
}

/// Respells Hadoop's `-files` as `--files`, and so on, unless it is the value of an option.
fn with_two_dashes(mut arguments: Vec<OsString>, command: &Command) -> Vec<OsString> {
    let mut is_value = false;
    for argument in arguments.iter_mut().skip(1).take_while(|argument| *argument != "--") {
        let name = argument.to_str().and_then(|word| word.strip_prefix('-')?.split('=').next());
        let mut names =
            OPTIONS[1..].iter().map(|option| option.0).chain([NUM_REDUCE_TASKS, "help"]);
        if !is_value && names.any(|known| Some(known) == name) {
            *argument = format!("-{}", argument.display()).into();
        }
        let is_named = |option: &&Arg| {
            let spellings = [
                option.get_long().map(|long| format!("--{long}")),
                option.get_short().map(|short| format!("-{short}")),
            ];
            spellings.iter().flatten().any(|spelling| *argument == **spelling)
        };
        let option = command.get_arguments().find(is_named);
        is_value = !is_value && option.is_some_and(Arg::is_allow_hyphen_values_set);
    }
    arguments
}

/// The name and effect of each of our options that was given, with each of its values.
fn given(matches: &ArgMatches) -> impl Iterator<Item = (&'static str, Effect, &str)> {
    OPTIONS.into_iter().flat_map(|(name, _, effect, _)| {
        let values = matches.try_get_many::<String>(&id(name)).ok().flatten();
        values.into_iter().flatten().map(move |value| (name, effect, value.as_str()))
    })
}

/// No field of a job can have this name.
fn id(name: &str) -> String {
    format!("howdah {name}")
}
