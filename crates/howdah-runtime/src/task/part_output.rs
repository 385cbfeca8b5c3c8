//! A unit's part file.

use anyhow::Result;
use howdah_io::OutputFile;

use super::Unit;
use crate::Builtin;

const WRITE_BYTES: usize = 256 << 10;

/// Buffers the bytes of a part file. Counting its records is left to whoever formats them.
pub struct PartOutput<'a> {
    unit: &'a Unit<'a>,
    /// Absent until the first write, if the output is lazy.
    file: Option<OutputFile>,
    pending: Vec<u8>,
}

impl<'a> PartOutput<'a> {
    pub(super) fn new(unit: &'a Unit<'a>, is_lazy: bool) -> Result<Self> {
        fs_err::create_dir(&*unit.output_directory)?;
        let mut output = Self { unit, file: None, pending: Vec::new() };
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

    pub(super) fn finish(mut self) -> Result<()> {
        if !self.pending.is_empty() {
            self.write(self.pending.len())?;
        }
        let written = self.file.as_ref().map_or(0, OutputFile::written);
        self.unit.count(Builtin::OutputBytes, written);
        self.unit.count(Builtin::LocalBytesWritten, written);
        Ok(())
    }

    fn write(&mut self, count: usize) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                let path =
                    self.unit.output_directory.child(format!("part-{:05}", self.unit.number));
                self.file.insert(OutputFile::create(&path)?)
            }
        };
        file.append(&self.pending[..count])?;
        self.pending.drain(..count);
        Ok(())
    }
}
