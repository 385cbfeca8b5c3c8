//! The text protocol: what a script is fed, and what becomes of the lines that it prints.

use std::ops::Range;
use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use howdah_io::text::{PairSplitter, TextReader, end_line};
use howdah_runtime::{Builtin, Code, Output, PartOutput, Program, ShuffleOutput, Unit};
use howdah_shuffle::{Cuts, SortedInput, Stretches};
use serde::{Deserialize, Serialize};

use super::pipe::{Script, ScriptInput, ScriptSettings};
use crate::keys::{Encoded, KeyOrder, Partitioner};

/// A Streaming job's commands, with every property that governs them already read.
#[derive(Serialize, Deserialize)]
pub struct Streaming {
    pub(super) mapper: Script,
    pub(super) combiner: Option<Script>,
    /// Without one, the sorted map output is the job's output.
    pub(super) reducer: Option<Script>,
    pub(super) scripts: ScriptSettings,
    /// If set, the mapper reads each record behind its offset and this.
    pub(super) offset_separator: Option<Vec<u8>>,
    pub(super) map_output: PairSplitter,
    pub(super) partitioner: Partitioner,
    pub(super) order: Option<KeyOrder>,
    /// The combiner speaks the reducer's dialect.
    pub(super) reduce_input_separator: Vec<u8>,
    pub(super) reduce_output: PairSplitter,
    /// Whether a combiner's line is sorted by the mapper's key fields, which needs an `order`.
    ///
    /// A secondary sort has more fields in the mapper's key than in the reducer's. Hadoop cuts the
    /// combiner's key to the reducer's, and relies on the lines being in order already.
    pub(super) combines_in_map_order: bool,
    pub(super) output_separator: Vec<u8>,
}

impl Code for Streaming {
    const KIND: &str = "streaming";
}

impl Program for Streaming {
    fn map(
        &self,
        unit: &Unit<'_>,
        input: &mut TextReader,
        mut output: Output<'_, '_>,
    ) -> Result<()> {
        let (mut records, mut bytes) = (0, 0);
        let mut encoded = Encoded::default();
        let feed = |script: &mut ScriptInput<'_>| self.feed_records(unit, input, script);
        let take = |lines: &[u8]| match &mut output {
            Output::Part(part) => self.write_part(&self.map_output, lines, part, &mut records),
            Output::Shuffle(shuffle) => {
                let partitions = shuffle.partitions();
                self.map_output.for_each(lines, |key, value| {
                    records += 1;
                    bytes += serialized_size(key) + serialized_size(value);
                    let partition = self.partitioner.partition(key, partitions);
                    self.shuffle(shuffle, partition, key, (key, value), &mut encoded)
                })
            }
        };
        self.mapper.run(&self.scripts, unit, feed, take)?.report_to(unit)?;
        unit.count(Builtin::MapOutputRecords, records);
        if matches!(output, Output::Shuffle(_)) {
            unit.count(Builtin::MapOutputBytes, bytes);
        }
        Ok(())
    }

    fn combine(
        &self,
        unit: &Unit<'_>,
        partition: u32,
        input: &SortedInput,
        output: &mut ShuffleOutput<'_>,
    ) -> Result<()> {
        let combiner = self.combiner.as_ref().context("the job has no combiner")?;
        let mut records = 0;
        let (mut encoded, mut line) = (Encoded::default(), Vec::new());
        let feed = |script: &mut ScriptInput<'_>| {
            self.format(input, &self.reduce_input_separator, |lines| script.write(lines)).map(drop)
        };
        let take = |lines: &[u8]| {
            self.reduce_output.for_each(lines, |key, value| {
                records += 1;
                let ordered_as = if self.combines_in_map_order {
                    line.clear();
                    line.extend_from_slice(key);
                    line.extend_from_slice(self.map_output.separator());
                    line.extend_from_slice(value);
                    self.map_output.key_of(&line)
                } else {
                    key
                };
                self.shuffle(output, partition, ordered_as, (key, value), &mut encoded)
            })
        };
        combiner.run(&self.scripts, unit, feed, take)?.report_to(unit)?;
        unit.count(Builtin::CombineOutputRecords, records);
        Ok(())
    }

    fn reduce(&self, unit: &Unit<'_>, input: &SortedInput, output: Output<'_, '_>) -> Result<()> {
        let Output::Part(part) = output else {
            bail!("a Streaming reducer must write a part file")
        };
        let (mut groups, mut records) = (0, 0);
        if let Some(reducer) = &self.reducer {
            // Hadoop starts a reducer that has no input and minds its exit status, but not its
            // words.
            let is_heard = input.records() > 0;
            let feed = |script: &mut ScriptInput<'_>| {
                groups =
                    self.format(input, &self.reduce_input_separator, |lines| script.write(lines))?;
                Ok(())
            };
            let take = |lines: &[u8]| match is_heard {
                true => self.write_part(&self.reduce_output, lines, part, &mut records),
                false => Ok(()),
            };
            let messages = reducer.run(&self.scripts, unit, feed, take)?;
            if is_heard {
                messages.report_to(unit)?;
            }
        } else {
            let write = |lines: &[u8]| part.write_all(lines);
            groups = self.format(input, &self.output_separator, write)?;
            records = input.records();
        }
        unit.count(Builtin::ReduceInputGroups, groups);
        unit.count(Builtin::ReduceOutputRecords, records);
        Ok(())
    }
}

