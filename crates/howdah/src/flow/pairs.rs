use anyhow::Result;
use howdah_config::output;
use howdah_shuffle::Cuts;

use super::{DraftSink, Flow, Groups, Origin, Target};
use crate::stage::{Chain, Exit, Feed};
use crate::{Data, Dataset, Emitter, Fold, Format, Mapper, Output, Reducer, Values};

/// Pairs of a key and a value, on their way through a job. They must end up written or saved.
#[must_use = "pairs are computed only if they are written or saved"]
pub struct Pairs<'a, K, V> {
    pub(super) flow: &'a Flow<'a>,
    /// One for each stage that they come from, in input order.
    pub(super) branches: Vec<(Origin, Chain<'a, K, V>)>,
}

impl<'a, K: Data, V: Data> Pairs<'a, K, V> {
    pub(crate) fn new(flow: &'a Flow<'a>, origin: Origin, chain: Chain<'a, K, V>) -> Self {
        Self { flow, branches: vec![(origin, chain)] }
    }

    /// Calls `mapper` with each pair, in the task that emits it.
    pub fn map<K2: Data, V2: Data>(
        self,
        mapper: impl Fn((K, V), &mut Emitter<'_, K2, V2>) -> Result<()> + Send + Sync + 'a,
    ) -> Pairs<'a, K2, V2> {
        self.extend(false, move |before, feed, out| map_after(before, feed, &mapper, out))
    }

    /// Gives the pairs of each split or partition to a [`Mapper`] that `make` returns.
    pub fn map_with<K2: Data, V2: Data, M: Mapper<(K, V), K2, V2>>(
        self,
        make: impl Fn() -> M + Send + Sync + 'a,
    ) -> Pairs<'a, K2, V2> {
        self.extend(true, move |before, feed, out| map_after(before, feed, make(), out))
    }

    /// These pairs, and then the `later` ones. A reducer gets the values of a key in that order.
    pub fn union(mut self, later: Self) -> Self {
        self.branches.extend(later.branches);
        self
    }

    /// Begins a shuffle that has options: a combiner, a partitioner, an order, or its own reducers.
    pub fn group(self) -> Groups<'a, K, V> {
        Groups::new(self)
    }

    /// Short for [`group().fold`](Groups::fold).
    pub fn fold<F: Fold<V> + 'a>(self, fold: F) -> Pairs<'a, K, F::Output> {
        self.group().fold(fold)
    }

    /// Short for [`group().fold_by`](Groups::fold_by).
    pub fn fold_by(self, merge: impl Fn(&mut V, V) + Sync + 'a) -> Self {
        self.group().fold_by(merge)
    }

    /// Short for [`group().reduce`](Groups::reduce).
    pub fn reduce<K2: Data, V2: Data>(
        self,
        reducer: impl Fn(&K, Values<'_, V>, &mut Emitter<'_, K2, V2>) -> Result<()> + Sync + 'a,
    ) -> Pairs<'a, K2, V2> {
        self.group().reduce(reducer)
    }

    /// Short for [`group().reduce_with`](Groups::reduce_with).
    pub fn reduce_with<K2: Data, V2: Data, R: Reducer<K, V, K2, V2>>(
        self,
        make: impl Fn() -> R + Sync + 'a,
    ) -> Pairs<'a, K2, V2> {
        self.group().reduce_with(make)
    }

    /// Sorts by key, stably, in one order across the part files.
    ///
    /// Short for [`group().total_order().pairs()`](Groups::total_order).
    pub fn sort(self) -> Self {
        self.group().total_order().pairs()
    }

    /// Writes a line of text for each pair, with tabs between its [fields](Format).
    ///
    /// The property `mapreduce.output.textoutputformat.separator` replaces the tab.
    pub fn write(self, output: &Output) -> Result<()> {
        let separator = output::separator(&self.flow.settings().0)?;
        self.write_as(output, Format::text(&separator))
    }

    /// Writes the pairs in `format`: a part file for each reducer, or else for each split.
    pub fn write_as(self, output: &Output, format: Format) -> Result<()> {
        let format = format.for_output(&self.flow.settings().0)?;
        self.end(Target::Output(output.clone()), &format)
    }

    /// Keeps the pairs as they are, for the driver or for a later job.
    pub fn save(self, dataset: &Dataset<K, V>) -> Result<()> {
        let (target, format) = super::saving(dataset);
        self.end(target, &format)
    }

    pub(super) fn end(self, target: Target, format: &Format) -> Result<()> {
        let folder = self.flow.draft.borrow_mut().folder(target, false)?;
        for branch in self.branches {
            self.flow.add_stage(
                branch,
                DraftSink::Parts(folder.clone(), format.stored.clone()),
                Exit::Part(format),
                None,
            );
        }
        Ok(())
    }

    /// Puts `step` behind each branch. One that keeps state must get a partition in one piece.
    fn extend<K2: Data, V2: Data>(
        self,
        keeps_state: bool,
        step: impl Fn(&Chain<'a, K, V>, Feed<'_, '_, '_>, &mut Emitter<'_, K2, V2>) -> Result<()>
        + Send
        + Sync
        + 'a,
    ) -> Pairs<'a, K2, V2> {
        let step = std::sync::Arc::new(step);
        let branches = self.branches.into_iter().map(|(origin, before)| {
            let cuts = if keeps_state { Cuts::Nowhere } else { before.cuts };
            let step = step.clone();
            (origin, Chain { run: Box::new(move |feed, out| step(&before, feed, out)), cuts })
        });
        Pairs { flow: self.flow, branches: branches.collect() }
    }
}

/// Runs the chain `before`, and `mapper` on each pair that it emits.
fn map_after<K, V, K2, V2>(
    before: &Chain<'_, K, V>,
    feed: Feed<'_, '_, '_>,
    mut mapper: impl Mapper<(K, V), K2, V2>,
    out: &mut Emitter<'_, K2, V2>,
) -> Result<()> {
    let lane = out.lane();
    mapper.setup(&out.task())?;
    {
        let mut next = |key, value| {
            let result = mapper.map((key, value), out);
            out.check().and(result)
        };
        let mut between = Emitter::feeding(lane, &mut next);
        let result = (before.run)(feed, &mut between);
        between.check().and(result)?;
    }
    mapper.cleanup(out)
}
