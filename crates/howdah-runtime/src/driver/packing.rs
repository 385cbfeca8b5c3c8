//! Packs consecutive units into tasks, so that thousands of small ones share a few processes.

use std::ops::Range;

/// What a unit costs even when it is empty, as the bytes that could be handled in that time.
const START_WEIGHT: u64 = 1 << 20;

/// A task takes this fraction of a core's share of what is left: large tasks first, so that they
/// are few, and small ones last, so that the cores finish together.
const SHARES_OF_REST: u64 = 2;

/// No task need be less than this fraction of a core's share of the whole.
const SHARES_OF_WHOLE: u64 = 16;

/// An even share is at most this much, so that a long job still ends in tasks of bounded length.
const MAX_EVEN_WEIGHT: u64 = 4 << 30;

/// The consecutive units of one task.
pub(super) struct Pack {
    pub(super) units: Range<usize>,
    pub(super) weight: u64,
}

/// Packs units of these weights, in bytes, for a machine of `cores`.
pub(super) fn pack(weights: &[u64], cores: usize) -> Vec<Pack> {
    let whole = whole(weights);
    pack_up_to(weights, |rest, _| {
        (rest / SHARES_OF_REST).max(whole / SHARES_OF_WHOLE) / cores as u64
    })
}

/// The same for tasks that are dear to begin and to end: as few as keep all cores equally busy.
pub(super) fn pack_evenly(weights: &[u64], cores: usize) -> Vec<Pack> {
    let waves = whole(weights).div_ceil(cores as u64 * MAX_EVEN_WEIGHT);
    let wanted = waves * cores as u64;
    pack_up_to(weights, |rest, made| rest / wanted.saturating_sub(made as u64).max(1))
}

fn whole(weights: &[u64]) -> u64 {
    weights.iter().map(|weight| weight + START_WEIGHT).sum()
}

/// `target` gives a task's weight from the weight that is left, and the number of tasks before it.
fn pack_up_to(weights: &[u64], target: impl Fn(u64, usize) -> u64) -> Vec<Pack> {
    let (mut rest, mut most) = (whole(weights), 0);
    let mut tasks: Vec<Pack> = Vec::new();
    for (unit, weight) in weights.iter().map(|weight| weight + START_WEIGHT).enumerate() {
        match tasks.last_mut() {
            Some(task) if task.weight + weight / 2 <= most => {
                task.units.end += 1;
                task.weight += weight;
            }
            _ => {
                most = target(rest, tasks.len());
                tasks.push(Pack { units: unit..unit + 1, weight });
            }
        }
        rest -= weight;
    }
    tasks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_small_units_share_a_few_tasks_in_order() {
        let tasks = pack(&[10_000; 5000], 2);
        assert!((4..=16).contains(&tasks.len()));
        assert!(tasks.iter().flat_map(|task| task.units.clone()).eq(0..5000));
    }

    #[test]
    fn even_tasks_are_one_to_a_core_until_they_grow_too_long() {
        let sizes =
            |units| pack_evenly(&vec![32 << 20; units], 2).into_iter().map(|task| task.units.len());
        assert!(sizes(30).eq([15, 15]));
        assert!(sizes(400).eq([100; 4]));
        assert!(sizes(1).eq([1]));
    }

    #[test]
    fn a_few_units_each_get_their_own() {
        assert_eq!(pack(&[32 << 20; 3], 2).len(), 3);
        assert_eq!(pack(&[], 2).len(), 0);
    }
}
