//! Packs consecutive units into tasks, so that thousands of small ones share a few processes.

use std::ops::Range;

use crate::attempt::Assignment;
use crate::exchange::LEAST_GOOD_READ;

/// What a unit costs even when it is empty, as the bytes that could be handled in that time: if
/// it starts a script, creates a file or asks a remote store, and if it only opens a file.
pub(super) const DEAR_START: u64 = 1 << 20;
pub(super) const CHEAP_START: u64 = 16 << 10;

/// A task takes this fraction of a core's share of what is left: large tasks first, so that they
/// are few, and small ones last, so that the cores finish together.
const SHARES_OF_REST: u64 = 2;

/// No task need be less than this fraction of a core's share of the whole.
const SHARES_OF_WHOLE: u64 = 16;

/// A merge pass must spare each core this many reads to be worth its own start.
const LEAST_SPARED_READS: usize = 256;

/// What the tasks have to fit.
#[derive(Clone, Copy)]
pub(super) struct Room {
    /// How many run at once.
    pub(super) cores: usize,
    /// The most bytes that one should read.
    pub(super) heaviest: u64,
    /// What each unit costs besides its bytes.
    pub(super) start: u64,
}

/// Packs units of these weights, in bytes.
pub(super) fn pack(weights: &[u64], Room { cores, heaviest, start }: Room) -> Vec<Assignment> {
    let whole = whole(weights, start);
    pack_up_to(weights, start, |rest, _| {
        heaviest.min((rest / SHARES_OF_REST).max(whole / SHARES_OF_WHOLE) / cores as u64)
    })
}

/// The same for tasks that are dear to begin and to end: as few as keep all cores equally busy.
pub(super) fn pack_evenly(
    weights: &[u64],
    Room { cores, heaviest, start }: Room,
) -> Vec<Assignment> {
    let waves = whole(weights, start).div_ceil(cores as u64 * heaviest);
    pack_into(weights, start, waves * cores as u64)
}

/// Whether compiled code is likely to be through units of these weights before further tasks would
/// have paid for their processes. What small units cost, their size does not tell.
pub(super) fn is_brief(weights: &[u64], cores: usize) -> bool {
    const MOST_FOR_A_CORE: u64 = 16 << 20;
    let bytes = weights.iter().sum();
    (DEAR_START * weights.len() as u64..=MOST_FOR_A_CORE * cores as u64).contains(&bytes)
}

/// A task for each unit.
pub(super) fn pack_singly(weights: &[u64], room: Room) -> Vec<Assignment> {
    pack_up_to(weights, room.start, |_, _| 0)
}

/// Has `pack` pack all units but the ranges that are `done`, which are in order, into the
/// `room` for their weights.
pub(super) fn pack_around(
    weights: &[u64],
    done: impl Iterator<Item = Range<usize>>,
    room: impl FnOnce(&[u64]) -> Room,
    pack: fn(&[u64], Room) -> Vec<Assignment>,
) -> Vec<Assignment> {
    let (mut missing, mut next) = (Vec::new(), 0);
    for range in done.chain(std::iter::once(weights.len()..0)) {
        missing.extend(std::mem::replace(&mut next, range.end)..range.start);
    }
    let rest = Vec::from_iter(missing.iter().map(|&unit| weights[unit]));
    let room = room(&rest);
    let tasks = pack(&rest, room);
    let stretches =
        tasks.into_iter().flat_map(|task| missing[task.units].chunk_by(|a, b| a + 1 == *b));
    let task = |stretch: &[usize]| {
        let units = stretch[0]..stretch[0] + stretch.len();
        let own = &weights[units.clone()];
        Assignment {
            units,
            weight: own.iter().sum(),
            cost: whole(own, room.start),
            ..Assignment::default()
        }
    };
    stretches.map(task).collect()
}

