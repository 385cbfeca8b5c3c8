//! Reads a partition's pairs in order, on several threads.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use howdah_io::progress;
use howdah_io::text::excerpt;
use howdah_runtime::Heaviest;
use howdah_shuffle::{SortedInput, Stretches};

use crate::keys::{KeyOrder, Router};
use crate::stock::Reduce;

/// How many runs of adjacent, identical keys a reducer has read, and how many pairs it has made.
#[derive(Default)]
pub(super) struct Counts {
    pub(super) groups: u64,
    pub(super) emitted: u64,
    pub(super) heaviest: Heaviest,
}

/// Each thread has a reducer from `make`, and has `format` append the pairs that this emits.
/// `write` gets all those bytes in order.
pub(super) fn reduce<R: Reduce>(
    input: &SortedInput,
    router: &Router,
    make: impl Fn() -> R + Sync,
    format: impl Fn(&[u8], &[u8], &mut Vec<u8>) -> Result<()> + Sync,
    mut write: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<Counts> {
    let (mut counts, mut last_key) = (Counts::default(), None::<Vec<u8>>);
    let consume = Mutex::new(|stretch: &Reduced| {
        let continues_group = last_key.as_ref() == Some(&stretch.first_key);
        counts.groups += stretch.counts.groups - u64::from(continues_group);
        counts.emitted += stretch.counts.emitted;
        stretch.last_key.clone_into(last_key.get_or_insert_default());
        write(&stretch.bytes)
    });
    let heaviest = Mutex::new(Heaviest::default());
    input.share_out(R::CUTS, &consume, |stretches, turn| {
        let (mut reduced, mut reducer) = (Reduced::default(), make());
        while stretches.next_stretch()? {
            reduced.fill(stretches, router, &mut reducer, &format)?;
            turn.take()?(&reduced)?;
        }
        heaviest.lock().unwrap_or_else(PoisonError::into_inner).absorb(reduced.counts.heaviest);
        Ok(())
    })?;
    Ok(Counts { heaviest: heaviest.into_inner().unwrap_or_else(PoisonError::into_inner), ..counts })
}

/// What has become of one stretch.
#[derive(Default)]
struct Reduced {
    bytes: Vec<u8>,
    counts: Counts,
    first_key: Vec<u8>,
    last_key: Vec<u8>,
    /// The current key, if it has to be put together.
    decoded: Vec<u8>,
}

impl Reduced {
    #[inline(always)]
    fn fill(
        &mut self,
        stretch: &mut Stretches<'_, '_>,
        router: &Router,
        reducer: &mut impl Reduce,
        format: impl Fn(&[u8], &[u8], &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        self.bytes.clear();
        let (mut groups, mut emitted, mut values) = (0, 0, 0);
        let has_sort_keys = router.order.is_some();
        let name = |key: &[u8]| excerpt(router.kinds.0.text(key, &mut Vec::new()));
        let mut emit = |key: &[u8], value: &[u8]| {
            emitted += 1;
            format(key, value, &mut self.bytes)
        };
        while stretch.advance()? {
            progress::note();
            let record = stretch.record();
            let (mut key, mut value) = (record.key, record.value);
            if has_sort_keys {
                self.decoded.clear();
                value = KeyOrder::decode(key, value, &mut self.decoded)?;
                key = &self.decoded;
            }
            let repeats_key = match record.repeats_key {
                _ if groups == 0 => false,
                // Keys that merely tie are different groups.
                Some(repeats) if !(repeats && has_sort_keys) => repeats,
                _ => key == self.last_key,
            };
            if !repeats_key {
                match groups {
                    0 => key.clone_into(&mut self.first_key),
                    _ => reducer.end_group(&self.last_key, &mut emit)?,
                }
                self.counts
                    .heaviest
                    .offer(std::mem::take(&mut values), &self.last_key, || name(&self.last_key));
                groups += 1;
            }
            values += 1;
            reducer.add(key, value, &mut emit)?;
            if has_sort_keys {
                std::mem::swap(&mut self.last_key, &mut self.decoded);
            } else if !repeats_key {
                self.last_key.clear();
                self.last_key.extend_from_slice(record.key);
            }
        }
        if groups > 0 {
            reducer.end_group(&self.last_key, &mut emit)?;
        }
        self.counts.heaviest.offer(values, &self.last_key, || name(&self.last_key));
        (self.counts.groups, self.counts.emitted) = (groups, emitted);
        Ok(())
    }
}
