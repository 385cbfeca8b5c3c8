//! The local engine: starts each attempt as a child process, and reports how it ended.

use std::collections::HashMap;
use std::fmt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::{Handle, Signals};

use crate::TASK_COMMAND;
use crate::work_dir::WorkDir;

/// The error of a job that a signal stopped. Its caller should die of that signal in turn.
#[derive(Debug)]
pub struct Interrupted(pub i32);

impl fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("interrupted; no output was written")
    }
}

impl std::error::Error for Interrupted {}

enum Event {
    Exited { task: usize },
    Signalled(i32),
}

/// Each attempt leads a process group, which its scripts join, so that one signal ends them all.
pub(super) struct LocalEngine {
    binary: PathBuf,
    running: HashMap<usize, Child>,
    events: Receiver<Event>,
    sender: Sender<Event>,
    signals: Handle,
}

impl LocalEngine {
    pub(super) fn new() -> Result<Self> {
        let (sender, events) = mpsc::channel();
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        // Under `nohup` a hang-up must stay harmless.
        if !is_ignored(SIGHUP) {
            signals.add_signal(SIGHUP)?;
        }
        let (handle, forward) = (signals.handle(), sender.clone());
        thread::spawn(move || {
            signals.forever().try_for_each(|signal| forward.send(Event::Signalled(signal)))
        });
        let binary = std::env::current_exe().context("cannot find this program's own file")?;
        Ok(Self { binary, running: HashMap::new(), events, sender, signals: handle })
    }

    pub(super) fn running(&self) -> usize {
        self.running.len()
    }

    /// Starts the attempt `name`, which [`wait`](Self::wait) will report as `task`.
    pub(super) fn start(&mut self, task: usize, work: &WorkDir, name: &str) -> Result<()> {
        let mut command = Command::new(&self.binary);
        command.arg(TASK_COMMAND).arg(&*work.0).arg(name).process_group(0);
        // Nothing is written to this pipe. Its closing tells the task that the driver is dead.
        let child = command.stdin(Stdio::piped()).spawn().context("cannot start a task")?;
        let (pid, sender) = (Pid::from_child(&child), self.sender.clone());
        self.running.insert(task, child);
        thread::spawn(move || {
            // Left unreaped, so that its id still names its group and nobody else's.
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            let _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
            let _ = sender.send(Event::Exited { task });
        });
        Ok(())
    }

    /// Waits for an attempt to end, and ends whatever it left running.
    pub(super) fn wait(&mut self) -> Result<(usize, ExitStatus)> {
        match self.events.recv()? {
            Event::Signalled(signal) => bail!(Interrupted(signal)),
            Event::Exited { task } => {
                let child = self.running.remove(&task).context("a task ended twice")?;
                Ok((task, end(child)?))
            }
        }
    }

    /// Fails if a signal has arrived since the last attempt ended.
    pub(super) fn check_signals(&self) -> Result<()> {
        match self.events.try_recv() {
            Ok(Event::Signalled(signal)) => bail!(Interrupted(signal)),
            _ => Ok(()),
        }
    }

    /// Kills the attempts that are still running.
    pub(super) fn stop_all(&mut self) {
        for (_, child) in self.running.drain() {
            let _ = end(child);
        }
    }
}

impl Drop for LocalEngine {
    fn drop(&mut self) {
        self.stop_all();
        self.signals.close();
    }
}

fn end(mut child: Child) -> std::io::Result<ExitStatus> {
    // This fails only if the group is empty already.
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    child.wait()
}

#[allow(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
