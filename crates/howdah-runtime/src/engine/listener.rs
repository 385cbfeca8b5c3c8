//! Hears what an attempt says on its socket, and passes on what it prints.

use std::io::{BufReader, Read};
use std::os::unix::net::UnixStream;
use std::process::ChildStderr;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use howdah_io::secrets;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::attempt::{self, Note, Pulse, Report, Trail};
use crate::failure::Failure;
use crate::task::live::{LOG_BYTES, keep_end};
use crate::{history, terminal};

/// An attempt enforces its own timeout. If it is silent for this much longer, it is frozen.
const GRACE_SECONDS: u64 = 5;

/// What a pipe holds.
const PIPE_BYTES: usize = 64 << 10;

/// What an attempt has said.
#[derive(Default)]
pub(super) struct Heard {
    pub(super) has_spoken: bool,
    pub(super) trail: Trail,
    pub(super) outcome: Option<Result<Report, Failure>>,
}

/// The attempt's own stderr, which is that of typed code too.
struct Printed {
    pipe: Option<ChildStderr>,
    /// The start of a line.
    pending: Vec<u8>,
    log: String,
}

impl Printed {
    fn read(&mut self) {
        let mut bytes = vec![0; PIPE_BYTES];
        match self.pipe.as_mut().map(|pipe| pipe.read(&mut bytes)) {
            Some(Ok(count @ 1..)) => self.pending.extend(&bytes[..count]),
            _ => self.pipe = None,
        }
        let lines = self.pending.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        self.pass_on(if self.pending.len() < PIPE_BYTES { lines } else { self.pending.len() });
    }

    fn pass_on(&mut self, length: usize) {
        terminal::pass_on(&self.pending[..length]);
        self.log += &String::from_utf8_lossy(self.pending.drain(..length).as_slice());
        keep_end(&mut self.log, LOG_BYTES);
    }
}

/// Takes notes until the socket closes, or the attempt has been silent for too long.
pub(super) fn listen(
    socket: &UnixStream,
    pipe: Option<ChildStderr>,
    timeout: Option<Duration>,
    pulse: &Mutex<Pulse>,
) -> Heard {
    let (mut heard, mut silent_seconds) = (Heard::default(), 0);
    let mut printed = Printed { pipe, pending: Vec::new(), log: String::new() };
    let mut notes = BufReader::new(socket);
    heard.trail.began_at = history::now();
    loop {
        let (is_silent, [has_note, has_printed]) = match notes.buffer() {
            [] => wait(socket, printed.pipe.as_ref()),
            _ => (false, [true, false]),
        };
        // First, since all that it has printed is in the pipe by the time that the socket closes.
        if has_printed {
            printed.read();
        }
        silent_seconds = if has_note { 0 } else { silent_seconds + u64::from(is_silent) };
        if let Some(timeout) = timeout.filter(|own| silent_seconds > own.as_secs() + GRACE_SECONDS)
        {
            heard.outcome.get_or_insert(Err(Failure::timed_out(timeout)));
        }
        match has_note.then(|| attempt::receive(&mut notes)) {
            None if is_silent && heard.outcome.is_some() => break,
            None => continue,
            Some(Err(_)) => break,
            Some(Ok(Note::Alive(own))) => {
                *pulse.lock().unwrap_or_else(PoisonError::into_inner) = own
            }
            Some(Ok(Note::Reached(records))) => heard.trail.reached = Some(records),
            Some(Ok(Note::Shown(number, text))) => heard.trail.shown.push((number, text)),
            Some(Ok(Note::Log(text))) => heard.trail.stderr = text,
            Some(Ok(Note::Ended(outcome))) => drop(heard.outcome.get_or_insert(*outcome)),
        }
        heard.has_spoken = true;
    }
    printed.pass_on(printed.pending.len());
    // It cannot be told which unit has printed what. What scripts print is in their logs already.
    let log = match &mut heard.outcome {
        Some(Ok(report)) if report.script_seconds.is_none() => {
            report.records.first_mut().map(|own| &mut own.stderr)
        }
        _ => Some(&mut heard.trail.stderr),
    };
    if let Some(log) = log.filter(|log| log.is_empty() && !printed.log.is_empty()) {
        *log = secrets::hide(printed.log);
    }
    heard
}

/// Whether a second has passed in silence, and else which of the two has something to read.
fn wait(socket: &UnixStream, pipe: Option<&ChildStderr>) -> (bool, [bool; 2]) {
    let mut watched = vec![PollFd::new(socket, PollFlags::IN)];
    watched.extend(pipe.map(|pipe| PollFd::new(pipe, PollFlags::IN)));
    let is_silent = poll(&mut watched, Some(&Timespec { tv_sec: 1, tv_nsec: 0 })) == Ok(0);
    (is_silent, [0, 1].map(|index| watched.get(index).is_some_and(|own| !own.revents().is_empty())))
}
