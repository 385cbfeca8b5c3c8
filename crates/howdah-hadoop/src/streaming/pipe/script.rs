//! One run of a script.
//!
//! The caller's thread feeds it. As soon as that would have to wait, a second thread takes its
//! stdout and stderr, so it can read and write in any order. A small input needs no second thread.

use std::fmt;
use std::os::fd::AsFd;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use howdah_io::text::{Block, BlockBuffer, Delimiter};
use howdah_runtime::{Unit, live, terminal};
use serde::{Deserialize, Serialize};

use super::command::Launcher;
use super::deferred::Deferred;
use super::input::{Backlog, Ending, ScriptInput};
use super::messages::Messages;
use super::watch::{self, PATIENCE, USUAL_PIPE_BYTES, Watch};
use super::{Environment, failure, hints};

/// Linux allows a user 64 MiB of pipes in all, so only a unit with several cores gets large ones.
const PIPE_BYTES: usize = 256 << 10;
const LARGE_PIPE_BYTES: usize = 1 << 20;

/// The rest of a longer line on stderr is dropped.
const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// What a script is for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Role {
    Mapper,
    Combiner,
    Reducer,
}

/// What all scripts of a job have in common.
#[derive(Serialize, Deserialize)]
pub(crate) struct ScriptSettings {
    pub(crate) environment: Environment,
    pub(crate) reporter_prefix: String,
    /// Whether a status other than 0 fails the job. Death by a signal always does.
    pub(crate) minds_exit_status: bool,
    /// Whether stderr is passed on as it comes.
    pub(crate) verbose: bool,
}

/// One of the user's commands.
#[derive(Serialize, Deserialize)]
pub(crate) struct Script {
    pub(crate) role: Role,
    /// As the user wrote it.
    pub(crate) text: String,
    /// The program and its arguments. There is at least one.
    pub(crate) words: Vec<String>,
    /// Looked up once in each task.
    #[serde(skip)]
    launcher: OnceLock<Launcher>,
}

impl fmt::Display for Script {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let role = match self.role {
            Role::Mapper => "mapper",
            Role::Combiner => "combiner",
            Role::Reducer => "reducer",
        };
        write!(formatter, "the {role} `{}`", self.text)
    }
}

impl Script {
    pub(crate) fn new(role: Role, text: &str, words: Vec<String>) -> Self {
        Self { role, text: text.to_owned(), words, launcher: OnceLock::new() }
    }

    /// Runs the script to its end. `feed` writes its input, and `take` gets its output: in
    /// whole lines if it `prints_lines`.
    pub(crate) fn run(
        &self,
        settings: &ScriptSettings,
        unit: &Unit<'_>,
        prints_lines: bool,
        feed: impl FnOnce(&mut ScriptInput<'_>) -> Result<()>,
        take: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<Messages> {
        let mut child =
            self.start(settings, unit).with_context(|| format!("cannot start {self}"))?;
        let stdin = child.stdin.take().expect("stdin is a pipe");
        let (ending, backlog) = (&OnceLock::new(), &OnceLock::new());
        let run = Run {
            script: self,
            settings,
            unit,
            prints_lines,
            child,
            ending,
            backlog,
            messages: Messages::default(),
        };
        thread::scope(|scope| {
            let mut listener = Deferred::new(move || run.finish(take));
            let mut on_stall = || listener.start(scope);
            let fed = ScriptInput::new(stdin, pipe_bytes(unit), ending, &mut on_stall).and_then(
                |mut input| {
                    // Said before the pipe closes, so that the script's reaction is not taken for
                    // the cause.
                    feed(&mut input).inspect_err(|_| drop(ending.set(Ending::InputFailed)))?;
                    input.close().into_iter().for_each(|own| drop(backlog.set(own)));
                    Ok(())
                },
            );
            let heard = listener.finish();
            if ending.get() == Some(&Ending::OutputFailed) { heard } else { fed.and(heard) }
        })
    }

    fn start(&self, settings: &ScriptSettings, unit: &Unit<'_>) -> Result<Child> {
        let launcher = match self.launcher.get() {
            Some(launcher) => launcher,
            None => {
                let found = Launcher::find(&self.words[0], &unit.directory)?;
                self.launcher.get_or_init(|| found)
            }
        };
        let mut command = launcher.command(&unit.directory);
        command.args(&self.words[1..]);
        settings.environment.apply(&mut command, unit)?;
        Ok(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?)
    }
}

fn pipe_bytes(unit: &Unit<'_>) -> usize {
    if unit.threads > 1 { LARGE_PIPE_BYTES } else { PIPE_BYTES }
}

/// A running script. Dropping it before its success kills it and stops its feeder.
struct Run<'a> {
    script: &'a Script,
    settings: &'a ScriptSettings,
    unit: &'a Unit<'a>,
    prints_lines: bool,
    child: Child,
    ending: &'a OnceLock<Ending>,
    backlog: &'a OnceLock<Backlog>,
    messages: Messages,
}

impl Run<'_> {
    fn finish(mut self, take: impl FnMut(&[u8]) -> Result<()>) -> Result<Messages> {
        let result = self.read_pipes(take);
        live::log_script(&self.messages.log);
        result?;
        let status = self.child.wait()?;
        if let Some(timeout) = howdah_runtime::expired_timeout() {
            let has_exited = status.code().is_some();
            return Err(failure::of_timeout(
                self.script,
                self.unit,
                timeout,
                has_exited,
                &self.messages,
            ));
        }
        if self.is_failure(status) {
            return Err(failure::of_status(self.script, self.unit, status, &self.messages));
        }
        // A shell pipeline succeeds even if its first command fails.
        if let Some(advice) = hints::missed_file(self.script, self.unit, &self.messages) {
            self.unit.warn(format!("{} succeeded, but {advice}", self.script));
        }
        self.ending.get_or_init(|| Ending::Succeeded);
        Ok(std::mem::take(&mut self.messages))
    }

