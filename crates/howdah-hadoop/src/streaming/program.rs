//! What a Streaming job does in each unit.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use howdah_check::{CHANGES_KEYS, LAST_KEY_IS};
use howdah_io::input::{Reader, UnitInput};
use howdah_io::text::{PairSplitter, excerpt};
use howdah_io::writable::{Kind, Kinds};
use howdah_runtime::{Builtin, Output, PartOutput, Program, ShuffleOutput, Sieve, Twist, Unit};
use howdah_shuffle::SortedInput;
use serde::{Deserialize, Serialize};

use super::collector::{BATCH_BYTES, Collector, ToPart, ToPartition, ToShuffle};
use super::pipe::{Messages, Script, ScriptInput, ScriptSettings};
use super::sifted::{Sifted, first_field};
use super::sorted::{self, Counts};
use super::wire::{Feeding, Hearing, Listener};
use crate::keys::{Route, Router};
use crate::stock::{
    Aggregate, Folding, Identity, Prefold, Reduce, StockMapper, StockReducer, Sum, Table,
};

/// A Streaming job's steps, with every property that governs them already read.
#[derive(Serialize, Deserialize)]
pub struct Streaming {
    pub(super) mapper: Step<StockMapper>,
    /// A command here speaks the reducer's dialect.
    pub(super) combiner: Option<Step<Folding>>,
    pub(super) reducer: Step<StockReducer>,
    pub(super) router: Router,
    /// If set, a combiner's line is sorted by the key fields that this, the mapper's, finds.
    ///
    /// A secondary sort has more fields in the mapper's key than in the reducer's. Hadoop cuts the
    /// combiner's key to the reducer's, and relies on the lines being in order already.
    pub(super) combining_order: Option<PairSplitter>,
    pub(super) scripts: ScriptSettings,
    #[serde(skip)]
    pub(super) table: Mutex<Option<Table>>,
}

/// A mapper, a combiner or a reducer.
#[derive(Serialize, Deserialize)]
pub(super) enum Step<S> {
    Command(Piped),
    Stock(S),
}

impl<S> Step<S> {
    pub(super) fn command(&self) -> Option<&Piped> {
        if let Self::Command(command) = self { Some(command) } else { None }
    }
}

/// A command, and the protocols of its two pipes.
#[derive(Serialize, Deserialize)]
pub(super) struct Piped {
    pub(super) script: Script,
    pub(super) feeding: Feeding,
    pub(super) hearing: Hearing,
}

impl Program for Streaming {
    fn map(&self, unit: &Unit<'_>, input: UnitInput<'_>, output: Output<'_, '_>) -> Result<()> {
        let route = match output {
            Output::Shuffle(shuffle) => Route::new(&self.router, shuffle),
            Output::Part(part) => {
                let mut collector = ToPart::new(part);
                self.run_mapper(unit, input, &mut collector)?;
                unit.count(Builtin::MapOutputRecords, collector.finish()?);
                return Ok(());
            }
        };
        let Some(Step::Stock(folding)) = self.combiner else {
            return self.map_to_shuffle(unit, input, route).map(drop);
        };
        let mut table = self.table.lock().unwrap_or_else(PoisonError::into_inner);
        self.map_to_shuffle(
            unit,
            input,
            Prefold::new(folding, self.router.kinds, &mut table, route),
        )?
        .finish()
    }

    fn combine(
        &self,
        unit: &Unit<'_>,
        partition: u32,
        input: &SortedInput,
        output: &mut ShuffleOutput<'_>,
    ) -> Result<()> {
        let Some(Step::Command(combiner)) = &self.combiner else {
            bail!("the job has no combiner")
        };
        let (route, map_order) = (Route::new(&self.router, output), self.combining_order.as_ref());
        // Under a comparator, a combiner may well change the later fields of a key.
        let keys = (unit.twist.is_some() && self.router.order.is_none()).then(HashSet::new);
        let mut collector =
            ToPartition { route, partition, map_order, line: Vec::new(), keys, records: 0 };
        let feed =
            |script: &mut ScriptInput<'_>| self.feed_sorted(combiner, input, script).map(drop);
        combiner.run(&self.scripts, unit, feed, Some(&mut collector))?.report_to(unit)?;
        unit.count(Builtin::CombineOutputRecords, collector.records);
        let Some(mut new_keys) = collector.keys else { return Ok(()) };
        self.for_each_pair(input, |key, _| {
            new_keys.remove(key);
            Ok(())
        })?;
        if let Some(key) = new_keys.iter().min() {
            let key = excerpt(self.router.kinds.0.text(key, &mut Vec::new()));
            unit.warn(format!(
                "{} {CHANGES_KEYS}: it prints `{key}`, which it has not read",
                combiner.script
            ));
        }
        Ok(())
    }

