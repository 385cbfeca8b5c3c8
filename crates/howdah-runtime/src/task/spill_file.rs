//! A run file that a second thread may be sorting into, while the first fills the next buffer.

use std::thread::{self, JoinHandle};

use anyhow::{Context, Result};
use howdah_io::progress;
use howdah_shuffle::{RunFile, RunWriter, SortBuffer};

/// Its runs are in the order of the calls, whichever thread writes them.
pub(super) struct SpillFile {
    /// Absent while `thread` has it, and after that has failed.
    writer: Option<RunWriter>,
    thread: Option<JoinHandle<Result<(RunWriter, SortBuffer)>>>,
    /// The buffer that the thread has last emptied.
    spare: Option<SortBuffer>,
    size: u64,
}

impl SpillFile {
    pub(super) fn new(writer: RunWriter) -> Self {
        Self { writer: Some(writer), thread: None, spare: None, size: 0 }
    }

    /// The size of the runs that have been waited for.
    pub(super) fn size(&self) -> u64 {
        self.size
    }

    /// Sorts `buffer` into the file, and leaves it empty.
    pub(super) fn spill(&mut self, buffer: &mut SortBuffer) -> Result<()> {
        let mut writer = self.take_writer()?;
        self.spare = None;
        progress::during(|| buffer.spill(&mut writer))?;
        self.size = self.writer.insert(writer).size();
        Ok(())
    }

    /// Has a thread do that, and puts an empty buffer of the same size in its place.
    pub(super) fn spill_aside(&mut self, buffer: &mut SortBuffer) -> Result<()> {
        let mut writer = self.take_writer()?;
        let spare = self.spare.take().filter(|spare| spare.capacity() == buffer.capacity());
        let empty = spare.map_or_else(|| SortBuffer::new(buffer.capacity()), Ok)?;
        let mut full = std::mem::replace(buffer, empty);
        let spill = move || full.spill(&mut writer).map(|()| (writer, full));
        self.thread = Some(thread::Builder::new().spawn(spill).context("cannot start a thread")?);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<RunFile> {
        self.take_writer()?.finish()
    }

    fn take_writer(&mut self) -> Result<RunWriter> {
        let Some(thread) = self.thread.take() else {
            return self.writer.take().context("an earlier spill has failed");
        };
        let joined = progress::during(|| thread.join());
        let (writer, buffer) = joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        (self.size, self.spare) = (writer.size(), Some(buffer));
        Ok(writer)
    }
}
