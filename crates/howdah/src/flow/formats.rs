//! Hadoop's formats of pairs, which Streaming jobs read and write through the same code.

use std::cell::RefCell;

use anyhow::{Context, Result, ensure};
use howdah_config::output;
use howdah_io::input::{Auto, Cutting, FixedLength, InputFormat, KeyValue, Xml};
use howdah_io::output::OutputFormat;
use howdah_io::sequence::View;
use howdah_io::text::Delimiter;
use howdah_io::writable::Kinds;

use super::writable::{Writable, convert};
use super::{Flow, Origin, Pairs, Reading, Target};
use crate::codec::Stored;
use crate::stage::{Chain, read};
use crate::{Data, Format, Input, Output};

/// What the pairs of an input are, for [`Flow::records`].
#[derive(Clone, Debug)]
pub struct Records {
    pub(crate) format: InputFormat,
    pub(crate) cutting: Cutting,
    pub(crate) is_in_manifest: bool,
}

impl Records {
    /// Each line after its offset. Unlike with [`Flow::lines`] a bzip2 file is split, and as in
    /// Hadoop the offsets then count on from the start of each split.
    pub fn lines() -> Self {
        Self::new(InputFormat::Text(Delimiter::LineEnd))
    }

    /// Each line, split at the first `separator`. A line without one is all key.
    pub fn key_value(separator: u8) -> Self {
        Self::new(InputFormat::KeyValue(KeyValue(separator)))
    }

    /// Each `length` bytes, after their offset.
    pub fn fixed_length(length: u32) -> Self {
        Self::new(InputFormat::FixedLength(FixedLength(length)))
    }

    /// Each span from `begin` through `end`, as a key with an empty value.
    pub fn xml(begin: &str, end: &str) -> Self {
        Self::new(InputFormat::Xml(Xml([begin.into(), end.into()])))
    }

    /// The pairs of sequence files.
    pub fn sequence_file() -> Self {
        Self::new(InputFormat::Sequence(View::Own))
    }

    /// Those of each file that is a sequence file, and the [lines](Self::lines) of any other.
    pub fn auto() -> Self {
        Self::new(InputFormat::Auto(Auto(Delimiter::LineEnd)))
    }

    /// Makes a split of each `lines` lines, for a job that works long on each.
    #[must_use]
    pub fn lines_per_split(self, lines: u64) -> Self {
        Self { cutting: Cutting::ByLines(lines), ..self }
    }

    /// Gives one mapper, and one part file, several files until they reach `bytes`.
    #[must_use]
    pub fn combined(self, bytes: u64) -> Self {
        Self { cutting: Cutting::Combined(bytes), ..self }
    }

    /// Takes the input for a list of the real input, with a path or a glob on each line.
    #[must_use]
    pub fn in_manifest(self) -> Self {
        Self { is_in_manifest: true, ..self }
    }

    fn new(format: InputFormat) -> Self {
        Self { format, cutting: Cutting::BySize, is_in_manifest: false }
    }
}

impl Flow<'_> {
    /// The pairs of files in one of Hadoop's formats. A field that is no `K` or `V` fails the job.
    pub fn records<K: Writable, V: Writable>(
        &self,
        input: &Input,
        records: Records,
    ) -> Pairs<'_, K, V> {
        let chain = Chain::of_text(|feed, out| {
            read::pairs(feed, out, |Kinds(keys, values), key, value, out| {
                let key = convert(keys, key).context("its key")?;
                out.emit(
                    Stored::Value(key),
                    Stored::Value(convert(values, value).context("its value")?),
                );
                Ok(())
            })
        });
        Pairs::new(self, Origin::Files(input.clone(), Reading::Records(records)), chain)
    }
}

impl<K: Writable, V: Writable> Pairs<'_, K, V> {
    /// Writes sequence files, which `--compress` compresses in blocks.
    pub fn write_sequence_file(self, output: &Output) -> Result<()> {
        let layout = output::sequence_layout(&self.flow.settings().0, Kinds(K::KIND, V::KIND))?;
        self.write_prepared(output, OutputFormat::Sequence(layout), move |key, value, out| {
            Ok(layout.prepare(key.field(&mut [0; 8]), value.field(&mut [0; 8]), out)?)
        })
    }
}

impl<'a, K: Data, V: Data> Pairs<'a, K, V> {
    /// Writes each value in `format`, into the directory of `output` that its key names.
    ///
    /// The fields of a key, such as `(year, month)`, are nested directories. A key that would lead
    /// outside `output` fails the job.
    pub fn write_by_key(self, output: &Output, format: Format) -> Result<()> {
        ensure!(!format.has_header(), "an output that is written by key cannot have a header");
        let lines = output::lines(&self.flow.settings().0, Kinds::TEXT)?;
        let (stored, as_path) = (OutputFormat::ByKey(lines, false), Format::text("/"));
        self.write_prepared(output, stored.clone(), move |key, value, out| {
            let (mut directory, mut line) = (Vec::new(), Vec::new());
            as_path.write(&Stored::Value(key), &(), &mut directory)?;
            format.write(&(), &Stored::Value(value), &mut line)?;
            let [directory, line] = [&directory, &line].map(|text| &text[..text.len() - 1]);
            Ok(stored.prepare(directory, line, out)?)
        })
    }

    /// Ends the flow with what `prepare` makes of each pair.
    fn write_prepared(
        self,
        output: &Output,
        stored: OutputFormat,
        prepare: impl Fn(K, V, &mut Vec<u8>) -> Result<()> + Send + Sync + 'a,
    ) -> Result<()> {
        thread_local!(static RECORD: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        let records = self.map(move |(key, value), out| {
            RECORD.with_borrow_mut(|record| {
                record.clear();
                prepare(key, value, record).map(|()| out.emit_value(&record[..]))
            })
        });
        records.end(Target::Output(output.clone()), &Format::prepared(stored))
    }
}
