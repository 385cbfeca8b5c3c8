//! The scratch and the reducers of a job.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use howdah_io::{Location, secrets};
use howdah_runtime::history::JobCard;
use howdah_runtime::resume::{Purpose, Request};
use howdah_runtime::{PathRefusal, Setup, SideFile, Tolerance, terminal};

use crate::own::{self, QUIET, WORK_DIR};
use crate::{Configuration, engine, paths, resume};

/// The number of reducers.
pub const REDUCERS: &str = "mapreduce.job.reduces";
/// Hadoop's, in milliseconds.
pub const USUAL_TIMEOUT: i64 = 600_000;

/// Part files are numbered with five digits.
pub const MAX_REDUCERS: i64 = 100_000;

/// The engine and the scratch that `config` asks for, for jobs that write `output` if that is
/// known.
pub fn setup(
    config: &Configuration,
    side_files: Vec<SideFile>,
    output: Option<&Location>,
) -> Result<Setup> {
    let (engine, temporary) = (engine::choose(config)?, Location::new(std::env::temp_dir())?);
    let locate = |name: String| paths::resolve_local(config, &name)?.locate().context("--work-dir");
    let (scratch, shared) = match config.get(WORK_DIR)?.map(locate).transpose()? {
        Some(given) if given.is_remote() || engine.has_nodes => (temporary, Some(given)),
        Some(given) => (given.on_disk(), None),
        None if !engine.has_nodes => (temporary, None),
        // The nodes have to see that place in any case.
        None if let Some(output) = output => {
            (temporary, Some(output.existing_ancestor().map_err(PathRefusal::from)?))
        }
        None => (
            temporary,
            paths::has_default_store(config)
                .then(|| paths::resolve(config, ".")?.locate())
                .transpose()?,
        ),
    };
    let (tolerance, (card, keeping, rehearsal, own_outputs)) =
        (tolerance(config)?, Default::default());
    Ok(Setup {
        engine,
        tolerance,
        scratch,
        shared,
        side_files,
        card,
        keeping,
        rehearsal,
        own_outputs,
    })
}

fn tolerance(config: &Configuration) -> Result<Tolerance> {
    let timeout = config.number(engine::TIMEOUT, i64::MIN..=i64::MAX)?.unwrap_or(USUAL_TIMEOUT);
    let [map, reduce] = ["map", "reduce"]
        .map(|phase| config.number(&format!("mapreduce.{phase}.maxattempts"), 1..=i32::MAX.into()));
    Ok(Tolerance {
        timeout: (timeout > 0).then(|| Duration::from_millis(timeout as u64)),
        attempts: [map?, reduce?].map(|attempts| attempts.map(|own| own as u32)),
    })
}

/// Makes `setup` that of this process's command line. Its jobs show their progress, are in the
/// history, and can be resumed. The user sets their reducers with `reducers_option`.
pub fn attend(
    config: &Configuration,
    setup: &mut Setup,
    reducers_option: &'static str,
) -> Result<()> {
    let is_inquiry = Request::own().is_some_and(|request| request.purpose != Purpose::Resume);
    if is_inquiry || config.flag(QUIET, false)? {
        terminal::be_quiet();
    }
    resume::enable(setup)?;
    // No reference is expanded, since it may be to a secret.
    let shown = |name: &str| match config.raw(name).filter(|_| !secrets::is_secret(name)) {
        Some(value) => (name.to_owned(), secrets::hide(value)),
        None => (name.to_owned(), secrets::HIDDEN.to_owned()),
    };
    let card = JobCard {
        directory: history_directory().ok(),
        name: secrets::hide(config.get_or("mapreduce.job.name", "")?),
        user: paths::user_name(),
        queue: config.get_or("mapreduce.job.queuename", "default")?,
        command: resume::own_command(),
        settings: config.names().map(shown).collect(),
        reducers_option,
    };
    setup.card = (!is_inquiry).then_some(card);
    Ok(())
}

/// Where the history of jobs is.
pub fn history_directory() -> Result<PathBuf> {
    Ok(paths::home()?.join("jobs"))
}

/// The number of reducers, which may be 0.
pub fn reducers(config: &Configuration) -> Result<u32> {
    Ok(config.number(REDUCERS, 0..=MAX_REDUCERS)?.unwrap_or(1) as u32)
}

/// A warning for each property named `howdah.*` that nothing reads, and for idle ones of Spark's.
pub fn unknown_own(config: &Configuration) -> impl Iterator<Item = String> {
    let is_unknown = |name: &&str| name.starts_with("howdah.") && !own::ALL.contains(name);
    let has_engine = [own::ENGINE, own::MASTER].iter().any(|name| config.raw(name).is_some());
    let idle = config.names().find(|name| name.starts_with(engine::OF_SPARK) && !has_engine);
    let unknown =
        config.names().filter(is_unknown).map(|name| format!("Howdah has no property {name}"));
    unknown.chain(idle.map(|name| format!("{name} has no effect without --engine spark")))
}
