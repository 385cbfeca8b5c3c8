//! The Spark engine. Spark places, retries and speculates, and the JVM sees no record.
//!
//! ```text
//! driver ─ named pipes ─► launcher.py ─► a Spark job for each pass ─► `node` ─► the attempt
//!    └──────────────── shared directory: parcels, run files, endings ◄────────────┘
//! ```

mod application;
mod node;

use std::collections::HashSet;
use std::net::{TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use howdah_io::store::registry;
use howdah_io::{Location, secrets};
use serde_json::json;

use application::{Application, Reply};
pub(crate) use node::serve_node;
use node::{ACCEPTED, Errand, REFUSED};

use super::{Engine, Observer, Sight, Work};
use crate::attempt::{Briefing, Ending, Failure, Pass};
use crate::{PathRefusal, Secrets, at_once, terminal, work_dir};

/// Executors may yet come, and a lost task is done again, so none is large. But a stage of many
/// terabytes has larger ones rather than more than this many.
const HEAVIEST_TASK: std::ops::RangeInclusive<u64> = (512 << 20)..=(4 << 30);
const WANTED_MOST_TASKS: u64 = 4096;

/// After this long without a word, the user is told what is being waited for.
const LONG_SILENCE: Duration = Duration::from_secs(30);

/// How an application is submitted.
#[derive(Clone)]
pub struct SparkSettings {
    /// Absent if Spark's own configuration names it.
    pub master: Option<String>,
    /// Spark's properties.
    pub properties: Vec<(String, String)>,
    /// Those that must stay off the command line.
    pub secret_properties: Secrets,
    /// The bytes for each task's sort and merge.
    pub memory: usize,
    /// Those that Spark sets aside for each task.
    pub memory_with_scripts: usize,
    /// The cores of each task.
    pub threads: usize,
    /// How many tasks to plan for at once, if not as many as the executors can run.
    pub slots: Option<usize>,
    /// Who the job's owner is, to Hadoop.
    pub user: String,
}

pub(super) struct Spark {
    settings: SparkSettings,
    scratch: Location,
    /// Absent until the first job, and after one that was stopped.
    application: Option<Application>,
    submitted: usize,
    cores: usize,
    /// The directories in which the nodes have seen something.
    seen: HashSet<PathBuf>,
}

/// Why Spark did not run all tasks.
enum Setback {
    /// In its own words.
    GaveUp(String),
    Other(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Setback {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

impl Spark {
    pub(super) fn new(settings: SparkSettings, scratch: Location) -> Self {
        Self { settings, scratch, application: None, submitted: 0, cores: 1, seen: HashSet::new() }
    }

    fn start(&mut self, kind: &str, check: &dyn Fn() -> Result<()>) -> Result<Application> {
        self.settings.master.iter().try_for_each(|master| ensure_reachable(master))?;
        self.submitted += 1;
        let directory = self.scratch.child(format!("spark-{}", self.submitted));
        let mut application = Application::submit(&self.settings, kind, &directory)?;
        let mut silence = Silence::new("Spark to start the application");
        loop {
            check().inspect_err(|_| application.interrupt())?;
            match application.receive()? {
                Some(Reply::Started(id)) => {
                    terminal::inform(format_args!("Running on Spark as {id}"));
                    return Ok(application);
                }
                Some(Reply::Failed(reason)) => {
                    bail!("Spark did not start: {}", gist(&reason))
                }
                _ => silence.go_on(&application),
            }
        }
    }

    /// Has Spark run so many `tasks`, or else one for each core, and returns what each has accepted.
    ///
    /// `watch` is called often, now and then with the number that are done.
    fn send(
        &mut self,
        name: &str,
        tasks: Option<usize>,
        sights: Vec<Sight>,
        attempt: Option<(Briefing, Location)>,
        watch: &mut dyn FnMut(Option<usize>) -> Result<()>,
    ) -> Result<Vec<String>, Setback> {
        let (variables, directory) = (
            node::portable_variables(&self.settings.user),
            std::env::current_dir().unwrap_or_default().into(),
        );
        let errand = Errand { stores: registry::export(), variables, directory, sights, attempt };
        // Leaving early drops it, which ends it.
        let mut application = self.application.take().context("Spark has been stopped")?;
        application.send(json!({ "name": name, "line": hex::encode(postcard::to_stdvec(&errand)?), "tasks": tasks }))?;
        let mut silence = Silence::new(
            "executors; the cluster is busy, or no node has the memory and cores that one needs",
        );
        let printed = loop {
            match application.receive()? {
                Some(Reply::Printed(printed, cores)) => {
                    self.cores = cores;
                    break Ok(printed);
                }
                Some(Reply::Failed(reason)) if reason.contains("Job aborted") => {
                    break Err(Setback::GaveUp(reason));
                }
                Some(Reply::Failed(reason)) => {
                    Err(anyhow!("Spark has failed: {}{}", gist(&reason), application.complaints()))?
                }
                Some(Reply::Done(count)) => watch(Some(count))?,
                _ => watch(None)?,
            }
            if tasks.is_none() {
                silence.go_on(&application);
            }
        };
        self.application = Some(application);
        let printed = printed?;
        if let Some(reason) = printed.lines().find_map(|line| line.strip_prefix(REFUSED)) {
            let error = anyhow!("{reason}");
            return Err(if reason.contains(" cannot see ") {
                PathRefusal::from(error).into()
            } else {
                error.into()
            });
        }
        Ok(printed
            .lines()
            .filter_map(|line| line.strip_prefix(ACCEPTED))
            .map(str::to_owned)
            .collect())
    }
}

impl Engine for Spark {
    fn prepare(
        &mut self,
        kind: &'static str,
        sights: &[Sight],
        check: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        if self.application.is_none() {
            self.application = Some(self.start(kind, check)?);
        }
        let mut seen = self.seen.clone();
        let is_new = |sight: &&Sight| {
            let (Sight::Input(own, _) | Sight::Output(_, own) | Sight::WorkDirectory(own)) = sight;
            let role = if matches!(sight, Sight::Input(..)) { "read" } else { "write" };
            seen.insert(own.with_file_name(role))
        };
        let new: Vec<Sight> = sights.iter().filter(is_new).cloned().collect();
        if !new.is_empty() {
            match self.send("howdah: look for the files", None, new, None, &mut |_| check()) {
                Err(Setback::GaveUp(reason)) => bail!("Spark has given up: {}", gist(&reason)),
                Err(Setback::Other(error)) => return Err(error),
                Ok(_) => self.seen = seen,
            }
        }
        Ok(())
    }

    fn slots(&self) -> usize {
        self.settings.slots.unwrap_or(self.cores / self.settings.threads).max(1)
    }

    fn heaviest_task(&self, weight: u64) -> u64 {
        (weight / WANTED_MOST_TASKS).clamp(*HEAVIEST_TASK.start(), *HEAVIEST_TASK.end())
    }

    fn equip(&self, pass: &mut Pass) {
        pass.memory = self.settings.memory;
        pass.tasks.iter_mut().for_each(|task| task.threads = self.settings.threads);
    }

    fn run(
        &mut self,
        Work { pass, briefing, .. }: Work<'_>,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let (directory, count) = (&pass.directory, pass.tasks.len());
        let name = format!(
            "howdah: {} stage {}",
            if pass.is_merge { "merge for" } else { "run" },
            pass.stage
        );
        // A node that has joined since the job began has not looked yet.
        let sights = Vec::from_iter(
            (!directory.is_remote()).then(|| Sight::WorkDirectory(directory.clone())),
        );
        let mut watch = |done: Option<usize>| {
            done.filter(|&done| done > 0)
                .into_iter()
                .for_each(|done| observer.progress(done as f64 / count as f64));
            observer.check()
        };
        let (winners, setback) = match self.send(
            &name,
            Some(count),
            sights,
            Some((briefing, directory.clone())),
            &mut watch,
        ) {
            Ok(winners) => (winners, None),
            Err(Setback::GaveUp(reason)) => (Vec::new(), Some(reason)),
            Err(Setback::Other(error)) => return Err(error),
        };
        let mut failures: Vec<_> = directory
            .entries()?
            .into_iter()
            .filter_map(|(name, status)| {
                Some((status.modified, name.to_str()?.strip_suffix(".failed")?.to_owned()))
            })
            .collect();
        failures.sort();
        if let Some(reason) = setback {
            let task = failed_task(&reason)
                .with_context(|| format!("Spark has given up: {}", gist(&reason)))?;
            let last = failures
                .iter()
                .rfind(|(_, name)| name.starts_with(&node::attempt_name(directory, task, "")));
            let (_, name) = last
                .context("a task has failed, and could not say why; its executor's stderr does")?;
            let Ending { begun, outcome } =
                work_dir::load(&node::ending_file(directory, name, true))?;
            observer.count(failures.len() as u64, failures.len() as u64 - 1);
            return observer.ended(task, begun, outcome);
        }
        if winners.len() != count {
            return observer.ended(0, 0, Err(Failure::Ignored));
        }
        observer.count(0, failures.len() as u64);
        // Only the attempt that Spark has accepted counts, whatever others have finished.
        let winners: Vec<_> = winners.iter().enumerate().collect();
        for some in winners.chunks(64) {
            let load = |&(task, suffix): &(usize, &String)| {
                work_dir::load(&node::ending_file(
                    directory,
                    &node::attempt_name(directory, task, suffix),
                    false,
                ))
            };
            for (&(task, _), Ending { begun, outcome }) in
                some.iter().zip(at_once::map(directory, some, load)?)
            {
                observer.count(begun, 0);
                observer.ended(task, begun, outcome)?;
            }
        }
        Ok(())
    }
}

/// Tells the user, once, of a long wait.
struct Silence(&'static str, Option<Instant>);

impl Silence {
    fn new(awaited: &'static str) -> Self {
        Self(awaited, Some(Instant::now()))
    }

    fn go_on(&mut self, application: &Application) {
        if self.1.take_if(|start| start.elapsed() > LONG_SILENCE).is_some() {
            terminal::warn(format_args!(
                "still waiting for {}{}",
                self.0,
                application.complaints()
            ));
        }
    }
}

/// Spark would try for a minute to reach a standalone master.
fn ensure_reachable(master: &str) -> Result<()> {
    let Some(list) = master.strip_prefix("spark://") else { return Ok(()) };
    let mut addresses = list.split(',').flat_map(|address| address.to_socket_addrs()).flatten();
    let is_up = addresses
        .any(|address| TcpStream::connect_timeout(&address, Duration::from_secs(3)).is_ok());
    ensure!(
        is_up,
        "the Spark master at {list} does not answer; is that its address, and is it up?"
    );
    Ok(())
}

/// The task whose command has failed too often, if that is Spark's `reason` to give up.
fn failed_task(reason: &str) -> Option<usize> {
    let (_, rest) = reason.split_once("Task ").filter(|_| reason.contains("Subprocess exited"))?;
    rest.split(' ').next()?.parse().ok()
}

/// A message of Spark's without its stack trace.
fn gist(reason: &str) -> String {
    secrets::hide(
        reason
            .split("\n\tat ")
            .next()
            .unwrap_or(reason)
            .split("\nDriver stacktrace")
            .next()
            .unwrap_or(reason)
            .trim(),
    )
}
