//! The pipe to a script's stdin.

use std::io::{ErrorKind, Write};
use std::process::ChildStdin;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use rustix::event::PollFlags;

use super::script::wait_for;

/// How a script has ended, which is set once for the thread that feeds it.
#[derive(PartialEq)]
pub(super) enum Ending {
    Succeeded,
    Failed,
}

/// Takes a script's input, whether or not the script wants all of it.
///
/// Once the script stops reading, as `head` does, the rest is dropped. The caller goes on to its
/// end, so the counters and the checks of the input do not depend on the size of a pipe.
pub(crate) struct ScriptInput<'a> {
    pipe: Option<ChildStdin>,
    ending: &'a OnceLock<Ending>,
}

impl<'a> ScriptInput<'a> {
    pub(super) fn new(pipe: ChildStdin, ending: &'a OnceLock<Ending>) -> Result<Self> {
        // A blocking write could not be called off while a stray child of the script held the pipe.
        rustix::io::ioctl_fionbio(&pipe, true)?;
        Ok(Self { pipe: Some(pipe), ending })
    }

    /// Writes all of `bytes`. It fails once the script has, so that the caller stops.
    pub(crate) fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty()
            && self.ending.get().is_none()
            && let Some(pipe) = &mut self.pipe
        {
            match pipe.write(bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(error) if error.kind() == ErrorKind::BrokenPipe => self.pipe = None,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    wait_for([Some(std::os::fd::AsFd::as_fd(pipe))], PollFlags::OUT)?;
                }
                Err(error) => return Err(error).context("cannot write to the script"),
            }
        }
        ensure!(self.ending.get() != Some(&Ending::Failed), "the script has failed");
        Ok(())
    }
}