impl Streaming {
    /// Gives the mapper each record as a line that ends in LF.
    fn feed_records(
        &self,
        unit: &Unit<'_>,
        input: &mut TextReader,
        script: &mut ScriptInput<'_>,
    ) -> Result<()> {
        let (mut lines, mut places, mut records) = (Vec::new(), Vec::new(), 0);
        while let Some(block) = input.next_block()? {
            if let Some(ready) = block.as_lf_lines().filter(|_| self.offset_separator.is_none()) {
                records += memchr::memchr_iter(b'\n', ready).count() as u64;
                script.write(ready)?;
                continue;
            }
            lines.clear();
            for record in block.records(&mut places) {
                records += 1;
                let (offset, record) = (record.offset, record.bytes());
                if let Some(separator) = &self.offset_separator {
                    lines.extend_from_slice(itoa::Buffer::new().format(offset).as_bytes());
                    end_line(&mut lines, separator, record);
                } else {
                    lines.extend_from_slice(record);
                    lines.push(b'\n');
                }
            }
            script.write(&lines)?;
        }
        unit.count(Builtin::MapInputRecords, records);
        Ok(())
    }

    /// Splits a script's lines and joins them again, which is how a line without a tab gains one.
    fn write_part(
        &self,
        splitter: &PairSplitter,
        lines: &[u8],
        part: &mut PartOutput<'_>,
        records: &mut u64,
    ) -> Result<()> {
        part.append(|out| *records += splitter.rejoin(lines, &self.output_separator, out))
    }

    /// Passes `input` to `write` as lines of key, separator and value. Returns the number of
    /// groups.
    fn format(
        &self,
        input: &SortedInput,
        separator: &[u8],
        mut write: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<u64> {
        let has_sort_keys = self.order.is_some();
        let mut groups = 0;
        let mut last_key: Option<Vec<u8>> = None;
        let consume = Mutex::new(|lines: &SortedLines| {
            let continues_group =
                last_key.as_deref() == Some(&lines.bytes[lines.first_key.clone()]);
            groups += lines.groups - u64::from(continues_group);
            lines.bytes[lines.last_key.clone()].clone_into(last_key.get_or_insert_default());
            write(&lines.bytes)
        });
        input.share_out(Cuts::Anywhere, &consume, |stretches, turn| {
            let mut lines = SortedLines::default();
            while stretches.next_stretch()? {
                lines.fill(stretches, separator, has_sort_keys)?;
                turn.take()?(&lines)?;
            }
            Ok(())
        })?;
        Ok(groups)
    }

    /// Puts a pair into the shuffle, at the place of `ordered_as`. `encoded` is a buffer to reuse.
    #[inline(always)]
    fn shuffle(
        &self,
        output: &mut ShuffleOutput<'_>,
        partition: u32,
        ordered_as: &[u8],
        (key, value): (&[u8], &[u8]),
        encoded: &mut Encoded,
    ) -> Result<()> {
        let Some(order) = &self.order else { return output.push(partition, key, value) };
        order.encode(ordered_as, key, value, encoded);
        output.push(partition, &encoded.sort_key, &encoded.payload)
    }
}

/// One stretch of a merge, as text.
#[derive(Default)]
struct SortedLines {
    bytes: Vec<u8>,
    /// The number of runs of adjacent, identical keys.
    groups: u64,
    first_key: Range<usize>,
    last_key: Range<usize>,
}

impl SortedLines {
    fn fill(
        &mut self,
        stretch: &mut Stretches<'_, '_>,
        separator: &[u8],
        has_sort_keys: bool,
    ) -> Result<()> {
        self.bytes.clear();
        self.groups = 0;
        while stretch.advance()? {
            let record = stretch.record();
            let may_repeat = record.repeats_key == Some(true);
            let start = self.bytes.len();
            let (value, repeats_key) = if has_sort_keys {
                let value = KeyOrder::decode(record.key, record.value, &mut self.bytes)?;
                // Keys that merely tie are different groups.
                (value, may_repeat && self.bytes[start..] == self.bytes[self.last_key.clone()])
            } else {
                self.bytes.extend_from_slice(record.key);
                (record.value, may_repeat)
            };
            self.last_key = start..self.bytes.len();
            if self.groups == 0 {
                self.first_key = self.last_key.clone();
            }
            self.groups += u64::from(!repeats_key);
            end_line(&mut self.bytes, separator, value);
        }
        Ok(())
    }
}

/// The size of `field` as Hadoop's `Text`, which is what `Map output bytes` adds up.
#[inline]
fn serialized_size(field: &[u8]) -> u64 {
    let length = field.len() as u64;
    let extra_length_bytes = if length < 0x80 { 0 } else { length.ilog2() / 8 + 1 };
    1 + u64::from(extra_length_bytes) + length
}
