//! Puts pairs into the shuffle, each in its partition and at its place.

use anyhow::Result;
use howdah_io::writable::Kinds;
use howdah_runtime::ShuffleOutput;
use serde::{Deserialize, Serialize};

use super::order::Encoded;
use super::{KeyOrder, Partitioner};

/// What a job shuffles, and by which rules.
#[derive(Serialize, Deserialize)]
pub(crate) struct Router {
    pub(crate) kinds: Kinds,
    pub(crate) partitioner: Partitioner,
    /// Absent if the keys are ordered by their bytes.
    pub(crate) order: Option<KeyOrder>,
}

impl Router {
    /// Gives an order to a router that has none.
    pub(crate) fn set_order(&mut self, order: KeyOrder) {
        if let Partitioner::Ranges(starts) = &mut self.partitioner {
            for start in starts {
                order.write_sort_key(&std::mem::take(start), start);
            }
        }
        self.order = Some(order);
    }
}

/// One unit's way into the shuffle.
pub(crate) struct Route<'a, 'unit> {
    router: &'a Router,
    pub(crate) output: &'a mut ShuffleOutput<'unit>,
    encoded: Encoded,
    /// A number that no other record of the job has. Without it, each distinct key is sampled once.
    pub(crate) place: Option<u64>,
}

impl<'a, 'unit> Route<'a, 'unit> {
    pub(crate) fn new(router: &'a Router, output: &'a mut ShuffleOutput<'unit>) -> Self {
        let place = Some(output.unit().first_place());
        Self { router, output, encoded: Encoded::default(), place }
    }

    /// Sends a mapper's pair.
    #[inline(always)]
    pub(crate) fn send(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let Router { kinds, partitioner, order } = self.router;
        let (sort_key, payload) = encode(order, key, (key, value), &mut self.encoded);
        match (self.output.sample(), &mut self.place) {
            (None, _) => {}
            (Some(sample), None) => sample.offer_key(sort_key),
            (Some(sample), Some(place)) => {
                *place += 1;
                sample.offer_record(*place, sort_key);
            }
        }
        let partition = partitioner.partition(kinds.0, key, sort_key, self.output.partitions());
        self.output.push(partition, sort_key, payload)
    }

    /// Sends a combiner's pair back into its `partition`, at the place of the key `ordered_as`.
    pub(crate) fn send_combined(
        &mut self,
        partition: u32,
        ordered_as: &[u8],
        pair: (&[u8], &[u8]),
    ) -> Result<()> {
        let (sort_key, payload) = encode(&self.router.order, ordered_as, pair, &mut self.encoded);
        self.output.push(partition, sort_key, payload)
    }
}

#[inline(always)]
fn encode<'a>(
    order: &Option<KeyOrder>,
    ordered_as: &[u8],
    (key, value): (&'a [u8], &'a [u8]),
    encoded: &'a mut Encoded,
) -> (&'a [u8], &'a [u8]) {
    let Some(order) = order else { return (key, value) };
    order.encode(ordered_as, key, value, encoded);
    (&encoded.sort_key, &encoded.payload)
}
