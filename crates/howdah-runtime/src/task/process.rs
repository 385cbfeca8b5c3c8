//! A task's dealings with its own process.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;

use rustix::process::{self, Resource, Signal, WaitOptions, getpid, kill_process_group};

use crate::attempt::Briefing;
use crate::{Builtin, Counters, Source};

/// More than a task needs for its pipes, its output and its temporary files.
const OTHER_OPEN_FILES: u64 = 64;

/// Reads the briefing, and from then on ends this process and its scripts as soon as whoever
/// started it is gone, however that died.
pub(super) fn report_for_duty() -> anyhow::Result<Briefing> {
    // User code must not wait on stdin.
    let mut lifeline = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    let mut length = [0; 8];
    lifeline.read_exact(&mut length)?;
    let mut briefing = Vec::new();
    (&lifeline).take(u64::from_le_bytes(length)).read_to_end(&mut briefing)?;
    std::thread::spawn(move || {
        let _ = io::copy(&mut lifeline, &mut io::sink());
        let _ = kill_process_group(getpid(), Signal::KILL);
    });
    Ok(postcard::from_bytes(&briefing)?)
}

/// Makes this process the parent of whatever its scripts leave running.
pub(super) fn adopt_orphans() -> io::Result<()> {
    Ok(process::set_child_subreaper(Some(getpid()))?)
}

/// Whether anything that earlier scripts started still runs. No script itself may be running.
pub(super) fn has_orphans() -> bool {
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            other => return other.is_ok(),
        }
    }
}

/// Raises the limit on open files, if it leaves too little room beside `files`.
pub(super) fn allow_open_files(files: usize) {
    let mut limit = process::getrlimit(Resource::Nofile);
    let wanted = files as u64 + OTHER_OPEN_FILES;
    if limit.current.is_some_and(|current| current < wanted) {
        limit.current = Some(wanted.min(limit.maximum.unwrap_or(wanted)));
        // If this fails, opening the files will say so.
        let _ = process::setrlimit(Resource::Nofile, limit);
    }
}

/// Counts the CPU time of this process and its scripts, and the peak of the largest of them.
pub(super) fn count_usage(counters: &mut Counters, source: &Source) {
    let usages = [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].map(resource_usage);
    let times = usages.iter().flat_map(|usage| [usage.ru_utime, usage.ru_stime]);
    let microseconds: u64 =
        times.map(|time| time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64).sum();
    counters.add(Builtin::CpuMilliseconds, microseconds.div_ceil(1000));

    // A child's peak starts at its parent's, so a sum would count this process twice.
    let memory = 1024 * own_peak().unwrap_or(usages[0].ru_maxrss).max(usages[1].ru_maxrss) as u64;
    counters.add(Builtin::PhysicalMemory, memory);
    match source {
        Source::Files(_) => counters.add(Builtin::PeakMapMemory, memory),
        Source::Shuffle { .. } => counters.add(Builtin::PeakReduceMemory, memory),
    }
}

/// This process's peak in kibibytes. Unlike that of `getrusage`, it does not start at the driver's.
fn own_peak() -> Option<libc::c_long> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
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