    fn reduce(&self, unit: &Unit<'_>, input: &SortedInput, output: Output<'_, '_>) -> Result<()> {
        let Output::Part(part) = output else {
            bail!("a Streaming reducer must write a part file")
        };
        let shuffled = self.router.kinds;
        let counts = match &self.reducer {
            Step::Command(reducer) => self.run_reducer(reducer, unit, input, part),
            Step::Stock(StockReducer::Identity) => self.run_stock(input, part, || Identity),
            Step::Stock(StockReducer::Aggregate(most)) => {
                self.run_stock(input, part, || Aggregate::new(*most))
            }
            Step::Stock(StockReducer::Fields(fields)) => {
                self.run_stock(input, part, || fields.selector(shuffled))
            }
            Step::Stock(StockReducer::Sum(sums)) => self.run_stock(input, part, || Sum {
                shuffled,
                is_int: *sums == Kind::Int,
                sum: None,
            }),
        }?;
        unit.count(Builtin::ReduceInputGroups, counts.groups);
        unit.count(Builtin::ReduceOutputRecords, counts.emitted);
        unit.note_heaviest(counts.heaviest);
        Ok(())
    }
}

impl Streaming {
    fn map_to_shuffle<C: Collector>(
        &self,
        unit: &Unit<'_>,
        input: UnitInput<'_>,
        next: C,
    ) -> Result<C> {
        let mut collector = ToShuffle { next, kinds: self.router.kinds, records: 0, bytes: 0 };
        self.run_mapper(unit, input, &mut collector)?;
        unit.count(Builtin::MapOutputRecords, collector.records);
        unit.count(Builtin::MapOutputBytes, collector.bytes);
        Ok(collector.next)
    }

