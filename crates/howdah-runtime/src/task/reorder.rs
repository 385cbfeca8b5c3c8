//! Gives the values of each key another order, in a rehearsal. Its few records fit in memory.

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, ensure};
use howdah_shuffle::{Cuts, Run, RunWriter, SortBuffer, SortedInput};

use crate::Twist;

/// One run of the records of `input`, in the order that `twist` asks for.
pub(super) fn reorder(input: &SortedInput, twist: Twist, scratch: &Path) -> Result<Vec<Run>> {
    let records = Mutex::new(Vec::new());
    input.share_out(Cuts::Nowhere, &records, |stretch, turn| {
        while stretch.next_stretch()? {
            while stretch.advance()? {
                let record = stretch.record();
                turn.take()?.push((record.key.to_vec(), record.value.to_vec()));
            }
        }
        Ok(())
    })?;
    let mut records = records.into_inner().map_err(|_| anyhow!("a merge has panicked"))?;
    match twist {
        Twist::Reversed => records.reverse(),
        _ => fastrand::Rng::with_seed(1).shuffle(&mut records),
    }
    let sizes = records.iter().map(|(key, value)| SortBuffer::capacity_for(key, value));
    let (mut buffer, mut writer) =
        (SortBuffer::new(sizes.sum::<Result<_>>()?)?, RunWriter::temporary(scratch)?);
    ensure!(
        records.iter().all(|(key, value)| buffer.try_push(0, key, value)),
        "the sample is too large"
    );
    buffer.spill(&mut writer)?;
    Ok(howdah_shuffle::partitions(&[writer.finish()?], 0..1)
        .next()
        .context("it has a partition")??
        .1)
}
