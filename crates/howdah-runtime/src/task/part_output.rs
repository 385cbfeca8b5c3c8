//! A unit's part file.

use anyhow::Result;
use howdah_io::{Location, OutputFile};

use super::Unit;
use crate::{Builtin, Folder};

const WRITE_BYTES: usize = 256 << 10;

/// Buffers the bytes of a part file. Counting its records is left to whoever formats them.
pub struct PartOutput<'a> {
    unit: &'a Unit<'a>,
    path: Location,
    is_scratch: bool,
    /// Absent until the first write, if the output is lazy.
    file: Option<OutputFile>,
    pending: Vec<u8>,
}

impl<'a> PartOutput<'a> {
    /// Begins the part file `number` in `folder`. A lazy one is created only if it gets any bytes.
    pub fn new(unit: &'a Unit<'a>, folder: &Folder, number: u32, is_lazy: bool) -> Result<Self> {
        let directory = unit.output_directories[folder.destination]
            .child(folder.name.as_deref().unwrap_or_default());
        fs_err::create_dir_all(&*directory)?;
        let path = directory.child(format!("part-{number:05}"));
        let is_scratch = unit.destinations[folder.destination].is_scratch;
        let mut output = Self { unit, path, is_scratch, file: None, pending: Vec::new() };
        if !is_lazy {
            output.write(0)?;
        }
        Ok(output)
    }

    /// Appends whatever `format` adds to the vector that it is given.
    #[inline]
    pub fn append(&mut self, format: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        format(&mut self.pending);
        if self.pending.len() >= WRITE_BYTES {
            // Whole, aligned steps let the kernel use large pages and never touch one twice.
            self.write(self.pending.len() - self.pending.len() % WRITE_BYTES)?;
        }
        Ok(())
    }

    /// Appends `bytes`.
    pub fn write_all(&mut self, bytes: &[u8]) -> Result<()> {
        let (filling, rest) = bytes.split_at(bytes.len().min(WRITE_BYTES - self.pending.len()));
        self.append(|pending| pending.extend_from_slice(filling))?;
        // If any are left, nothing is pending, and whole steps need no copy.
        let (steps, rest) = rest.split_at(rest.len() - rest.len() % WRITE_BYTES);
        if let Some(file) = &mut self.file {
            file.append(steps)?;
        }
        self.pending.extend_from_slice(rest);
        Ok(())
    }

    /// Writes what is left.
    pub fn finish(mut self) -> Result<()> {
        if !self.pending.is_empty() {
            self.write(self.pending.len())?;
        }
        let written = self.file.map_or(0, OutputFile::finish);
        self.unit.count(Builtin::OutputBytes, if self.is_scratch { 0 } else { written });
        self.unit.count(Builtin::LocalBytesWritten, written);
        Ok(())
    }

    fn write(&mut self, count: usize) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(OutputFile::create(&self.path, !self.is_scratch)?),
        };
        file.append(&self.pending[..count])?;
        self.pending.drain(..count);
        Ok(())
    }
}
