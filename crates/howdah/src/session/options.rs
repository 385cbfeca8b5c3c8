//! The options that every job has beside its own: Hadoop's generic ones, and Howdah's.

use std::ffi::OsString;

use anyhow::{Context, Result};
use clap::{Arg, ArgAction, ArgMatches, Command};
use howdah_config::shipping::{self, Origin};
use howdah_config::{Configuration, engine, job, own, paths, resume};
use howdah_runtime::SideFile;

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
#[rustfmt::skip]
const OPTIONS: [(&str, &str, Effect, &str); 8] = [
    ("D", "NAME=VALUE", Effect::Defines, "A setting; it may be repeated"),
    ("conf", "FILE", Effect::Loads, "An XML file of settings, which -D beats"),
    ("files", "PATH[#NAME],...", Effect::Ships { unpack: false }, "Files or directories for each task's directory"),
    ("archives", "PATH[#NAME],...", Effect::Ships { unpack: true }, "Zip, jar, tar or tgz files to unpack there"),
    ("fs", "URI", Effect::Sets(paths::DEFAULT_STORE), "Where plain paths are, such as hdfs://HOST:PORT [default: file:///]"),
    ("reducers", "N", Effect::Sets(job::REDUCERS), "The number of reducers and part files, unless the job fixes it [default: 1]"),
    ("check", "", Effect::Checks, "Write nothing, but try on a sample whether the answer would hold on a cluster"),
    ("spark-conf", "NAME=VALUE", Effect::DefinesForSpark, "A property of Spark's; it may be repeated"),
];

/// Streaming's name for `--reducers`.
const NUM_REDUCE_TASKS: &str = "numReduceTasks";

fn options() -> impl Iterator<Item = (&'static str, &'static str, Effect, &'static str)> {
    let shared =
        own::SETTERS.map(|own| (own.name, own.value, Effect::Sets(own.property), own.help));
    OPTIONS.into_iter().chain(shared)
}

/// Whether the job is only to be checked.
pub(super) fn wants_check(matches: &ArgMatches) -> bool {
    given(matches).any(|own| own.1 == Effect::Checks)
}

pub(super) fn side_files(config: &Configuration, matches: &ArgMatches) -> Result<Vec<SideFile>> {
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

/// From low to high: `-conf`, `-D`, and the options that set one property.
pub(super) fn configuration(matches: &ArgMatches) -> Result<Configuration> {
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
pub(super) fn with_options(mut command: Command) -> Command {
    for (name, value_name, _, help) in options() {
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
pub(super) fn with_two_dashes(mut arguments: Vec<OsString>, command: &Command) -> Vec<OsString> {
    let mut is_value = false;
    for argument in arguments.iter_mut().skip(1).take_while(|argument| *argument != "--") {
        let name = argument.to_str().and_then(|word| word.strip_prefix('-')?.split('=').next());
        let mut names = options().skip(1).map(|option| option.0).chain([NUM_REDUCE_TASKS, "help"]);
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
    options().flat_map(|(name, _, effect, _)| {
        let values = matches.try_get_many::<String>(&id(name)).ok().flatten();
        values.into_iter().flatten().map(move |value| (name, effect, value.as_str()))
    })
}

/// No field of a job can have this name.
fn id(name: &str) -> String {
    format!("howdah {name}")
}
