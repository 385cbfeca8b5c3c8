//! Waits on a script's pipes without waking for each of its small reads and writes.
//!
//! A typical script moves 8 KiB at a time, and every wake-up costs it as well as us. While a pipe
//! is far from its limit we therefore nap, and let the data gather.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, ioctl_fionread};

/// The longest wait, after which the caller can see whether the other side has failed.
pub(super) const PATIENCE: Duration = Duration::from_millis(50);

/// The size of a pipe that nobody has enlarged.
pub(super) const USUAL_PIPE_BYTES: usize = 64 << 10;

const SHORTEST_NAP: Duration = Duration::from_micros(50);
const LONGEST_NAP: Duration = Duration::from_millis(4);

/// A nap doubles if the script moved less than the first share of a pipe meanwhile, and shrinks if
/// it moved more than the second, long before the script would have to wait for us.
const WANTED_SHARES: (f64, f64) = (0.125, 0.375);

/// Our end of a pipe, and the pipe's size.
pub(super) type Watched<'a> = (BorrowedFd<'a>, usize);

/// Waits for one direction of a script's traffic.
pub(super) struct Watch {
    event: PollFlags,
    nap: Duration,
}

impl Watch {
    pub(super) fn for_reading() -> Self {
        Self { event: PollFlags::IN, nap: Duration::ZERO }
    }

    pub(super) fn for_writing() -> Self {
        Self { event: PollFlags::OUT, nap: Duration::ZERO }
    }

    /// Waits a short while for any of `pipes` to be ready or closed, and says which are.
    pub(super) fn wait<const N: usize>(
        &mut self,
        pipes: [Option<Watched<'_>>; N],
    ) -> Result<[bool; N]> {
        if self.nap >= SHORTEST_NAP {
            // Asking for no event still ends the nap when the script closes a pipe.
            wait_for(pipes, PollFlags::empty(), self.nap)?;
        }
        let ready = wait_for(pipes, self.event, PATIENCE)?;

        let mut moved = 0.0;
        for (pipe, capacity) in
            (0..N).filter(|&index| ready[index]).filter_map(|index| pipes[index])
        {
            let filled = ioctl_fionread(pipe)? as f64 / capacity as f64;
            moved += if self.event == PollFlags::IN { filled } else { 1.0 - filled };
        }
        if moved < WANTED_SHARES.0 {
            // The first few doublings stay below the shortest nap, so a short script meets none.
            self.nap = (2 * self.nap).clamp(SHORTEST_NAP / 16, LONGEST_NAP);
        } else if moved > WANTED_SHARES.1 {
            self.nap /= 4;
        }
        Ok(ready)
    }
}

fn wait_for<const N: usize>(
    pipes: [Option<Watched<'_>>; N],
    event: PollFlags,
    limit: Duration,
) -> Result<[bool; N]> {
    let mut watched: Vec<_> =
        pipes.iter().flatten().map(|(pipe, _)| PollFd::new(pipe, event)).collect();
    match poll(&mut watched, Some(&limit.try_into()?)) {
        Ok(_) | Err(Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    let mut ready = watched.iter().map(|pipe| !pipe.revents().is_empty());
    Ok(pipes.map(|pipe| pipe.is_some() && ready.next() == Some(true)))
}

/// Asks for a pipe of `wanted` bytes, and returns the size that it has.
pub(super) fn enlarge(pipe: &impl AsFd, wanted: usize) -> usize {
    howdah_os::enlarge_pipe(pipe, wanted).unwrap_or(USUAL_PIPE_BYTES)
}
