//! The local engine: starts each attempt as a child process, and reports how it ended.

use std::collections::HashMap;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::Interrupted;
use crate::task;
use crate::work_dir::WorkDir;

pub(super) enum Event {
    Exited { task: usize },
    Signalled(i32),
}

/// Each attempt leads a process group, which its scripts join, so that one signal ends them all.
pub(super) struct LocalEngine {
    binary: PathBuf,
    /// The kind of the plan's code.
    kind: &'static str,
    running: HashMap<usize, Child>,
    events: Receiver<Event>,
    sender: Sender<Event>,
}

impl LocalEngine {
    pub(super) fn new(kind: &'static str) -> Result<Self> {
        let (sender, events) = mpsc::channel();
        let binary = std::env::current_exe().context("cannot find this program's own file")?;
        Ok(Self { binary, kind, running: HashMap::new(), events, sender })
    }

    /// The way to end a [`wait`](Self::wait).
    pub(super) fn events(&self) -> Sender<Event> {
        self.sender.clone()
    }

    pub(super) fn running(&self) -> usize {
        self.running.len()
    }

    /// Starts the attempt `name`, which [`wait`](Self::wait) will report as `task`.
    pub(super) fn start(&mut self, task: usize, work: &WorkDir, name: &str) -> Result<()> {
        let mut command = Command::new(&self.binary);
        command.args(task::arguments(self.kind, &work.0, name)).process_group(0);
        // A test harness prints before the task takes over.
        command.stdout(Stdio::null());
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

    /// Waits up to `patience` for an attempt to end, and ends whatever it left running.
    pub(super) fn wait(&mut self, patience: Duration) -> Result<Option<(usize, ExitStatus)>> {
        match self.events.recv_timeout(patience) {
            Err(_) => Ok(None),
            Ok(Event::Signalled(signal)) => bail!(Interrupted(signal)),
            Ok(Event::Exited { task }) => {
                let child = self.running.remove(&task).context("a task ended twice")?;
                Ok(Some((task, end(child)?)))
            }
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
    }
}

fn end(mut child: Child) -> std::io::Result<ExitStatus> {
    // This fails only if the group is empty already.
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    child.wait()
}
