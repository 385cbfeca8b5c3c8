//! The faults. They strike only a driver that the test has started, its processes, and its scratch.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use fastrand::Rng;
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};
use walkdir::WalkDir;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    /// Or one of their scripts.
    KillTask,
    SignalDriver(Signal),
    /// Those of one process and its later children, past some size of a file.
    FailWrites,
    FlipBit,
}

impl Fault {
    pub(crate) fn any(random: &mut Rng) -> Self {
        match random.u32(..12) {
            0 | 1 => Self::SignalDriver(Signal::KILL),
            2 => Self::SignalDriver(if random.bool() { Signal::INT } else { Signal::TERM }),
            3..6 => Self::KillTask,
            6..8 => Self::FailWrites,
            _ => Self::FlipBit,
        }
    }

    /// It may miss, since its victim may just have gone. The `driver` has not been waited for.
    pub(crate) fn strike(self, driver: u32, scratch: &Path, random: &mut Rng) {
        let pid = |id: u32| Pid::from_raw(id as i32);
        // The first child carries the log.
        let tasks = || family(driver).into_iter().skip(1);
        match self {
            Self::KillTask => drop(
                random
                    .choice(tasks())
                    .and_then(pid)
                    .map(|own| kill_process(own, Signal::KILL).is_ok()),
            ),
            Self::SignalDriver(signal) => kill_process(pid(driver).unwrap(), signal).unwrap(),
            Self::FailWrites => {
                let victim =
                    random.choice(Vec::from_iter(tasks().chain([driver]))).and_then(pid).unwrap();
                let most = Some(random.u64(..2 << random.clone().u32(..17)));
                let _ =
                    prlimit(Some(victim), Resource::Fsize, Rlimit { current: most, maximum: most });
            }
            Self::FlipBit => drop(flip_bit(scratch, random)),
        }
    }
}

/// All descendants of the process `id`, each before its own.
pub(crate) fn family(id: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten();
    let lists: String =
        threads.filter_map(|own| fs::read_to_string(own.path().join("children")).ok()).collect();
    let children = lists.split_whitespace().map(|child| child.parse().unwrap());
    children.flat_map(|child| [vec![child], family(child)].concat()).collect()
}

fn flip_bit(scratch: &Path, random: &mut Rng) -> std::io::Result<()> {
    let files = WalkDir::new(scratch).into_iter().flatten().filter(|own| own.file_type().is_file());
    let Some(victim) = random.choice(files.collect::<Vec<_>>()) else { return Ok(()) };
    let file = File::options().read(true).write(true).open(victim.path())?;
    let (mut byte, offset) = ([0], random.u64(..file.metadata()?.len().max(1)));
    file.read_exact_at(&mut byte, offset)?;
    file.write_all_at(&[byte[0] ^ 1 << random.u8(..8)], offset)
}
