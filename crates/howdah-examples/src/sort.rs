//! A total order: the part files, read one after another, are sorted.

use howdah::prelude::*;

/// Sorts lines by the key before the first tab, stably, in one order across the part files
#[derive(Parser, Serialize, Deserialize)]
#[command(after_help = "Example:\n  howdah example sort lines sorted --reducers 2")]
pub(crate) struct Sort {
    /// Text files
    input: Input,
    /// The directory for the sorted lines
    output: Output,
}

impl Job for Sort {
    fn define(&self, flow: &Flow) -> Result<()> {
        flow.uses_input_order();
        flow.lines(&self.input)
            .map(|line, out| {
                // The tab stays with the value, so a line without one gains none.
                let (key, rest) = line.split_at(line.find_byte(b'\t').unwrap_or(line.len()));
                out.emit(key, rest);
                Ok(())
            })
            .sort()
            .write_as(&self.output, Format::text(""))
    }
}
