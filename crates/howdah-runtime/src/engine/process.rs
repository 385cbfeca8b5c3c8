//! The process of one attempt.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;

use anyhow::{Context, Result};
use howdah_io::Location;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::attempt::{Briefing, Ending, Failure};
use crate::task;
use crate::work_dir::{self, AttemptDir};

/// It leads a process group, which its scripts join, so that one signal ends them all.
///
/// Dropping it sends that signal.
pub(super) struct AttemptProcess {
    child: Child,
    directory: AttemptDir,
    status: Option<ExitStatus>,
}

impl AttemptProcess {
    /// Starts this binary as an attempt that has the name of its new `directory`.
    ///
    /// It gets these further `variables`. Another thread calls `on_exit` once it has ended.
    pub(super) fn start(
        kind: &str,
        directory: Location,
        briefing: &Briefing,
        variables: &[(OsString, OsString)],
        on_exit: impl FnOnce() + Send + 'static,
    ) -> Result<Self> {
        fs_err::create_dir(&*directory)?;
        let name = directory.file_name().unwrap_or_default().to_string_lossy();
        let mut command =
            Command::new(std::env::current_exe().context("cannot find this program's own file")?);
        command.args(task::arguments(kind, &directory, &name)).envs(variables.iter().cloned());
        // A test harness prints before the task takes over.
        command.process_group(0).stdout(Stdio::null()).stdin(Stdio::piped());
        let child = command.spawn().context("cannot start a task")?;
        let pid = Pid::from_child(&child);
        let mut process = Self { child, directory: AttemptDir(directory), status: None };
        thread::spawn(move || {
            // Left unreaped, so that its id still names its group and nobody else's.
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            let _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
            on_exit();
        });
        // The pipe stays open, since its closing tells the attempt that we are dead. If the attempt
        // is dead instead, its ending will say so.
        let briefing = postcard::to_stdvec(briefing)?;
        let message = [&(briefing.len() as u64).to_le_bytes(), &briefing[..]].concat();
        let _ = process.child.stdin.as_mut().map(|pipe| pipe.write_all(&message));
        Ok(process)
    }

    /// Ends the attempt if it still runs, and whatever it has left running.
    pub(super) fn end(mut self) -> Result<Ending> {
        let (status, started) = (self.kill()?, self.directory.started().metadata());
        let outcome = match self.directory.outcome() {
            file if status.success() && file.exists() => work_dir::load(&file)?,
            _ if status.success() && started.is_err() => Err(Failure::Ignored),
            _ => Err(Failure::Died(status.to_string())),
        };
        Ok(Ending { begun: started.map_or(0, |file| file.len()), outcome })
    }

    fn kill(&mut self) -> std::io::Result<ExitStatus> {
        if let Some(status) = self.status {
            return Ok(status);
        }
        // This fails only if the group is empty already.
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        Ok(*self.status.insert(self.child.wait()?))
    }
}

impl Drop for AttemptProcess {
    fn drop(&mut self) {
        let _ = self.kill();
    }
}
