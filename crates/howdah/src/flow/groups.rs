use anyhow::{Result, ensure};
use howdah_config::job::MAX_REDUCERS;
use howdah_runtime::Combining;
use howdah_shuffle::Cuts;

use super::{DraftSink, Origin, Pairs};
use crate::codec::Form;
use crate::fold::Merging;
use crate::stage::{Chain, Exit, Folding, Layout, Partitioner, Router, groups, partitioner};
use crate::{Data, Emitter, Fold, Reducer, Values};

/// A shuffle with its options, from [`Pairs::group`]. It ends in a fold, a reducer, or its pairs.
///
/// Keys come in order within each partition: numbers by value, strings by their bytes, and tuples,
/// structs and lists part by part, and enums as their variants are declared. `Ord` plays no part.
/// [`Descending`](crate::Descending) turns any part around.
#[must_use = "a shuffle runs only if its result is written or saved"]
pub struct Groups<'a, K, V> {
    pairs: Pairs<'a, K, V>,
    partitions: Option<u32>,
    partitioner: Option<Box<Partitioner<'a>>>,
    is_total_order: bool,
    sorts_values: bool,
    combiner: Option<Box<MakeCombiner<'a, K, V>>>,
}

type MakeCombiner<'a, K, V> = dyn FnOnce(Layout) -> Chain<'a, K, V> + 'a;

impl<'a, K: Data, V: Data> Groups<'a, K, V> {
    pub(super) fn new(pairs: Pairs<'a, K, V>) -> Self {
        let (partitions, partitioner, is_total_order, sorts_values, combiner) = Default::default();
        Self { pairs, partitions, partitioner, is_total_order, sorts_values, combiner }
    }

    /// Fixes the number of partitions. Otherwise it is that of `--reducers`, or 1.
    ///
    /// One is enough to keep all cores busy, unless the reducer keeps state.
    pub fn reducers(self, count: u32) -> Self {
        Self { partitions: Some(count), ..self }
    }

    /// Has `partition` choose each key's partition, from 0 up to the number that it is given.
    ///
    /// Otherwise a hash of the key does. For a string that is the hash that Hadoop uses.
    pub fn partition_by(self, partition: impl Fn(&K, u32) -> u32 + Sync + 'a) -> Self {
        Self { partitioner: Some(partitioner(partition)), ..self }
    }

    /// Makes each partition a range of keys, so that the part files are in one order.
    ///
    /// The ranges come from a sample that is drawn as the mappers emit.
    pub fn total_order(self) -> Self {
        Self { is_total_order: true, ..self }
    }

    /// Sorts the values of each key, in the order that keys have: a secondary sort.
    ///
    /// To order visits by time, the latest first, emit `(Descending(time), page)` as the value.
    pub fn sort_values(self) -> Self {
        Self { sorts_values: true, ..self }
    }

    /// Has `combiner` shrink the pairs of each task before they are shuffled.
    ///
    /// It may run any number of times, on any stretch of a key's values. A fold is faster.
    pub fn combine(
        self,
        combiner: impl Fn(&K, Values<'_, V>, &mut Emitter<'_, K, V>) -> Result<()> + Sync + 'a,
    ) -> Self {
        Self { combiner: Some(Box::new(|layout| closure_chain(layout, combiner))), ..self }
    }

    /// The same with a [`Reducer`] that `make` returns, a fresh one for each run.
    pub fn combine_with<R: Reducer<K, V, K, V>>(self, make: impl Fn() -> R + Sync + 'a) -> Self {
        Self { combiner: Some(Box::new(|layout| struct_chain(layout, make))), ..self }
    }

    /// Makes one pair for each key with `fold`, such as [`Sum`](crate::Sum) or [`Max`](crate::Max).
    pub fn fold<F: Fold<V> + 'a>(mut self, fold: F) -> Pairs<'a, K, F::Output> {
        let flow = self.pairs.flow;
        flow.note(self.ensure_valid().and(self.ensure_foldable()));
        let layout = Layout { values: Form::of::<F::State>(), sorts_values: false };
        let partitioner = self.partitioner.take();
        let folding = Folding::new(&fold, Router::new(layout, partitioner.as_deref()));
        let origin = self.shuffle(Exit::Fold(&folding), layout);
        drop(folding);
        let finish = Chain::of_sorted(Cuts::BetweenKeys, move |stretch, out| {
            groups::fold(stretch, layout, &fold, out)
        });
        Pairs::new(flow, origin, finish)
    }

