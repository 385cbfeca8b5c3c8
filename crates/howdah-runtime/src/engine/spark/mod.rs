//! The Spark engine. Spark places, retries and speculates, and the JVM sees no record.
//!
//! ```text
//! driver ─ named pipes ─► launcher.py ─► a Spark job for each pass ─► `node` ─► the attempt
//!    └──────────────── shared directory: parcels, run files, receipts ◄────────────┘
//! ```

mod application;
mod node;
mod pulses;

use std::collections::HashSet;
use std::ffi::OsString;
use std::net::{TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use howdah_io::store::registry;
use howdah_io::{Location, at_once, secrets};
use serde_json::json;

use application::{Application, Reply};
pub(crate) use node::serve_node;
use node::{ACCEPTED, Errand, FAILURE_SUFFIX, Order, REFUSED};

use super::{Engine, EngineChoice, FailurePlace, Observer, Sight, Work};
use crate::attempt::{Pass, Report};
use crate::failure::Failure;
use crate::{PathRefusal, Secrets, terminal, work_dir};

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

impl From<SparkSettings> for EngineChoice {
    fn from(settings: SparkSettings) -> Self {
        let resources = format!("{} MiB for each task on Spark", settings.memory >> 20);
        let create =
            move |scratch: &Location| Box::new(Spark::new(settings.clone(), scratch.clone())) as _;
        Self { has_nodes: true, resources, create: Box::new(create) }
    }
}

struct Spark {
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
    fn new(settings: SparkSettings, scratch: Location) -> Self {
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

    /// Has Spark run so many `tasks`, or else one for each core, and returns what each has
    /// accepted.
    ///
    /// `watch` is called often, now and then with the number that are done.
    fn send(
        &mut self,
        name: &str,
        tasks: Option<usize>,
        sights: Vec<Sight>,
        attempt: Option<Order>,
        watch: &mut dyn FnMut(Option<usize>) -> Result<()>,
    ) -> Result<Vec<String>, Setback> {
        let (variables, directory) = (
            node::portable_variables(&self.settings.user),
            std::env::current_dir().unwrap_or_default().into(),
        );
        let errand = Errand { stores: registry::export(), variables, directory, sights, attempt };
        // Leaving early drops it, which ends it.
        let mut application = self.application.take().context("Spark has been stopped")?;
        application.send(json!({ "name": name, "line": hex::encode(postcard::to_vec(&errand)?), "tasks": tasks }))?;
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
        Work { pass, briefing, attempts, .. }: Work<'_>,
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
            (!directory.0.is_remote()).then(|| Sight::WorkDirectory(directory.0.clone())),
        );
        let pulse_pause = pulses::pause(briefing.pace, self.slots());
        let (mut pulses, mut done) = (pulses::Receiver::new(directory, pulse_pause)?, 0);
        let mut watch = |count_done: Option<usize>| {
            done = count_done.unwrap_or(0).max(done);
            pulses.receive_if_due();
            let pulses: Vec<_> = pulses.latest.values().cloned().collect();
            let share = pulses.iter().map(|own| own.share).sum::<f64>().max(done as f64);
            observer.progress(share / count as f64, &pulses);
            observer.check()
        };
        let (winners, setback) = match self.send(
            &name,
            Some(count),
            sights,
            Some(Order { briefing, pass: directory.clone(), attempts, pulse_pause }),
            &mut watch,
        ) {
            Ok(winners) => (winners, None),
            Err(Setback::GaveUp(reason)) => (Vec::new(), Some(reason)),
            Err(Setback::Other(error)) => return Err(error),
        };
        let is_failure =
            |name: &OsString| name.as_encoded_bytes().ends_with(FAILURE_SUFFIX.as_bytes());
        let failed =
            directory.0.entries()?.iter().filter(|(name, _)| is_failure(name)).count() as u64;
        if let Some(reason) = setback {
            let task = failed_task(&reason)
                .with_context(|| format!("Spark has given up: {}", gist(&reason)))?;
            let failures = node::failures_of(directory, task)?;
            ensure!(
                failures > 0,
                "a task has failed, and could not say why; its executor's stderr does"
            );
            let (trail, failure) =
                work_dir::load(&node::failure_file(directory, task, failures - 1))?;
            observer.count(failed, failed.saturating_sub(1));
            let first = pass.tasks[task].units.start;
            return observer.fail(FailurePlace { first, trail, failures, is_final: true }, failure);
        }
        if winners.len() != count {
            let place =
                FailurePlace { first: 0, trail: Default::default(), failures: 1, is_final: true };
            return observer.fail(place, Failure::Ignored);
        }
        observer.count(0, failed);
        // Only the attempt that Spark has accepted counts, whatever others have finished.
        let winners: Vec<_> = winners.iter().enumerate().collect();
        for some in winners.chunks(64) {
            let load = |&(task, suffix): &(usize, &String)| {
                work_dir::load::<Report>(&directory.receipt(&directory.attempt_name(task, suffix)))
            };
            for (&(task, _), report) in some.iter().zip(at_once::try_map(&directory.0, some, load)?)
            {
                observer.count(if pass.is_merge { 0 } else { report.units.len() as u64 }, 0);
                observer.accept(task, report);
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
