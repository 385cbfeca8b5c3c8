//! Waits on a script's pipes without waking for each of its small reads and writes.
//!
//! A typical script moves 8 KiB at a time, and every wake-up costs it as well as us. While the
//! pipe is far from its limits we therefore nap, and let the data gather.

use std::os::fd::BorrowedFd;
use std::time::Duration;

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

/// The longest wait, after which the caller can see whether the other side has failed.
pub(super) const PATIENCE: Duration = Duration::from_millis(50);

const SHORTEST_NAP: Duration = Duration::from_micros(50);
const LONGEST_NAP: Duration = Duration::from_millis(4);

/// Waits for one direction of a script's traffic.
pub(super) struct Watch {
    event: PollFlags,
    nap: Duration,
}

impl Watch {
    pub(super) fn new(event: PollFlags) -> Self {
        Self { event, nap: Duration::ZERO }
    }

    /// Takes note that one read or write moved this share of a pipe's capacity.
    pub(super) fn moved(&mut self, share: f64) {
        if share < 0.125 {
            self.nap = (2 * self.nap).clamp(SHORTEST_NAP / 8, LONGEST_NAP);
        } else if share > 0.375 {
            // The script was close to waiting for us.
            self.nap /= 4;
        }
    }

    /// Waits a short while for any of `pipes` to be ready or closed, and says which are.
    pub(super) fn wait<const N: usize>(
        &self,
        pipes: [Option<BorrowedFd<'_>>; N],
    ) -> Result<[bool; N]> {
        if self.nap >= SHORTEST_NAP {
            // Asking for no event still ends the nap when the script closes a pipe.
            wait_for(pipes, PollFlags::empty(), self.nap)?;
        }
        wait_for(pipes, self.event, PATIENCE)
    }
}

fn wait_for<const N: usize>(
    pipes: [Option<BorrowedFd<'_>>; N],
    event: PollFlags,
    limit: Duration,
) -> Result<[bool; N]> {
    let mut watched: Vec<_> = pipes.iter().flatten().map(|pipe| PollFd::new(pipe, event)).collect();
    match poll(&mut watched, Some(&limit.try_into()?)) {
        Ok(_) | Err(Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    let mut ready = watched.iter().map(|pipe| !pipe.revents().is_empty());
    Ok(pipes.map(|pipe| pipe.is_some() && ready.next() == Some(true)))
}

/// Asks for a pipe of `wanted` bytes, and returns the size that it has.
pub(super) fn enlarge(pipe: BorrowedFd<'_>, wanted: usize) -> usize {
    #[cfg(target_os = "linux")]
    if let Ok(size) = rustix::pipe::fcntl_setpipe_size(pipe, wanted)
        .or_else(|_| rustix::pipe::fcntl_getpipe_size(pipe))
    {
        return size;
    }
    USUAL_PIPE_BYTES
}

/// The size of a pipe that nobody has enlarged.
pub(super) const USUAL_PIPE_BYTES: usize = 64 << 10;
