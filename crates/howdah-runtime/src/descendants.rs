//! Finds the processes that have left a task's group, as `timeout` and `setsid` make them do.

use std::collections::{BTreeSet, HashSet};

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
        let living = all.iter().filter(|(_, process)| process.status() != ProcessStatus::Zombie);
        let with_depth = living.filter_map(|(&pid, process)| {
            let ancestors = std::iter::successors(process.parent(), |pid| all.get(pid)?.parent());
            Some((ancestors.take(all.len()).position(|ancestor| ancestor == task)?, pid))
        });
        // Parents first, so that none sees its child die and exits as if by itself.
        for (_, pid) in BTreeSet::from_iter(with_depth) {
            if killed.insert(pid) {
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
