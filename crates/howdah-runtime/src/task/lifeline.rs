//! A task's socket to whoever started it, and the thread that watches both that and the task.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::Result;
use howdah_io::progress;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, getpid, kill_process_group};

use super::live;
use crate::attempt::{self, Briefing, Note, Pulse, Report};
use crate::descendants;
use crate::failure::Failure;

/// Progress is looked for this many times in a timeout, and at least once a second.
const LOOKS: u32 = 4;

/// How long the code that ran a script gets to say more of its timeout.
const LAST_WORDS: Duration = Duration::from_secs(2);

static SOCKET: OnceLock<File> = OnceLock::new();
static EXPIRED: OnceLock<Duration> = OnceLock::new();

/// Reads the briefing. From then on, this process and its scripts end as soon as whoever started
/// it is gone, however that died, or they go too long without progress.
pub(super) fn report_for_duty() -> Result<Briefing> {
    let socket = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let socket = SOCKET.get_or_init(|| socket);
    // User code must not wait on stdin.
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    let briefing: Briefing = attempt::receive(socket)?;
    tell(&Note::Alive(Pulse::default()));
    std::thread::Builder::new().spawn(move || {
        watch(socket, briefing.timeout, briefing.pace);
        descendants::kill(getpid());
        let _ = kill_process_group(getpid(), Signal::KILL);
    })?;
    Ok(briefing)
}

/// The timeout, once this task has run into it. Its scripts have been killed then.
pub fn expired_timeout() -> Option<Duration> {
    EXPIRED.get().copied()
}

pub(super) fn tell(note: &Note) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    // If nobody listens, the watching thread is about to end the process.
    let _ = SOCKET.get().map(|socket| attempt::send(socket, note));
}

/// Says how the attempt has ended.
pub(super) fn report(mut outcome: Result<Report, Failure>) {
    if let Some(timeout) =
        expired_timeout().filter(|_| !matches!(outcome, Err(Failure::Stopped(_))))
    {
        outcome = Err(Failure::timed_out(timeout));
    }
    if outcome.is_err() || super::process::has_orphans() {
        descendants::kill(getpid());
        tell(&Note::Log(live::take_log()));
    }
    tell(&Note::Ended(Box::new(outcome)));
}

/// Returns once the task is to die.
fn watch(socket: &File, timeout: Option<Duration>, pace: Duration) {
    let pause = timeout
        .map_or(Duration::MAX, |timeout| timeout / LOOKS)
        .min(pace)
        .min(Duration::from_secs(1));
    // Pauses are added up, since the clock also runs while the whole machine is frozen.
    let mut idle = Duration::ZERO;
    while poll(&mut [PollFd::new(socket, PollFlags::IN)], pause.try_into().ok().as_ref()) != Ok(1) {
        tell(&Note::Alive(live::pulse()));
        idle = if progress::take() { Duration::ZERO } else { idle + pause };
        if let Some(timeout) = timeout.filter(|&timeout| idle >= timeout) {
            EXPIRED.get_or_init(|| timeout);
            if descendants::kill(getpid()) {
                std::thread::sleep(LAST_WORDS);
            }
            return report(Err(Failure::timed_out(timeout)));
        }
    }
}
