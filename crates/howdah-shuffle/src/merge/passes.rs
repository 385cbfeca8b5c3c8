//! Merges runs into fewer and longer ones, until one last merge of them all fits in memory.

use std::path::Path;

use anyhow::Result;

use super::MergeBudget;
use super::slicer::Slicer;
use super::tree::Merge;
use crate::bytes::common_prefix;
use crate::run::Packed;
use crate::{Record, Run, RunWriter};

/// The work done ahead of the last merge. All that it writes is read once more.
#[derive(Clone, Copy, Default)]
pub struct MergeCost {
    /// The number of passes.
    pub passes: u64,
    /// The records written again.
    pub records: u64,
    /// The bytes that they took up.
    pub bytes: u64,
}

pub(super) fn narrow(
    mut runs: Vec<Run>,
    budget: MergeBudget,
    scratch: &Path,
) -> Result<(Vec<Run>, MergeCost)> {
    let mut cost = MergeCost::default();
    // Two runs are always merged at once, even if their records are larger than the budget.
    while runs.len() > 2 {
        let mut excess = budget.excess(&runs);
        if excess == 0 {
            break;
        }
        // Only neighbours are merged, which keeps equal keys in order, and no more than must be.
        let mut writer = RunWriter::temporary(scratch)?;
        while excess > 0 && runs.len() >= 2 {
            let (count, saving) = choose_group(&runs, budget, excess);
            merge_into(&mut writer, runs[0].partition(), &runs[..count], budget)?;
            runs.drain(..count);
            excess = excess.saturating_sub(saving);
        }
        cost.passes += 1;
        cost.bytes += writer.size();
        let merged = writer.finish()?.runs(0..u32::MAX)?;
        cost.records += merged.iter().map(Run::records).sum::<u64>();
        runs.splice(..0, merged);
    }
    Ok((runs, cost))
}

/// How many of the first runs to merge, and about how much memory that saves the last merge.
fn choose_group(runs: &[Run], budget: MergeBudget, excess: usize) -> (usize, usize) {
    let (mut count, mut total, mut dearest) = (0, 0, 0);
    for cost in runs.iter().map(|run| budget.cost_of(run)) {
        if count >= 2 && (total + cost > budget.memory_for_runs() || total - dearest >= excess) {
            break;
        }
        (count, total, dearest) = (count + 1, total + cost, dearest.max(cost));
    }
    (count, total - dearest)
}

pub(super) fn merge_into(
    writer: &mut RunWriter,
    partition: u32,
    runs: &[Run],
    budget: MergeBudget,
) -> Result<()> {
    let mut slicer = Slicer::new(runs, budget.slice_weight(runs.len()))?;
    let (mut merge, mut bytes, mut key_length) = (Merge::default(), Vec::new(), 0);
    while slicer.cut(&mut merge.slice)? {
        merge.start(runs)?;
        while merge.advance()? {
            let Record { key, value, .. } = merge.record();
            let shared = common_prefix(&bytes, key, key.len().min(key_length));
            key_length = key.len();
            bytes.truncate(shared);
            bytes.extend_from_slice(&key[shared..]);
            bytes.extend_from_slice(value);
            writer.push(shared, Packed { bytes: &bytes, key_length, value_length: value.len() })?;
        }
    }
    writer.end_run(partition)
}
