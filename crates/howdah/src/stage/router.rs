//! Sends encoded pairs to their partitions.

use anyhow::{Result, ensure};
use howdah_runtime::ShuffleOutput;
use howdah_shuffle::partition;

use super::{Lane, Layout};
use crate::failure;
use crate::format::describe;
use crate::{Data, Emit};

/// The user's choice of a partition for an encoded key, among so many.
pub(crate) type Partitioner<'a> = dyn Fn(&[u8], Layout, u32) -> Result<u32> + Sync + 'a;

/// Encoded pairs that wait for the shuffle, one after another.
#[derive(Default)]
pub(super) struct PairBatch {
    bytes: Vec<u8>,
    /// Where each key ends, and its value.
    ends: Vec<[usize; 2]>,
}

impl PairBatch {
    /// The memory in use.
    #[inline(always)]
    pub(super) fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.ends[..])
    }
}

/// The way into one shuffle.
#[derive(Clone, Copy)]
pub(crate) struct Router<'a> {
    pub(super) layout: Layout,
    pub(super) partitioner: Option<&'a Partitioner<'a>>,
    /// A combiner's pairs have been sampled and counted already.
    pub(super) is_for_combiner: bool,
}

impl<'a> Router<'a> {
    pub(crate) fn new(layout: Layout, partitioner: Option<&'a Partitioner<'a>>) -> Self {
        Self { layout, partitioner, is_for_combiner: false }
    }

    #[inline(always)]
    pub(super) fn encode(
        &self,
        key: &impl Emit,
        value: &impl Emit,
        batch: &mut PairBatch,
    ) -> Result<()> {
        self.layout.encode_key(&key.view(), &mut batch.bytes)?;
        let key_end = batch.bytes.len();
        self.layout.values.encode(&value.view(), &mut batch.bytes)?;
        batch.ends.push([key_end, batch.bytes.len()]);
        Ok(())
    }

    pub(super) fn send_batch(&self, batch: &mut PairBatch, lane: &Lane<'_>) -> Result<()> {
        let PairBatch { bytes, ends } = batch;
        lane.outlet.shuffle(&mut |shuffle, shuffled| {
            // Each record of a job has a place of its own, whichever task or thread emits it.
            let places = shuffle.unit().first_place() + *shuffled..;
            let mut start = 0;
            for (&[key_end, end], place) in ends.iter().zip(places) {
                let key = &bytes[start..key_end];
                if let Some(sample) = shuffle.sample().filter(|_| !self.is_for_combiner) {
                    sample.offer_record(place, key);
                }
                let sorted_end = if self.layout.sorts_values { end } else { key_end };
                let partition = self.partition(key, shuffle)?;
                shuffle.push(partition, &bytes[start..sorted_end], &bytes[sorted_end..end])?;
                start = end;
            }
            *shuffled += ends.len() as u64;
            if !self.is_for_combiner {
                shuffle.unit().count(howdah_runtime::Builtin::MapOutputBytes, bytes.len() as u64);
            }
            Ok(())
        })?;
        bytes.clear();
        ends.clear();
        Ok(())
    }

    #[inline(always)]
    pub(super) fn partition(&self, key: &[u8], shuffle: &ShuffleOutput<'_>) -> Result<u32> {
        let partitions = shuffle.partitions();
        match self.partitioner {
            Some(partitioner) => partitioner(key, self.layout, partitions),
            None => Ok(partition::by_hash(key, partitions)),
        }
    }
}

/// Makes a partitioner of the user's `choose`, whose failure names the key.
pub(crate) fn partitioner<'a, K: Data>(
    choose: impl Fn(&K, u32) -> u32 + Sync + 'a,
) -> Box<Partitioner<'a>> {
    Box::new(move |key, layout, partitions| {
        let key = layout.decode_key(key)?;
        let chosen = failure::catch(|| {
            let partition = choose(&key, partitions);
            ensure!(
                partition < partitions,
                "it chose partition {partition}, but there are {partitions}, numbered from 0; \
                 set their number with `reducers`"
            );
            Ok(partition)
        });
        chosen.map_err(|error| {
            // The key was emitted some records ago.
            failure::OFFSET.set(failure::NO_RECORD);
            failure::at_key(error.context("the partitioner"), &describe(&key))
        })
    })
}
