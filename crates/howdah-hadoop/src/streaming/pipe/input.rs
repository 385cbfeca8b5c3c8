//! The pipe to a script's stdin.

use std::io::{ErrorKind, Write};
use std::os::fd::AsFd;
use std::process::ChildStdin;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

use super::watch::{self, Watch};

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

    /// Writes all of `bytes`. It fails once the script has, so that the caller stops.
    pub(crate) fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty()
            && self.ending.get().is_none()
            && let Some(pipe) = &mut self.pipe
        {
            match pipe.write(bytes) {
                Ok(count) => bytes = &bytes[count..],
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
