//! The process of one attempt.

use std::ffi::OsString;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result};
use howdah_io::Location;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::listener::{Heard, listen};
use crate::attempt::{self, Briefing, Ending, Pulse};
use crate::failure::Failure;
use crate::task::Bookmark;
use crate::{descendants, task};

/// It leads a process group, which its scripts join, so that one signal ends them all.
///
/// Dropping it sends that signal.
pub(super) struct AttemptProcess {
    child: Child,
    directory: Location,
    /// Its closing tells the attempt that we are dead.
    socket: Arc<UnixStream>,
    listener: Option<JoinHandle<Heard>>,
    pulse: Arc<Mutex<Pulse>>,
    status: Option<ExitStatus>,
}

impl AttemptProcess {
    /// Starts this binary as an attempt that has the name of its new `directory`.
    ///
    /// It gets these further `variables`. Another thread calls `on_end` once it has ended.
    pub(super) fn start(
        kind: &str,
        directory: &Location,
        briefing: &Briefing,
        variables: &[(OsString, OsString)],
        on_end: impl FnOnce() + Send + 'static,
    ) -> Result<Self> {
        fs_err::create_dir(directory)?;
        let name = directory.file_name().unwrap_or_default().to_string_lossy();
        let (own, theirs) = UnixStream::pair().context("cannot start a task")?;
        let mut child =
            Command::new(std::env::current_exe().context("cannot find this program's own file")?)
                .args(task::arguments(kind, directory, &name))
                .envs(variables.iter().cloned())
                .process_group(0)
                // A test harness prints before the task takes over.
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                .stdin(OwnedFd::from(theirs))
                .spawn()
                .context("cannot start a task")?;
        let (pid, socket, briefing) = (Pid::from_child(&child), Arc::new(own), briefing.clone());
        let (stderr, pulse) = (child.stderr.take(), Arc::<Mutex<Pulse>>::default());
        let mut process = Self {
            child,
            directory: directory.clone(),
            socket: socket.clone(),
            listener: None,
            pulse: pulse.clone(),
            status: None,
        };
        let listener = thread::Builder::new().spawn(move || {
            // If the attempt is dead, its ending will say so.
            let _ = attempt::send(&*socket, &briefing);
            let heard = listen(&socket, stderr, briefing.timeout, &pulse);
            if heard.outcome.is_none() {
                // Left unreaped, so that its id still names its group and nobody else's.
                let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
                let _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
            }
            on_end();
            heard
        });
        process.listener = Some(listener.context("cannot start a task")?);
        Ok(process)
    }

    /// The latest that it has sent.
    pub(super) fn pulse(&self) -> Pulse {
        self.pulse.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Ends the attempt if it still runs, and whatever it has left running.
    pub(super) fn end(mut self) -> Result<Ending> {
        let status = self.kill()?;
        let mut heard = self.listener.take().and_then(|own| own.join().ok()).unwrap_or_default();
        if let Some(Ok(report)) = &heard.outcome {
            heard.trail.begun = report.records.len() as u64;
        } else if let Some(place) = Bookmark::read(&self.directory) {
            (heard.trail.begun, heard.trail.began_at) = place;
        }
        let outcome = heard.outcome.unwrap_or_else(|| {
            Err(if status.success() && !heard.has_spoken {
                Failure::Ignored
            } else {
                Failure::died(status)
            })
        });
        Ok(Ending { trail: heard.trail, outcome })
    }

    fn kill(&mut self) -> std::io::Result<ExitStatus> {
        if let Some(status) = self.status {
            return Ok(status);
        }
        // These fail only if the group is empty already.
        let pid = Pid::from_child(&self.child);
        let signal = |signal| kill_process_group(pid, signal).unwrap_or(());
        // A socket that is still open belongs to a task that has not cleaned up after itself.
        let mut socket = [PollFd::new(&*self.socket, PollFlags::empty())];
        if poll(&mut socket, Some(&Timespec::default())) != Ok(1) {
            signal(Signal::STOP);
            descendants::kill(pid);
        }
        signal(Signal::KILL);
        let _ = self.socket.shutdown(Shutdown::Both);
        Ok(*self.status.insert(self.child.wait()?))
    }
}

impl Drop for AttemptProcess {
    fn drop(&mut self) {
        let _ = self.kill();
    }
}
