//! A unit's part file.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use howdah_io::output::{Outlet, OutputFormat, PartTarget, PartWriter};
use howdah_io::progress;

use super::Unit;
use crate::{Builtin, Folder, Parts};

/// A task with less cannot spare the buffers.
const LEAST_MEMORY_TO_BYPASS_CACHE: usize = 64 << 20;

/// Takes the records of a part file. Counting them is left to whoever formats them.
pub struct PartOutput<'a> {
    unit: &'a Unit<'a>,
    format: OutputFormat,
    target: PartTarget,
    /// What counts its bytes.
    written: Builtin,
    /// Absent until the first record, if the output is lazy.
    writer: Option<PartWriter>,
}

impl<'a> PartOutput<'a> {
    /// Begins the unit's own part file. A lazy one is created only if it gets a record.
    pub(super) fn main(unit: &'a Unit<'a>, parts: &Parts, memory: usize) -> Result<Self> {
        let number = parts.first_number + unit.number;
        let mut output = Self::new(unit, &parts.folder, number, &parts.format)?;
        output.target.may_bypass_cache = memory >= LEAST_MEMORY_TO_BYPASS_CACHE;
        if parts.is_lazy { Ok(output) } else { output.opened() }
    }

    /// Begins its part file in another `folder`, of which it may have any number open.
    pub fn side(unit: &'a Unit<'a>, folder: &Folder, format: &OutputFormat) -> Result<Self> {
        Self::new(unit, folder, unit.number_in_job, format)?.opened()
    }

    fn new(
        unit: &'a Unit<'a>,
        folder: &Folder,
        number: u32,
        format: &OutputFormat,
    ) -> Result<Self> {
        let destination = &unit.destinations[folder.destination];
        let inside = PathBuf::from(folder.name.as_deref().unwrap_or_default());
        let directory = unit.output_directories[folder.destination].join(&inside);
        let outlet = unit.deliveries[folder.destination].clone().map(|delivery| {
            Arc::new(move |name: &str| delivery.create(&inside.join(name))) as Outlet
        });
        let target = PartTarget {
            directory,
            outlet,
            name: format!("{}{number:05}", destination.part_prefix),
            is_durable: !destination.is_scratch,
            may_bypass_cache: false,
            threads: unit.codec_threads,
        };
        fs_err::create_dir_all(&target.directory)?;
        Ok(Self {
            unit,
            format: format.clone(),
            target,
            written: Builtin::bytes_written(&destination.directory),
            writer: None,
        })
    }

    fn opened(self) -> Result<Self> {
        let writer = progress::during(|| PartWriter::create(&self.format, &self.target))?;
        Ok(Self { writer: Some(writer), ..self })
    }

    /// What the part holds.
    pub fn format(&self) -> &OutputFormat {
        &self.format
    }

    /// Appends whole records that its format has [prepared](OutputFormat::prepare).
    pub fn write_all(&mut self, records: &[u8]) -> Result<()> {
        progress::during(|| match &mut self.writer {
            _ if records.is_empty() => Ok(()),
            Some(writer) => writer.write(records),
            None => {
                self.writer.insert(PartWriter::create(&self.format, &self.target)?).write(records)
            }
        })
    }

    /// Writes what is left.
    pub fn finish(self) -> Result<()> {
        let written = progress::during(|| self.writer.map_or(Ok(0), PartWriter::finish))?;
        self.unit.count(Builtin::OutputBytes, if self.target.is_durable { written } else { 0 });
        self.unit.count(self.written, written);
        Ok(())
    }
}
