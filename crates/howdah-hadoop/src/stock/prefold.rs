//! The stock combiners. They fold in a hash table, ahead of the sort.

use anyhow::{Context, Result};
use howdah_io::writable::{Kind, Kinds, from_long, java};
use howdah_runtime::Builtin;
use howdah_shuffle::{FoldBatch, FoldTable, Folder};
use serde::{Deserialize, Serialize};

use super::aggregate::Aggregator;
use super::sum::addend;
use crate::keys::Route;

/// Which stock combiner runs.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Folding {
    Sums,
    Aggregates,
}

/// A number so far, or how often a value has come.
///
/// For a value, the table's key is the pair's key, that value, and the length of the former.
#[derive(Clone, Copy)]
pub(crate) struct Partial(Aggregator, i64);

/// It lasts for all units of a task.
pub(crate) type Table = FoldTable<Partial>;

/// One unit's way into the table.
pub(crate) struct Prefold<'a, 'unit> {
    folding: Folding,
    table: &'a mut Table,
    batch: FoldBatch<Partial>,
    spiller: Spiller<'a, 'unit>,
    joined_key: Vec<u8>,
    taken: u64,
}

impl<'a, 'unit> Prefold<'a, 'unit> {
    pub(crate) fn new(
        folding: Folding,
        kinds: Kinds,
        table: &'a mut Option<Table>,
        mut route: Route<'a, 'unit>,
    ) -> Self {
        // How often a key leaves the table depends on the machine.
        route.place = None;
        let table = table.get_or_insert_with(|| Table::new(route.output.table_memory()));
        let spiller = Spiller { kinds, route, value: Vec::new(), sent: 0 };
        Self {
            folding,
            table,
            batch: FoldBatch::default(),
            spiller,
            joined_key: Vec::new(),
            taken: 0,
        }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let is_full = if self.folding == Folding::Sums {
            addend(self.spiller.kinds, key, value)?
                .is_some_and(|number| self.batch.push(key, Partial(Aggregator::LongSum, number)))
        } else {
            let (aggregator, _) = Aggregator::of(key)?;
            match (aggregator, aggregator.parse(key, value)?) {
                // Sums of parts would round in as many ways as there are machines.
                (Aggregator::DoubleSum, _) => return self.spiller.route.send(key, value),
                (_, (_, number)) if aggregator.is_long() => {
                    self.batch.push(key, Partial(aggregator, number))
                }
                (_, (text, count)) => {
                    self.joined_key.clear();
                    for part in [key, text, &(key.len() as u32).to_le_bytes()] {
                        self.joined_key.extend_from_slice(part);
                    }
                    self.batch.push(&self.joined_key, Partial(aggregator, count))
                }
            }
        };
        self.taken += 1;
        if is_full { self.table.absorb(&mut self.batch, &mut self.spiller) } else { Ok(()) }
    }

    /// Ends the unit, and empties the table if that ends the task.
    pub(crate) fn finish(mut self) -> Result<()> {
        let unit = self.spiller.route.output.unit();
        self.table.absorb(&mut self.batch, &mut self.spiller)?;
        if unit.is_last {
            self.table.spill(&mut self.spiller)?;
        }
        unit.count(Builtin::CombineInputRecords, self.taken);
        unit.count(Builtin::CombineOutputRecords, self.spiller.sent);
        Ok(())
    }
}

/// Turns what leaves the table back into a pair of the kinds that went in.
struct Spiller<'a, 'unit> {
    kinds: Kinds,
    route: Route<'a, 'unit>,
    value: Vec<u8>,
    sent: u64,
}

impl Folder<Partial> for Spiller<'_, '_> {
    type State = Partial;

    #[inline(always)]
    fn start(&mut self, value: Partial) -> Partial {
        value
    }

    #[inline(always)]
    fn add(&mut self, state: &mut Partial, Partial(aggregator, number): Partial) -> Result<()> {
        state.1 = aggregator.join(state.1, number);
        Ok(())
    }

    fn size(&mut self, _: &Partial) -> usize {
        size_of::<i64>()
    }

    fn spill(&mut self, mut key: &[u8], &Partial(aggregator, number): &Partial) -> Result<()> {
        self.sent += 1;
        self.value.clear();
        if self.kinds.1 != Kind::Text {
            self.value.extend(from_long(number));
        } else if aggregator.is_long() {
            java::push_long(&mut self.value, number);
        } else {
            let (joined, length) =
                key.split_last_chunk().context("a key in the table has no length")?;
            let text;
            (key, text) = joined.split_at(u32::from_le_bytes(*length) as usize);
            self.value.extend_from_slice(text);
            if aggregator == Aggregator::Histogram {
                self.value.push(b'\t');
                java::push_long(&mut self.value, number);
            }
        }
        self.route.send(key, &self.value)
    }
}
