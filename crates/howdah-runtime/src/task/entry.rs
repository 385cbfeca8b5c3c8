//! How a process finds out that it is a task, and reports how that went.

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use howdah_io::Location;

use super::{Task, process};
use crate::attempt::{Outcome, TaskFailed};
use crate::work_dir::{self, WorkDir};
use crate::{Code, terminal};

const COMMAND: &str = "howdah_task_";

/// The arguments with which a driver starts its own binary as the attempt `name`.
///
/// A test harness takes the first as the name of a test, which can then call [`serve`]. The next
/// two match no test.
pub(crate) fn arguments(kind: &str, work: &Path, name: &str) -> [OsString; 4] {
    [format!("{COMMAND}{kind}").into(), work.into(), name.into(), "--nocapture".into()]
}

/// The kind, the work directory and the attempt's name, if this process is a task.
fn own_arguments() -> Option<(String, OsString, String)> {
    let given: Vec<OsString> = std::env::args_os().skip(1).collect();
    let [command, work, name, _] = &given[..] else { return None };
    let (kind, name) = (command.to_str()?.strip_prefix(COMMAND)?, name.to_str()?);
    let is_task = Path::new(work).is_absolute() && given == arguments(kind, work.as_ref(), name);
    is_task.then(|| (kind.to_owned(), work.clone(), name.to_owned()))
}

/// Whether a driver has started this process as a task.
pub fn is_task() -> bool {
    own_arguments().is_some()
}

/// If this process is a task of a plan with code `P`, has `run` [run](Task::run) it, and exits.
pub fn serve<P: Code>(run: impl FnOnce(&Task<P>) -> Result<()>) {
    let Some((_, work, name)) = own_arguments().filter(|(kind, ..)| kind == P::KIND) else {
        return;
    };
    let result = attempt(work.as_ref(), &name, run);
    if let Err(error) = &result {
        terminal::print(format_args!("error: {error:#}"));
    }
    std::process::exit(result.is_err().into())
}

/// A failure of the attempt goes to the driver. The error here is that of not reaching the driver.
fn attempt<P: Code>(
    work: &Path,
    name: &str,
    run: impl FnOnce(&Task<P>) -> Result<()>,
) -> Result<()> {
    process::die_with_driver()?;
    // What user code prints must not mix with what the driver does.
    rustix::stdio::dup2_stdout(std::io::stderr())?;
    let work = WorkDir(Location::new(work)?);
    let attempt = work.attempt(name);
    let task = Task {
        plan: work_dir::load(&work.plan())?,
        assignment: work_dir::load(&attempt.assignment())?,
        side_files: work.side_files()?,
        started: fs_err::File::create_new(&*attempt.started())?,
        attempt,
        report: RefCell::default(),
    };
    let never_ran = || anyhow!("a task found that its job has no stage {}", task.stage());
    let report = run(&task).and_then(|()| task.report.take().ok_or_else(never_ran));
    let outcome: Outcome = report.map_err(|error| TaskFailed(format!("{error:#}")));
    work_dir::store(&task.attempt.outcome(), &outcome)
        // A full disk fails both, and the first failure is the one to see.
        .with_context(|| {
            outcome.map_or_else(|failure| failure.0, |_| "a task cannot report".into())
        })
}
