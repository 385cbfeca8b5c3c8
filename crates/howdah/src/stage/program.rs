//! A stage's chain and exit, as the runtime calls them.

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use howdah_io::input::UnitInput;
use howdah_io::table::Dialect;
use howdah_runtime::{Builtin, Output, Program, ShuffleOutput, Unit};
use howdah_shuffle::SortedInput;

use super::lane::{Gate, Outputs};
use super::{Chain, Emitter, Exit, Feed, Lane, Router, TextFeed};
use crate::{Settings, Task, failure};

/// What a mapper's output may grow to before it moves on. It stays in a core's own cache.
const MAP_BUFFER_BYTES: usize = 256 << 10;

pub(crate) struct StageProgram<'a, K, V> {
    pub(crate) chain: &'a Chain<'a, K, V>,
    pub(crate) exit: Exit<'a, V>,
    pub(crate) combiner: Option<&'a Chain<'a, K, V>>,
    pub(crate) settings: &'a Settings,
    /// For each file of the stage's input, if that is a table.
    pub(crate) dialects: &'a [Dialect],
}

impl<K, V> Program for StageProgram<'_, K, V> {
    fn map(&self, unit: &Unit<'_>, input: UnitInput<'_>, output: Output<'_, '_>) -> Result<()> {
        let (file, split) = input.first();
        failure::begin_file(file, input.delimiter());
        let feed = TextFeed {
            input,
            dialect: self.dialects.get(split.file),
            is_sample: unit.twist.is_some(),
        };
        let result = self.run_unit(unit, output, |outputs| {
            let gate = Gate(|| Ok(outputs.lock().unwrap_or_else(PoisonError::into_inner)));
            let lane = Lane::new(self.task(unit), &gate, MAP_BUFFER_BYTES);
            let mut out = Emitter::new(&lane, &self.exit);
            run_chain(self.chain, Feed::Text(feed), &mut out)?;
            self.count_output(unit, Builtin::MapOutputRecords, out.emitted);
            drop(out);
            unit.count_all(&lane.into_counters()?)
        });
        result.map_err(|error| failure::at_record(error).context("a mapper failed"))
    }

    fn combine(
        &self,
        unit: &Unit<'_>,
        _: u32,
        input: &SortedInput,
        output: &mut ShuffleOutput<'_>,
    ) -> Result<()> {
        let (Some(combiner), Exit::Shuffle(router)) = (self.combiner, &self.exit) else {
            return Err(anyhow!("the job has no combiner"));
        };
        // The record that happened to fill the buffer is not at fault.
        let offset = failure::OFFSET.replace(failure::NO_RECORD);
        let router = Router { is_for_combiner: true, ..**router };
        let outputs = Mutex::new(Outputs::new(Output::Shuffle(output), None));
        let count = |emitted, _| unit.count(Builtin::CombineOutputRecords, emitted);
        self.share_out(unit, input, combiner, &Exit::Shuffle(&router), &outputs, &count)
            .context("a combiner failed")?;
        failure::OFFSET.set(offset);
        Ok(())
    }

    fn reduce(&self, unit: &Unit<'_>, input: &SortedInput, output: Output<'_, '_>) -> Result<()> {
        let count = |emitted, groups| {
            self.count_output(unit, Builtin::ReduceOutputRecords, emitted);
            unit.count(Builtin::ReduceInputGroups, groups);
        };
        self.run_unit(unit, output, |outputs| {
            self.share_out(unit, input, self.chain, &self.exit, outputs, &count)
        })
        .context("a reducer failed")
    }
}

impl<K, V> StageProgram<'_, K, V> {
    /// Does what comes before and after the user's code, whether that maps or reduces.
    fn run_unit<'a, 'unit>(
        &self,
        unit: &'a Unit<'a>,
        mut output: Output<'a, 'unit>,
        work: impl FnOnce(&Mutex<Outputs<'a, 'unit>>) -> Result<()>,
    ) -> Result<()> {
        if let (Exit::Part(format), Output::Part(part)) = (&self.exit, &mut output) {
            part.write_all(&format.beginning()?)?;
        }
        let outputs = Mutex::new(Outputs::new(output, Some(unit)));
        work(&outputs)?;
        let Outputs { main, sides, .. } =
            outputs.into_inner().unwrap_or_else(PoisonError::into_inner);
        sides.into_iter().try_for_each(|(_, part)| part.finish())?;
        if let (Exit::Fold(fold), Output::Shuffle(shuffle), true) = (&self.exit, main, unit.is_last)
        {
            failure::catch(|| fold.finish(shuffle))?;
        }
        Ok(())
    }

    /// Runs `chain` on each stretch of `input`. `count` gets each thread's emitted pairs and
    /// groups.
    fn share_out(
        &self,
        unit: &Unit<'_>,
        input: &SortedInput,
        chain: &Chain<'_, K, V>,
        exit: &Exit<'_, V>,
        outputs: &Mutex<Outputs<'_, '_>>,
        count: &(dyn Fn(u64, u64) + Sync),
    ) -> Result<()> {
        input.share_out(chain.cuts, outputs, |stretches, turn| {
            let gate = Gate(|| turn.take());
            // Enough for all that a slice is likely to become, so that threads seldom wait.
            let lane = Lane::new(self.task(unit), &gate, 2 * input.slice_weight());
            let mut out = Emitter::new(&lane, exit);
            while stretches.next_stretch()? {
                run_chain(chain, Feed::Sorted(stretches), &mut out)?;
            }
            count(out.emitted, lane.groups.get());
            // A combiner's unit has an input.
            unit.note_heaviest(if unit.input.is_none() {
                lane.heaviest.take()
            } else {
                Default::default()
            });
            drop(out);
            unit.count_all(&lane.into_counters()?)
        })
    }

    fn task<'a>(&'a self, unit: &'a Unit<'_>) -> Task<'a> {
        let file = unit.input.map(|(file, _)| &*file.location);
        Task { number: unit.number, file, settings: self.settings }
    }

    /// Counts what a thread has emitted.
    fn count_output(&self, unit: &Unit<'_>, counter: Builtin, emitted: u64) {
        unit.count(counter, emitted);
        if matches!(self.exit, Exit::Fold(_)) {
            unit.count(Builtin::CombineInputRecords, emitted);
        }
    }
}

fn run_chain<K, V>(
    chain: &Chain<'_, K, V>,
    feed: Feed<'_, '_, '_>,
    out: &mut Emitter<'_, K, V>,
) -> Result<()> {
    failure::catch(|| {
        let result = (chain.run)(feed, out);
        out.check().and(result)?;
        out.flush();
        out.check()?;
        out.lane().flush()
    })
}
