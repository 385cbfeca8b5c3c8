//! A task's dealings with its own process.

use std::time::Duration;

use howdah_io::progress;
use rustix::process::{self, WaitOptions};

use crate::{Builtin, Counters, Source};

/// Whether anything that earlier scripts started still runs. No script itself may be running.
pub(super) fn has_orphans() -> bool {
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            other => return other.is_ok(),
        }
    }
}

/// How much of this process's `time` was its scripts' doing.
///
/// That is their CPU time, and any long while in which nothing ran, since they were waiting then.
pub(super) fn script_time(time: Duration) -> Duration {
    let [own, scripts] =
        [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].map(|who| cpu_time(&resource_usage(who)));
    let idle = time.saturating_sub(scripts + own.max(progress::time_of_chores()));
    if idle > time / 2 { scripts + idle } else { scripts }
}

fn cpu_time(usage: &libc::rusage) -> Duration {
    let times = [usage.ru_utime, usage.ru_stime];
    times.iter().map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000)).sum()
}

/// Counts the CPU time of this process and its scripts, and the peak of the largest of them.
pub(super) fn count_usage(counters: &mut Counters, source: &Source) {
    let usages = [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].map(resource_usage);
    let time: Duration = usages.iter().map(cpu_time).sum();
    counters.add(Builtin::CpuMilliseconds, time.as_micros().div_ceil(1000) as u64);

    // A child's peak starts at its parent's, so a sum would count this process twice.
    let [own, scripts] = usages.map(|usage| howdah_os::PEAK_UNIT * usage.ru_maxrss as u64);
    let memory = howdah_os::peak_memory().unwrap_or(own).max(scripts);
    counters.add(Builtin::PhysicalMemory, memory);
    match source {
        Source::Files(_) => counters.add(Builtin::PeakMapMemory, memory),
        Source::Shuffle { .. } => counters.add(Builtin::PeakReduceMemory, memory),
    }
}

#[allow(unsafe_code)]
fn resource_usage(who: libc::c_int) -> libc::rusage {
    // SAFETY: `rusage` is all integers, so zeros are a valid value, and the call writes only to it.
    unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage
    }
}
