//! How much of the machine a job may use, and how its tasks divide that.

use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use rustix::process::{Resource, getrlimit};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// What one of our processes needs besides its sort and its merge: code, stacks and I/O buffers.
const PROCESS_OVERHEAD: usize = 6 << 20;

/// Rather than give tasks less than this, we run fewer at once.
const LEAST_TASK_MEMORY: usize = 16 << 20;

/// How many files the driver has open for itself, and for each task that runs.
const DRIVERS_OPEN_FILES: u64 = 24;
const OPEN_FILES_EACH: u64 = 2;

/// One pipe or file cannot take what more threads than this merge.
const MAX_THREADS: usize = 8;

/// The memory and cores of a job.
#[derive(Clone, Copy)]
pub struct Resources {
    memory: usize,
    cores: usize,
    /// Whether the job has the whole machine, so that the kernel holds it to `cores`.
    has_all_cores: bool,
}

impl Resources {
    /// By default a job has every core, and half of the memory of the machine or of its cgroup.
    ///
    /// The other half is left to the user's scripts and to the page cache.
    pub fn new(memory: Option<usize>, cores: Option<NonZeroUsize>) -> Result<Self> {
        let all_cores = || std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let memory = match memory {
            Some(memory) => memory,
            None => {
                installed_memory().context("cannot tell this machine's memory; set --memory")? / 2
            }
        };
        Ok(Self {
            memory,
            cores: cores.unwrap_or_else(all_cores).get(),
            has_all_cores: cores.is_none(),
        })
    }

    /// How many tasks run at once, as a rule.
    pub(super) fn cores(self) -> usize {
        self.cores.min(self.affordable_tasks())
    }

    /// The threads for a task that holds `weight` of its stage's `total`.
    pub(super) fn threads_for(self, weight: u64, total: u64) -> usize {
        let share = (self.cores as f64 * weight as f64 / total as f64).round();
        (share as usize).clamp(1, MAX_THREADS)
    }

    /// Divides the machine among the tasks of a stage.
    pub(super) fn divide(self, tasks: usize) -> Shares {
        let steady = self.cores();
        let peak = if self.has_all_cores { 2 * steady - 1 } else { steady };
        let peak = peak.min(self.affordable_tasks()).min(tasks).max(1);
        let share = self.memory / peak;
        // The driver's own overhead is spread over the tasks. A tiny grant cannot cover any.
        let overhead = PROCESS_OVERHEAD + PROCESS_OVERHEAD / peak;
        Shares {
            steady: steady.min(peak),
            peak,
            memory_each: share.saturating_sub(overhead).max(share / 4),
        }
    }

    fn affordable_tasks(self) -> usize {
        let open_files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let by_files = open_files.saturating_sub(DRIVERS_OPEN_FILES) / OPEN_FILES_EACH;
        (self.memory / LEAST_TASK_MEMORY).min(by_files as usize).max(1)
    }
}

impl std::fmt::Display for Resources {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} MiB for {} tasks at a time", self.memory >> 20, self.cores())
    }
}

/// How the tasks of one stage share the machine.
pub(super) struct Shares {
    steady: usize,
    peak: usize,
    /// The bytes for each task's sort and merge.
    pub(super) memory_each: usize,
}

impl Shares {
    /// Whether another task may start.
    ///
    /// A last wave too small to fill the cores joins the wave before it. Three equal tasks on two
    /// cores then take the time of one and a half, not of two.
    pub(super) fn may_start(&self, running: usize, waiting: usize) -> bool {
        running < self.steady || running + waiting <= self.peak
    }
}

fn installed_memory() -> Option<usize> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let own = Pid::from_u32(std::process::id());
    let only_own = ProcessesToUpdate::Some(&[own]);
    system.refresh_processes_specifics(only_own, false, ProcessRefreshKind::nothing());
    let limits = system.process(own).and_then(|process| process.cgroup_limits());
    let bytes = limits.map_or(u64::MAX, |limits| limits.total_memory).min(system.total_memory());
    (bytes > 0).then_some(bytes as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_wave_overlaps_only_on_a_whole_machine() {
        let whole = Resources { memory: 1 << 30, cores: 2, has_all_cores: true };
        assert!(whole.divide(3).may_start(2, 1));
        assert!(!whole.divide(4).may_start(2, 2));
        assert!(!Resources { has_all_cores: false, ..whole }.divide(3).may_start(2, 1));
    }

    #[test]
    fn the_shares_fit_in_the_grant() {
        for cores in [1, 2, 64] {
            for memory in [32 << 20, 256 << 20, 8 << 30] {
                let shares = Resources { memory, cores, has_all_cores: true }.divide(1000);
                let tasks = shares.peak * (shares.memory_each + PROCESS_OVERHEAD);
                assert!(tasks + PROCESS_OVERHEAD <= memory + shares.peak);
            }
        }
    }
}