    /// The same with a function that merges a later value into an earlier one. It must be
    /// associative.
    pub fn fold_by(self, merge: impl Fn(&mut V, V) + Sync + 'a) -> Pairs<'a, K, V> {
        self.fold(Merging(merge))
    }

    /// Calls `reducer` with each key and its values.
    ///
    /// It may run for several keys at once, on several threads. What it emits stays in key order.
    pub fn reduce<K2: Data, V2: Data>(
        self,
        reducer: impl Fn(&K, Values<'_, V>, &mut Emitter<'_, K2, V2>) -> Result<()> + Sync + 'a,
    ) -> Pairs<'a, K2, V2> {
        self.end(|layout| closure_chain(layout, reducer))
    }

    /// Gives the keys of each partition, in order, to a [`Reducer`] that `make` returns.
    pub fn reduce_with<K2: Data, V2: Data, R: Reducer<K, V, K2, V2>>(
        self,
        make: impl Fn() -> R + Sync + 'a,
    ) -> Pairs<'a, K2, V2> {
        self.end(|layout| struct_chain(layout, make))
    }

    /// The pairs as they are, partitioned and sorted.
    pub fn pairs(self) -> Pairs<'a, K, V> {
        self.end(|layout| {
            Chain::of_sorted(Cuts::Anywhere, move |stretch, out| {
                groups::pass_on(stretch, layout, out)
            })
        })
    }

    fn end<K2: Data, V2: Data>(
        mut self,
        reducer: impl FnOnce(Layout) -> Chain<'a, K2, V2>,
    ) -> Pairs<'a, K2, V2> {
        let flow = self.pairs.flow;
        let values = if self.sorts_values { Form::Key } else { Form::of::<V>() };
        let layout = Layout { values, sorts_values: self.sorts_values };
        flow.note(self.ensure_valid());
        let partitioner = self.partitioner.take();
        let origin =
            self.shuffle(Exit::Shuffle(&Router::new(layout, partitioner.as_deref())), layout);
        Pairs::new(flow, origin, reducer(layout))
    }

    /// Completes a stage for each branch. All of them end in `exit`.
    fn shuffle(mut self, exit: Exit<'_, V>, layout: Layout) -> Origin {
        let flow = self.pairs.flow;
        let combiner = self.combiner.take().map(|make| make(layout));
        let combining = match (&exit, &combiner) {
            (Exit::Fold(_), _) => Combining::Hashed,
            (_, Some(_)) => Combining::Sorted,
            (_, None) => Combining::None,
        };
        let Self { partitions, is_total_order, .. } = self;
        let sink = DraftSink::Shuffle { partitions, combining, is_total_order };
        let add_stage = |branch| flow.add_stage(branch, sink.clone(), exit, combiner.as_ref());
        Origin::Shuffle(self.pairs.branches.into_iter().map(add_stage).collect())
    }

    fn ensure_valid(&self) -> Result<()> {
        Form::ensure_ordered::<K>()?;
        if self.sorts_values {
            Form::ensure_ordered::<V>()?;
        }
        ensure!(
            self.partitions.is_none_or(|count| (1..=MAX_REDUCERS).contains(&count.into())),
            "`reducers` must be from 1 to {MAX_REDUCERS}"
        );
        ensure!(
            !(self.is_total_order && self.partitioner.is_some()),
            "`total_order` chooses the partitions itself; leave out `partition_by`"
        );
        Ok(())
    }

    fn ensure_foldable(&self) -> Result<()> {
        ensure!(self.combiner.is_none(), "a fold is its own combiner; leave out `combine`");
        ensure!(
            !self.sorts_values,
            "a fold runs before any sort; after `sort_values`, use `reduce`"
        );
        Ok(())
    }
}

fn closure_chain<'a, K: Data, V: Data, K2, V2>(
    layout: Layout,
    reducer: impl Fn(&K, Values<'_, V>, &mut Emitter<'_, K2, V2>) -> Result<()> + Sync + 'a,
) -> Chain<'a, K2, V2> {
    Chain::of_sorted(layout.cuts::<K>(), move |stretch, out| {
        groups::reduce(stretch, layout, &reducer, out)
    })
}

fn struct_chain<'a, K: Data, V: Data, K2, V2, R: Reducer<K, V, K2, V2>>(
    layout: Layout,
    make: impl Fn() -> R + Sync + 'a,
) -> Chain<'a, K2, V2> {
    Chain::of_sorted(Cuts::Nowhere, move |stretch, out| {
        groups::reduce(stretch, layout, make(), out)
    })
}
