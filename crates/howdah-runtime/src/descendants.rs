//! Finds the processes that have left a task's group, as `timeout` and `setsid` make them do.

use std::collections::HashSet;

use rustix::process::{Pid, Signal, kill_process};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

/// One may start another while it is being looked for.
const MOST_ROUNDS: usize = 10;

/// Kills all that `task` has started, and returns whether there was anything. A task adopts its
/// orphans, so none is missed while it lives.
pub(crate) fn kill(task: Pid) -> bool {
    let Ok(mut system) = System::new() else { return false };
    let (task, mut killed) = (sysinfo::Pid::from_u32(task.as_raw_pid() as u32), HashSet::new());
    for _ in 0..MOST_ROUNDS {
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, nothing);
        let (all, before) = (system.processes(), killed.len());
        for (&pid, process) in all {
            let ancestors = std::iter::successors(process.parent(), |pid| all.get(pid)?.parent());
            if process.status() != ProcessStatus::Zombie
                && ancestors.take(all.len()).any(|ancestor| ancestor == task)
                && killed.insert(pid)
            {
                // It may have ended by itself.
                let _ =
                    Pid::from_raw(pid.as_u32() as i32).map(|pid| kill_process(pid, Signal::KILL));
            }
        }
        if killed.len() == before {
            break;
        }
    }
    !killed.is_empty()
}
