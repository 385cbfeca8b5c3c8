//! What a job stores of its command line, and what `howdah resume` may add to that.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::Result;
use howdah_io::secrets;
use howdah_runtime::resume::{Invocation, Keeping, Recipe, Request};
use howdah_runtime::{Setup, terminal};

use crate::{Configuration, engine, own, paths, variables};

/// The variables that a resumed job has as they first were. All others it inherits anew.
const KEPT_VARIABLES: [&str; 4] =
    ["TMPDIR", "HADOOP_CONF_DIR", "HADOOP_USER_NAME", paths::LOCAL_HOSTS_VARIABLE];

/// The options whose value is a property, and the one whose value is variables.
const OF_PROPERTIES: [&str; 3] = ["D", "jobconf", "spark-conf"];
const OF_VARIABLES: &str = "cmdenv";

/// The properties that say only how a job is run, and the same by the ends of their names.
const OF_RUNNING: [&str; 9] = [
    own::ENGINE,
    own::MASTER,
    own::MEMORY,
    own::JOBS,
    own::WORK_DIR,
    own::QUIET,
    engine::TIMEOUT,
    own::OVERWRITE,
    "mapreduce.job.queuename",
];
const OF_EACH_PHASE: [&str; 4] = [".maxattempts", ".memory.mb", ".cpu.vcores", ".speculative"];

/// The directory that lists the jobs that can be resumed.
pub fn cards() -> Result<PathBuf> {
    Ok(paths::home()?.join("resume"))
}

/// Lets `howdah resume` go on with the jobs of `setup`, by starting this process again.
pub(crate) fn enable(setup: &mut Setup) -> Result<()> {
    match cards().and_then(|cards| Ok((cards, own_invocation()?))) {
        Ok((cards, invocation)) => {
            let keeping = Keeping::new(cards, invocation, Request::own().as_ref())?;
            (setup.own_outputs, setup.keeping) = (keeping.own_outputs(), Some(keeping));
        }
        Err(error) => terminal::warn(format_args!("this job cannot be resumed: {error:#}")),
    }
    Ok(())
}

/// Sets the properties that `howdah resume` was given, if that has started this process.
pub fn apply_settings(config: &mut Configuration) {
    for (name, value) in Request::own().iter().flat_map(|request| &request.settings) {
        config.set(name, value);
    }
}

/// Adds each property that a result may depend on to `recipe`, with the stage that `stage_of`
/// gives.
pub fn describe(
    config: &Configuration,
    recipe: &mut Recipe,
    stage_of: impl Fn(&str) -> usize,
) -> Result<()> {
    let is_of_running = |name: &str| {
        OF_RUNNING.contains(&name)
            || name.starts_with("mapreduce.") && OF_EACH_PHASE.iter().any(|end| name.ends_with(end))
            || name.starts_with(engine::OF_SPARK)
            // A store's keys expire.
            || name.starts_with("fs.") && secrets::is_secret(name)
    };
    let config = config.expanded();
    for name in config.names().filter(|name| !is_of_running(name)) {
        let value = config.raw(name).unwrap_or_default();
        match config.is_private(name) {
            true => recipe.add_private(name, value)?,
            false => recipe.add(name, stage_of(name), &value)?,
        }
    }
    Ok(())
}

/// `value`, or if the name says that it is a secret, a reference to it.
pub fn without_secret(invocation: &mut Invocation, name: &str, value: &str) -> String {
    let is_reference = |inner: &str| !inner.contains(['}', '-']);
    let inner = value.strip_circumfix("${", '}');
    match secrets::is_secret(name) && !value.is_empty() && !inner.is_some_and(is_reference) {
        true => {
            secrets::note(value);
            invocation.refer_to(name)
        }
        false => value.to_owned(),
    }
}

/// This process's command line without its secrets, as a shell would take it.
pub(crate) fn own_command() -> String {
    let mut invocation = Invocation::default();
    add_arguments(&mut invocation, env::args_os());
    let words = invocation.arguments.iter().map(|word| invocation.shown(word));
    let quote = |word: String| shlex::try_quote(&word).map(String::from).unwrap_or_default();
    words.map(quote).collect::<Vec<_>>().join(" ")
}

fn own_invocation() -> Result<Invocation> {
    let mut invocation = Invocation::here()?;
    invocation.variables = KEPT_VARIABLES.map(|name| (name.to_owned(), env::var_os(name))).into();
    add_arguments(&mut invocation, env::args_os().skip(1));
    Ok(invocation)
}

fn add_arguments(invocation: &mut Invocation, arguments: impl Iterator<Item = OsString>) {
    let mut before = OsString::new();
    for word in arguments {
        let stored = hide(invocation, &before, &word).map_or(word.clone(), OsString::from);
        invocation.arguments.push(stored);
        before = word;
    }
}

/// `word` without its secrets, if it has any. It follows the word `before`.
fn hide(invocation: &mut Invocation, before: &OsStr, word: &OsStr) -> Option<String> {
    let option = |word: &str| Some(word.strip_prefix('-')?.trim_start_matches('-').to_owned());
    let is_ours = |name: &str| OF_PROPERTIES.contains(&name) || name == OF_VARIABLES;
    let word = word.to_str()?;
    let (name, value) = match before.to_str().and_then(option).filter(|name| is_ours(name)) {
        Some(name) => (name, word),
        None => {
            let (name, value) = word.split_once('=')?;
            match option(name)? {
                name if is_ours(&name) => (name, value),
                name if name.starts_with('D') => ("D".to_owned(), word.split_once('D')?.1),
                _ => return None,
            }
        }
    };
    let start = &word[..word.len() - value.len()];
    let value = value.strip_circumfix('"', '"').unwrap_or(value);
    let pairs = match name == OF_VARIABLES {
        true => variables::parse([value].into_iter()).ok()?,
        false => vec![value.split_once('=').map(|(name, own)| (name.into(), own.into()))?],
    };
    pairs.iter().find(|(name, _)| secrets::is_secret(name))?;
    let hidden =
        pairs.iter().map(|(name, own)| format!("{name}={}", without_secret(invocation, name, own)));
    Some(start.to_owned() + &hidden.collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_secret_becomes_a_reference() {
        let (mut invocation, secret) =
            (Invocation::default(), |n| format!("${{env.HOWDAH_SECRET_{n}}}"));
        let pairs = [
            ("-D", "-D".to_owned()),
            ("db.password=a=b", format!("db.password={}", secret(0))),
            ("-Da.token=c", format!("-Da.token={}", secret(1))),
            ("--jobconf=b.token=d", format!("--jobconf=b.token={}", secret(2))),
            ("-cmdenv", "-cmdenv".to_owned()),
            ("\"A=1 API_KEY=e f B=2\"", format!("A=1 API_KEY={} B=2", secret(3))),
            ("-Dc.token=${env.T}", "-Dc.token=${env.T}".to_owned()),
            ("--key=2", "--key=2".to_owned()),
            ("key=in", "key=in".to_owned()),
        ];
        add_arguments(&mut invocation, pairs.iter().map(|pair| pair.0.into()));
        assert_eq!(invocation.arguments, pairs.map(|pair| OsString::from(pair.1)));
        assert_eq!(invocation.secrets, ["db.password", "a.token", "b.token", "API_KEY"]);
    }
}