    /// Reads stdout and stderr to their ends, which may come after the script's own.
    fn read_pipes(&mut self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut stdout = self.child.stdout.take().expect("stdout is a pipe");
        let mut stderr = self.child.stderr.take().expect("stderr is a pipe");
        let [mut output, mut errors] = [(); 2].map(|()| BlockBuffer::new(Delimiter::LineEnd, 0));
        let capacity = watch::enlarge(&stdout, pipe_bytes(self.unit));
        let mut watch = Watch::for_reading();
        let mut last_look = Instant::now();
        let (mut has_failed, mut gauge) = (false, live::Gauge::default());
        while !(output.is_finished() && errors.is_finished()) {
            let open = [
                (!output.is_finished()).then(|| (stdout.as_fd(), capacity)),
                (!errors.is_finished()).then(|| (stderr.as_fd(), USUAL_PIPE_BYTES)),
            ];
            let [has_output, has_errors] = watch.wait(open)?;
            if has_output {
                let bytes = match self.prints_lines {
                    true => output.read(&mut stdout).map(Block::bytes),
                    false => output.read_any(&mut stdout),
                };
                take(bytes.with_context(|| format!("the output of {}", self.script))?)?;
            }
            if has_errors {
                let lines = errors
                    .read(&mut stderr)
                    .with_context(|| format!("the stderr of {}", self.script))?;
                lines
                    .records(&mut Vec::new())
                    .try_for_each(|line| self.take_message(line.bytes()))?;
                errors.abridge(MAX_MESSAGE_BYTES);
            }
            // A child of a failed script may hold the pipes open. It gets one more spell, no
            // longer.
            if last_look.elapsed() >= PATIENCE {
                if gauge.is_due() {
                    gauge.show(&self.messages.counters, self.messages.status.as_deref());
                }
                self.backlog.get().into_iter().for_each(Backlog::look);
                if has_failed {
                    break;
                }
                if self.ending.get().is_some() && howdah_runtime::expired_timeout().is_none() {
                    bail!("the input of {} has failed", self.script);
                }
                has_failed = self.child.try_wait()?.is_some_and(|status| self.is_failure(status));
                last_look = Instant::now();
            }
        }
        Ok(())
    }

    fn take_message(&mut self, line: &[u8]) -> Result<()> {
        let line = String::from_utf8_lossy(line);
        let is_counter = self.messages.take(&line, &self.settings.reporter_prefix)?;
        if self.settings.verbose && !is_counter {
            let kind = if self.unit.input.is_some() { "map" } else { "reduce" };
            terminal::print_hiding(format_args!("[{kind} {}] {line}", self.unit.number));
        }
        Ok(())
    }

    fn is_failure(&self, status: ExitStatus) -> bool {
        status.code().is_none_or(|code| code != 0 && self.settings.minds_exit_status)
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.ending.get_or_init(|| Ending::OutputFailed);
        // The driver ends the script's own children, with the rest of this task's process group.
        let _ = self.child.kill();
    }
}
