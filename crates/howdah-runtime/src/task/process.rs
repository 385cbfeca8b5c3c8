//! A task's dealings with its own process.

use std::io;

use rustix::process::{Signal, getpid, kill_process_group};

use crate::{Builtin, Counters, Source};

/// Ends this process and its scripts as soon as the driver is gone, however it died.
pub(super) fn die_with_driver() {
    std::thread::spawn(|| {
        // The driver holds the other end of stdin, and never writes to it.
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        let _ = kill_process_group(getpid(), Signal::KILL);
    });
}

/// Counts the CPU time of this process and its scripts, and the peaks of it and its largest script.
pub(super) fn count_usage(counters: &mut Counters, source: &Source) {
    let usages = [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].map(resource_usage);
    let times = usages.iter().flat_map(|usage| [usage.ru_utime, usage.ru_stime]);
    let microseconds: u64 =
        times.map(|time| time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64).sum();
    counters.add(Builtin::CpuMilliseconds, microseconds.div_ceil(1000));

    let memory: u64 = usages.iter().map(|usage| usage.ru_maxrss as u64 * 1024).sum();
    counters.add(Builtin::PhysicalMemory, memory);
    match source {
        Source::Text(_) => counters.add(Builtin::PeakMapMemory, memory),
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