/// The tasks of a pass that spares `reducers` a small read from each file of `file_weights`, if
/// that pays. It points the reducers at the files that those will write, in order.
///
/// Each merges a group of the files for a range of the reducers. With G groups and K ranges, the
/// M × R reads become M × K + G × R, which is least where the two are equal.
pub(super) fn plan_merge(
    file_weights: &[u64],
    reducers: &mut [Assignment],
    room: Room,
) -> Option<Vec<Assignment>> {
    let (files, bytes) = (file_weights.len(), file_weights.iter().sum::<u64>());
    let reads = files * reducers.len();
    if bytes >= LEAST_GOOD_READ * reads as u64 {
        return None;
    }
    let tasks = bytes.div_ceil(room.heaviest).max(room.cores as u64);
    let best = (tasks as f64 * reducers.len() as f64 / files as f64).sqrt().round() as u64;
    let ranges = pack_into(
        &Vec::from_iter(reducers.iter().map(|task| task.weight)),
        room.start,
        best.clamp(1, tasks),
    );
    let groups = pack_into(file_weights, room.start, tasks.div_ceil(ranges.len() as u64));
    if files * ranges.len() + groups.len() * reducers.len() + LEAST_SPARED_READS * room.cores
        > reads
    {
        return None;
    }
    let mut merges = Vec::new();
    for range in ranges {
        let own = &mut reducers[range.units];
        let units = own[0].units.start..own[own.len() - 1].units.end;
        own.iter_mut().for_each(|task| task.run_files = merges.len()..merges.len() + groups.len());
        merges.extend(groups.iter().map(|group| {
            let weight = (range.weight as f64 * group.weight as f64 / bytes as f64) as u64;
            Assignment {
                units: units.clone(),
                run_files: group.units.clone(),
                weight,
                cost: weight + room.start,
                threads: 1,
            }
        }));
    }
    Some(merges)
}

/// About `count` tasks of equal weight.
fn pack_into(weights: &[u64], start: u64, count: u64) -> Vec<Assignment> {
    pack_up_to(weights, start, |rest, made| rest / count.saturating_sub(made as u64).max(1))
}

fn whole(weights: &[u64], start: u64) -> u64 {
    weights.iter().map(|weight| weight + start).sum()
}

/// `target` gives a task's weight from the weight that is left, and the number of tasks before it.
fn pack_up_to(weights: &[u64], start: u64, target: impl Fn(u64, usize) -> u64) -> Vec<Assignment> {
    let (mut rest, mut most) = (whole(weights, start), 0);
    let mut tasks: Vec<Assignment> = Vec::new();
    for (unit, &weight) in weights.iter().enumerate() {
        let cost = weight + start;
        match tasks.last_mut() {
            Some(task) if task.cost + cost / 2 <= most => {
                (task.units.end, task.weight, task.cost) =
                    (unit + 1, task.weight + weight, task.cost + cost);
            }
            _ => {
                most = target(rest, tasks.len());
                tasks.push(Assignment {
                    units: unit..unit + 1,
                    weight,
                    cost,
                    ..Assignment::default()
                });
            }
        }
        rest -= cost;
    }
    tasks
}

#[cfg(test)]
mod tests {
    use super::*;

    const LAPTOP: Room = Room { cores: 2, heaviest: 4 << 30, start: DEAR_START };

    #[test]
    fn many_small_units_share_a_few_tasks_in_order() {
        let tasks = pack(&[10_000; 5000], LAPTOP);
        assert!((4..=16).contains(&tasks.len()));
        assert!(tasks.iter().flat_map(|task| task.units.clone()).eq(0..5000));
    }

    #[test]
    fn even_tasks_are_one_to_a_core_until_they_grow_too_long() {
        let sizes = |units| {
            pack_evenly(&vec![32 << 20; units], LAPTOP).into_iter().map(|task| task.units.len())
        };
        assert!(sizes(30).eq([15, 15]));
        assert!(sizes(400).eq([100; 4]));
        assert!(sizes(1).eq([1]));
    }

    #[test]
    fn a_stage_is_brief_only_with_few_bytes_in_large_units() {
        assert!(is_brief(&[2 << 20; 5], 2));
        assert!(!is_brief(&[2 << 20; 17], 2));
        assert!(!is_brief(&[100; 5], 2));
    }

    #[test]
    fn a_few_units_each_get_their_own() {
        assert_eq!(pack(&[32 << 20; 3], LAPTOP).len(), 3);
        assert_eq!(pack(&[], LAPTOP).len(), 0);
    }

    #[test]
    fn through_a_merge_pass_each_reducer_still_gets_every_file_in_order() {
        let (mut random, mut merged) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..200 {
            let room =
                Room { cores: random.usize(1..30), heaviest: 1 << random.u32(22..32), ..LAPTOP };
            let files: Vec<u64> = (0..random.usize(..300)).map(|_| 1 << random.u32(..28)).collect();
            let units = random.u64(1..400);
            let mut reducers = pack(&vec![files.iter().sum::<u64>() / units; units as usize], room);
            let Some(merges) = plan_merge(&files, &mut reducers, room) else { continue };
            merged += 1;
            for Assignment { units, run_files, .. } in reducers {
                let own = &merges[run_files];
                assert!(
                    own.iter()
                        .all(|task| task.units.start <= units.start && units.end <= task.units.end)
                );
                assert!(own.iter().flat_map(|task| task.run_files.clone()).eq(0..files.len()));
            }
        }
        assert!((20..180).contains(&merged), "{merged}");
    }
}
