//! The pipe to a script's stdin.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::fd::AsFd;
use std::process::ChildStdin;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, ensure};
use howdah_io::progress;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::ioctl_fionread;

use super::watch::{self, USUAL_PIPE_BYTES, Watch};

/// How a run has ended. It is set once, by whichever side knows first.
#[derive(PartialEq)]
pub(super) enum Ending {
    Succeeded,
    InputFailed,
    /// The script has failed, or whatever takes its output has.
    OutputFailed,
}

/// Takes a script's input, whether or not the script wants all of it.
///
/// Once the script stops reading, as `head` does, the rest is dropped. The caller goes on to its
/// end, so the counters and the checks of the input do not depend on the size of a pipe.
pub(crate) struct ScriptInput<'a> {
    pipe: Option<ChildStdin>,
    capacity: usize,
    watch: Watch,
    ending: &'a OnceLock<Ending>,
    /// Called whenever the pipe is full or broken, since the script may then be waiting for us.
    on_stall: &'a mut (dyn FnMut() + Send),
}

/// A closed pipe to a script, and how much that last held.
///
/// Our pipes are larger than Hadoop's, so a slow script could time out while it empties one.
pub(super) struct Backlog(File, AtomicU64);

impl Backlog {
    /// Counts it as progress if the script has read some.
    pub(super) fn look(&self) {
        if ioctl_fionread(&self.0).is_ok_and(|now| now < self.1.swap(now, Ordering::Relaxed)) {
            progress::note();
        }
    }
}

impl<'a> ScriptInput<'a> {
    pub(super) fn new(
        pipe: ChildStdin,
        capacity: usize,
        ending: &'a OnceLock<Ending>,
        on_stall: &'a mut (dyn FnMut() + Send),
    ) -> Result<Self> {
        // A blocking write could not be called off while a stray child of the script held the pipe.
        rustix::io::ioctl_fionbio(&pipe, true)?;
        let capacity = watch::enlarge(&pipe, capacity);
        Ok(Self { pipe: Some(pipe), capacity, watch: Watch::for_writing(), ending, on_stall })
    }

    /// Ends the input, and returns what shows the script reading the rest, if that is much.
    pub(super) fn close(self) -> Option<Backlog> {
        let pipe = self.pipe?;
        let unread = ioctl_fionread(&pipe).ok().filter(|&own| own > USUAL_PIPE_BYTES as u64)?;
        Some(Backlog(howdah_os::reading_end(&pipe)?, unread.into()))
    }

    /// Waits until the script has read all that it has been given, or never will.
    pub(crate) fn settle(&mut self) {
        (self.on_stall)();
        while let Some(pipe) = self.pipe.as_ref().filter(|_| self.ending.get().is_none())
            && ioctl_fionread(pipe).is_ok_and(|unread| unread > 0)
        {
            // Asking for no event still tells of a pipe that has lost its reader.
            let nap = Timespec { tv_sec: 0, tv_nsec: 20_000 };
            if poll(&mut [PollFd::new(pipe, PollFlags::empty())], Some(&nap)) == Ok(1) {
                self.pipe = None;
            }
        }
    }

    /// Whether the script may still read more.
    pub(crate) fn is_open(&self) -> bool {
        self.pipe.is_some() && self.ending.get().is_none()
    }

    /// Writes all of `bytes`. It fails once the script has, so that the caller stops.
    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_stored(bytes, None)
    }

    /// The same for `bytes` that may also stand at a `place` in a file.
    pub(crate) fn write_stored(
        &mut self,
        mut bytes: &[u8],
        mut place: Option<(&File, u64)>,
    ) -> Result<()> {
        while !bytes.is_empty()
            && self.ending.get().is_none()
            && let Some(pipe) = &mut self.pipe
        {
            let lent =
                place.and_then(|(file, at)| howdah_os::lend_to_pipe(file, at, bytes.len(), &*pipe));
            match lent.map_or_else(|| pipe.write(bytes), Ok) {
                Ok(count) => {
                    place.iter_mut().for_each(|(_, at)| *at += count as u64);
                    progress::note();
                    bytes = &bytes[count..];
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    (self.on_stall)();
                    self.watch.wait([Some((pipe.as_fd(), self.capacity))])?;
                }
                Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                    (self.on_stall)();
                    self.pipe = None;
                }
                Err(error) => return Err(error).context("cannot write to the script"),
            }
        }
        ensure!(self.ending.get() != Some(&Ending::OutputFailed), "the script has failed");
        Ok(())
    }
}
