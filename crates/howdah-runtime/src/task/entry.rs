//! How a process finds out that it is a task, and reports how that went.

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, anyhow};
use howdah_io::store::registry;
use howdah_io::{Location, progress};

use super::{Task, lifeline, sieve};
use crate::attempt::{Briefing, Pass};
use crate::failure::Failure;
use crate::{Code, Plan, Twist, parcel, signals, work_dir};

const COMMAND: &str = "howdah_task_";

/// The name under which Spark starts the binary, which then starts an attempt.
pub(crate) const NODE: &str = "howdah-node";

/// The arguments with which a driver starts its own binary as the attempt `name`, in `work`.
///
/// A test harness takes the first as the name of a test, which can then call
/// [`serve`](crate::serve). The next two match no test.
pub(crate) fn arguments(kind: &str, work: &Path, name: &str) -> [OsString; 4] {
    [format!("{COMMAND}{kind}").into(), work.into(), name.into(), "--nocapture".into()]
}

/// The kind, and the attempt's directory and name, if this process is a task.
pub(crate) fn own_arguments() -> Option<(String, OsString, String)> {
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

/// A failure of the attempt goes to the driver. The error here is that of not reaching the driver.
pub(crate) fn attempt<P: Code>(
    directory: &Path,
    name: String,
    run: impl FnOnce(&Task<P>) -> Result<()>,
) -> Result<()> {
    let briefing = lifeline::report_for_duty()?;
    let report = progress::during(|| take_up(briefing, directory, name)).and_then(|task| {
        if task.pass.is_merge {
            return progress::during(|| task.merge_run_files());
        }
        let never_ran = || anyhow!("a task found that its job has no stage {}", task.stage());
        run(&task).and_then(|()| task.report.take().ok_or_else(never_ran))
    });
    lifeline::report(report.map_err(|error| Failure::of(&error)));
    Ok(())
}

fn take_up<P: Code>(briefing: Briefing, directory: &Path, name: String) -> Result<Task<P>> {
    // What user code prints must not mix with what the driver does.
    rustix::stdio::dup2_stdout(std::io::stderr())?;
    signals::outlive_size_limit()?;
    howdah_os::keep_freed_memory();
    registry::adopt(briefing.stores, true);
    briefing.node_cache.map(|cache| parcel::NODE_CACHE.get_or_init(|| cache));
    let mut plan: Plan<P> = work_dir::load(&briefing.plan.local()?)?;
    plan.program.restore(briefing.secrets);
    let pass: Pass = work_dir::load(&briefing.pass.local()?)?;
    if let Some(sifting) = briefing.sifting {
        sieve::install(sifting, plan.stages[pass.stage].is_map());
    }
    let whole = &pass.tasks[briefing.task];
    Ok(Task {
        plan,
        assignment: briefing.units.map_or_else(|| whole.clone(), |units| whole.narrowed(units)),
        name,
        failures: briefing.failures + u32::from(pass.twist == Some(Twist::Retried)),
        side_files: pass.side_copies.local()?,
        directory: Location::new(directory)?,
        pass,
        report: RefCell::default(),
    })
}