    fn run_mapper(
        &self,
        unit: &Unit<'_>,
        input: UnitInput<'_>,
        collector: &mut impl Collector,
    ) -> Result<()> {
        let read_all = |map: &mut dyn FnMut(Reader<'_>) -> Result<u64>| {
            let mut readers = input.readers();
            readers.try_for_each(|reader| {
                map(reader?).map(|records| unit.count(Builtin::MapInputRecords, records))
            })
        };
        match &self.mapper {
            Step::Stock(mapper) => read_all(&mut |reader| {
                mapper.map(
                    reader,
                    #[inline(always)]
                    |key: &[u8], value: &[u8]| collector.push(key, value),
                )
            }),
            Step::Command(mapper) => {
                let feed = |script: &mut ScriptInput<'_>| {
                    read_all(&mut |reader| mapper.feed_split(reader, script))
                };
                mapper.run(&self.scripts, unit, feed, Some(collector))?.report_to(unit)
            }
        }
    }

    fn run_reducer(
        &self,
        reducer: &Piped,
        unit: &Unit<'_>,
        input: &SortedInput,
        part: &mut PartOutput<'_>,
    ) -> Result<Counts> {
        let (mut counts, mut collector) = (Counts::default(), ToPart::new(part));
        // Hadoop starts a reducer that has no input and minds its exit status, but not its words.
        let is_heard = input.records() > 0;
        let feed = |script: &mut ScriptInput<'_>| {
            counts = self.feed_sorted(reducer, input, script)?;
            match unit.twist {
                Some(Twist::ExtraKey) => self.feed_extra_key(reducer, unit, input, script),
                _ => Ok(()),
            }
        };
        let messages =
            reducer.run(&self.scripts, unit, feed, is_heard.then_some(&mut collector))?;
        if is_heard {
            messages.report_to(unit)?;
        }
        Ok(Counts { emitted: collector.finish()?, ..counts })
    }

    fn run_stock<R: Reduce>(
        &self,
        input: &SortedInput,
        part: &mut PartOutput<'_>,
        make: impl Fn() -> R + Sync,
    ) -> Result<Counts> {
        let format = part.format().clone();
        let prepare =
            |key: &[u8], value: &[u8], out: &mut Vec<u8>| Ok(format.prepare(key, value, out)?);
        sorted::reduce(input, &self.router, make, prepare, |records| part.write_all(records))
    }

    /// Feeds the last record again under a new key, which is still a number if it was one.
    fn feed_extra_key(
        &self,
        reducer: &Piped,
        unit: &Unit<'_>,
        input: &SortedInput,
        script: &mut ScriptInput<'_>,
    ) -> Result<()> {
        let (mut last, mut bytes) = (None, Vec::new());
        self.for_each_pair(input, |key, value| {
            last = Some((key.to_vec(), value.to_vec()));
            Ok(())
        })?;
        let Some((key, value)) = last.filter(|_| self.router.kinds.0 == Kind::Text) else {
            return Ok(());
        };
        let (field, rest) = key.split_at(first_field(&key).len());
        unit.warn(format!("{LAST_KEY_IS}{}", String::from_utf8_lossy(field)));
        reducer.feeding.write(self.router.kinds, &[field, b"9", rest].concat(), &value, &mut bytes);
        script.write(&bytes)
    }

    /// Calls `take` with each pair of `input`, which is in order if the unit has one thread.
    fn for_each_pair(
        &self,
        input: &SortedInput,
        take: impl FnMut(&[u8], &[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        let take = Mutex::new(take);
        let format = |key: &[u8], value: &[u8], _: &mut Vec<u8>| {
            take.lock().unwrap_or_else(PoisonError::into_inner)(key, value)
        };
        sorted::reduce(input, &self.router, || Identity, format, |_| Ok(())).map(drop)
    }

    fn feed_sorted(
        &self,
        command: &Piped,
        input: &SortedInput,
        script: &mut ScriptInput<'_>,
    ) -> Result<Counts> {
        if let Some(sieve) = Sieve::of_reducers() {
            let mut sifted = Sifted::new(sieve, &command.feeding, script);
            let reading = self.for_each_pair(input, |key, value| {
                sifted.offer_sorted(self.router.kinds, key, value)
            });
            return sifted.finish(reading).map(|()| Counts::default());
        }
        let format = |key: &[u8], value: &[u8], out: &mut Vec<u8>| {
            command.feeding.write(self.router.kinds, key, value, out);
            Ok(())
        };
        sorted::reduce(input, &self.router, || Identity, format, |bytes| script.write(bytes))
    }
}

impl Piped {
    /// Runs the command to its end. Without a `collector`, what it prints is dropped.
    fn run(
        &self,
        settings: &ScriptSettings,
        unit: &Unit<'_>,
        feed: impl FnOnce(&mut ScriptInput<'_>) -> Result<()>,
        mut collector: Option<&mut impl Collector>,
    ) -> Result<Messages> {
        let describe = || format!("the output of {}", self.script);
        let mut listener = Listener::new(&self.hearing);
        let take = |bytes: &[u8]| {
            match (&mut collector, &self.hearing) {
                (None, _) => Ok(()),
                (Some(collector), Hearing::Text(splitter)) => collector.push_lines(splitter, bytes),
                (Some(collector), _) => {
                    listener.take(bytes, |key: &[u8], value: &[u8]| collector.push(key, value))
                }
            }
            .with_context(describe)
        };
        let prints_lines = !matches!(self.hearing, Hearing::Binary(_));
        let messages = self.script.run(settings, unit, prints_lines, feed, take)?;
        if let Some(collector) = collector {
            listener
                .finish(|key: &[u8], value: &[u8]| collector.push(key, value))
                .with_context(describe)?;
        }
        Ok(messages)
    }

    /// Returns the number of records.
    fn feed_split(&self, mut reader: Reader<'_>, script: &mut ScriptInput<'_>) -> Result<u64> {
        let (mut bytes, kinds) = (Vec::new(), reader.kinds());
        if let Some(sieve) = Sieve::of_maps() {
            let mut sifted = Sifted::new(sieve, &self.feeding, script);
            let reading = reader.for_each(|key, value| sifted.offer(kinds, key, value).map(drop));
            return sifted.finish(reading).map(|()| 0);
        }
        let (Feeding::Values, Some(text)) = (&self.feeding, reader.as_text()) else {
            let records = reader.for_each(|key, value| {
                self.feeding.write(kinds, key, value, &mut bytes);
                if bytes.len() >= BATCH_BYTES {
                    script.write(&bytes).map(|()| bytes.clear())
                } else {
                    Ok(())
                }
            })?;
            return script.write(&bytes).map(|()| records);
        };
        // Most blocks of text are just what the command is to read.
        let (mut places, mut records, stored) = (Vec::new(), 0, text.verbatim());
        let file = stored.as_ref().and_then(|own| own.on_disk());
        while let Some(block) = text.next_block()? {
            if let Some(lines) = block.as_lf_lines() {
                records += memchr::memchr_iter(b'\n', lines).count() as u64;
                script.write_stored(lines, file.map(|file| (file, block.start())))?;
                continue;
            }
            bytes.clear();
            for record in block.records(&mut places) {
                records += 1;
                self.feeding.write(Kinds::TEXT, b"", record.bytes(), &mut bytes);
            }
            script.write(&bytes)?;
        }
        Ok(records)
    }
}
