//! Holds the shuffle to a stable sort in memory.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use fastrand::Rng;
use howdah_shuffle::partition::KeySample;
use howdah_shuffle::{
    Cuts, FoldBatch, FoldTable, Folder, MergeBudget, Run, RunFile, RunWriter, SortBuffer,
    SortedInput, partitions,
};

type Pair = (Vec<u8>, Vec<u8>);

fn random_key(random: &mut Rng, shape: usize) -> Vec<u8> {
    let mut text = |alphabet: &[u8], most: usize| -> Vec<u8> {
        (0..random.usize(..=most)).map(|_| *random.choice(alphabet).unwrap()).collect()
    };
    match shape {
        0 => text(b"\0\x01ab\xff", 4),
        1 => text(b"\0\0\0\0\0a", 30),
        2 => [&[b'x'; 200][..], &text(b"ab", 16)].concat(),
        3 => b"one hot key".to_vec(),
        4 => text(b"abcdefghijklmnopqrstuvwxyz", 12),
        // These differ around the greatest depth that a code of the merge can express.
        _ => [&[b'y'; 49_140][..], &text(b"yyz", 14)].concat(),
    }
}

fn write(path: &Path, records: &[(u32, Pair)], capacity: usize) {
    let mut writer = RunWriter::create(path).unwrap();
    let mut buffer = SortBuffer::new(capacity).unwrap();
    for (partition, (key, value)) in records {
        if !buffer.try_push(*partition, key, value) {
            buffer.spill(&mut writer).unwrap();
            buffer = SortBuffer::new(capacity.max(SortBuffer::capacity_for(key, value).unwrap()))
                .unwrap();
            assert!(buffer.try_push(*partition, key, value));
        }
    }
    buffer.spill(&mut writer).unwrap();
    writer.finish().unwrap();
}

fn runs_of(path: &Path, partition: u32) -> Result<Vec<Run>> {
    Ok(partitions(&[RunFile::open(path)?], partition..partition + 1).next().unwrap()?.1)
}

/// The records of each stretch, and the number of extra passes.
fn merge(runs: Vec<Run>, cuts: Cuts, budget: MergeBudget) -> Result<(Vec<Vec<Pair>>, u64)> {
    let (input, cost) = SortedInput::new(runs, budget, &std::env::temp_dir())?;
    let all = Mutex::new(Vec::new());
    input.share_out(cuts, &all, |stretches, turn| {
        while stretches.next_stretch()? {
            let mut pairs: Vec<Pair> = Vec::new();
            while stretches.advance()? {
                let record = stretches.record();
                let is_repeat = pairs.last().is_some_and(|last| last.0 == record.key);
                assert!(record.repeats_key.is_none_or(|repeats| repeats == is_repeat));
                let is_known = record.repeats_key.is_some() || pairs.is_empty();
                assert!(is_known || !matches!(cuts, Cuts::Anywhere));
                pairs.push((record.key.to_vec(), record.value.to_vec()));
            }
            assert_eq!(pairs.is_empty(), input.records() == 0);
            turn.take()?.push(pairs);
        }
        Ok(())
    })?;
    let all = all.into_inner().unwrap();
    assert_eq!(input.records(), all.iter().map(Vec::len).sum::<usize>() as u64);
    Ok((all, cost.passes))
}

fn read(path: &Path, partition: u32, budget: MergeBudget) -> Result<(Vec<Pair>, u64)> {
    let (stretches, passes) = merge(runs_of(path, partition)?, Cuts::Anywhere, budget)?;
    Ok((stretches.concat(), passes))
}

#[test]
fn stretches_end_only_between_groups() {
    let scratch = tempfile::tempdir().unwrap();
    let mut most_stretches = 0;
    for seed in 0..12 {
        let mut random = Rng::with_seed(seed);
        // Groups of every size, from one record to several slices.
        let mut records: Vec<(u32, Pair)> = (0..40_000_u32)
            .map(|index| {
                let group = 60_000_f64.powf(random.f64().powi(seed as i32 % 4 + 1)) as u16;
                let key = [&group.to_be_bytes()[..], &[random.u8(..2)]].concat();
                (0, (key, index.to_be_bytes().repeat(30)))
            })
            .collect();
        let path = scratch.path().join(seed.to_string());
        write(&path, &records, 1 << 20);
        records.sort();
        let budget = MergeBudget { memory: 64 << 20, threads: random.usize(1..6) };
        let by_head = Cuts::BetweenGroups(|_| Ok(2));
        for (cuts, head) in [(Cuts::BetweenKeys, 3), (by_head, 2), (Cuts::Nowhere, 0)] {
            let (stretches, _) = merge(runs_of(&path, 0).unwrap(), cuts, budget).unwrap();
            assert!(stretches.iter().flatten().eq(records.iter().map(|record| &record.1)));
            for [before, after] in stretches.array_windows() {
                assert_ne!(before.last().unwrap().0[..head], after[0].0[..head], "seed {seed}");
            }
            most_stretches = most_stretches.max(stretches.len());
        }
    }
    assert!(most_stretches > 1);
}

#[test]
fn the_ranges_of_a_sample_hold_each_record_once_and_in_order() {
    let scratch = tempfile::tempdir().unwrap();
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let count = random.choice([0, 3, 500, 30_000]).unwrap();
        let mut records: Vec<(u32, Pair)> = (0..count)
            .map(|index: u32| {
                (0, (random_key(&mut random, seed as usize % 5), index.to_be_bytes().repeat(50)))
            })
            .collect();
        let path = scratch.path().join(seed.to_string());
        write(&path, &records, random.choice([100 << 10, 16 << 20]).unwrap());

        let partitions = random.u32(1..9);
        let mut samples = [(); 2].map(|()| KeySample::new(partitions));
        for ((_, (key, _)), place) in records.iter().zip(0..) {
            samples[random.usize(..2)].offer_record(place, key);
        }
        let [mut sample, other] = samples;
        sample.absorb(other);
        let (runs, mut all) = (runs_of(&path, 0).unwrap(), Vec::new());
        for keys in sample.into_ranges() {
            let runs = runs.iter().filter_map(|run| run.within(&keys).unwrap()).collect();
            let memory = random.choice([200 << 10, 64 << 20]).unwrap();
            let part = merge(runs, Cuts::Anywhere, MergeBudget { memory, threads: 2 }).unwrap().0;
            if seed % 5 == 4 && count == 30_000 {
                let share = part.concat().len() as f64 * f64::from(partitions) / 30_000.0;
                assert!((0.3..1.7).contains(&share), "seed {seed}: {share}");
            }
            all.extend(part.concat());
        }
        records.sort();
        assert!(all.iter().eq(records.iter().map(|record| &record.1)), "seed {seed}");
    }
}

/// Lists the values of each key, which shows any that is lost, doubled or out of order.
#[derive(Default)]
struct Lister {
    spilled: BTreeMap<Vec<u8>, Vec<u32>>,
    spills: usize,
}

impl Folder<u32> for Lister {
    type State = Vec<u32>;

    fn start(&mut self, value: u32) -> Vec<u32> {
        vec![value]
    }

    fn add(&mut self, state: &mut Vec<u32>, value: u32) -> Result<()> {
        state.push(value);
        Ok(())
    }

    fn size(&mut self, state: &Vec<u32>) -> usize {
        4 * state.len()
    }

    fn spill(&mut self, key: &[u8], state: &Vec<u32>) -> Result<()> {
        self.spilled.entry(key.to_vec()).or_default().extend(state);
        self.spills += 1;
        Ok(())
    }
}

#[test]
fn a_fold_table_keeps_each_value_in_order_whatever_its_memory() {
    for seed in 0..20 {
        let mut random = Rng::with_seed(seed);
        let memory = [1, 50 << 10, 400 << 10, 64 << 20][seed as usize / 5];
        let (mut table, mut batch) = (FoldTable::new(memory), FoldBatch::default());
        let (mut lister, mut model) = (Lister::default(), BTreeMap::<_, Vec<u32>>::new());
        for value in 0..60_000 {
            let key = random_key(&mut random, seed as usize % 5);
            if batch.push(&key, value) {
                table.absorb(&mut batch, &mut lister).unwrap();
            }
            model.entry(key).or_default().push(value);
        }
        table.absorb(&mut batch, &mut lister).unwrap();
        table.spill(&mut lister).unwrap();
        assert!(lister.spilled == model, "seed {seed}");
        // Even the one hot key outgrows a small table, by what its state owns.
        assert_eq!(lister.spills == model.len(), memory == 64 << 20, "seed {seed}");
    }
}

#[test]
fn equals_a_stable_sort_whatever_the_buffers_and_threads() {
    let mut most_passes = 0;
    for seed in 0..120 {
        let mut random = Rng::with_seed(seed);
        let shape = seed as usize % 6;
        let partitions = random.choice([1, 1, 3]).unwrap();
        let count = random.usize(..if shape == 5 { 60 } else { 20_000 });
        let mut records: Vec<(u32, Pair)> = (0..count)
            .map(|index| {
                let padding = if random.u32(..2000) == 0 { 70_000 } else { random.usize(..150) };
                let value = [index.to_string().into_bytes(), vec![b'.'; padding]].concat();
                (random.u32(..partitions), (random_key(&mut random, shape), value))
            })
            .collect();
        if random.u32(..5) == 0 {
            records.sort();
        }
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("runs");
        write(&path, &records, random.choice([20 << 10, 300 << 10, 16 << 20]).unwrap());

        records.sort_by(|(_, a), (_, b)| a.0.cmp(&b.0));
        for partition in 0..partitions {
            let memory = random.choice([1 << 10, 600 << 10, 64 << 20]).unwrap();
            let (merged, passes) =
                read(&path, partition, MergeBudget { memory, threads: 3 }).unwrap();
            let expected =
                records.iter().filter(|record| record.0 == partition).map(|record| &record.1);
            assert!(merged.iter().eq(expected), "seed {seed}");
            most_passes = most_passes.max(passes);
        }
    }
    assert!(most_passes >= 3);
}

fn numbered(count: u32) -> Vec<(u32, Pair)> {
    (0..count).map(|number| (0, (number.to_string().into_bytes(), vec![b'v'; 50]))).collect()
}

#[test]
fn any_flipped_bit_or_cut_is_an_error() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("runs");
    write(&path, &numbered(400), 16 << 10);
    let whole = std::fs::read(&path).unwrap();
    let budget = MergeBudget { memory: 64 << 20, threads: 1 };
    for at in (0..whole.len()).filter(|at| at % 41 == 0 || at + 150 > whole.len()) {
        let mut flipped = whole.clone();
        flipped[at] ^= 1 << (at % 8);
        for damaged in [&flipped[..], &whole[..at]] {
            std::fs::write(&path, damaged).unwrap();
            assert!(read(&path, 0, budget).is_err(), "byte {at}");
        }
    }
}

#[test]
fn an_error_stops_every_thread() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("runs");
    write(&path, &numbered(200_000), 4 << 20);
    let budget = MergeBudget { memory: 64 << 20, threads: 4 };
    let (input, _) = SortedInput::new(runs_of(&path, 0).unwrap(), budget, scratch.path()).unwrap();
    let consumed = Mutex::new(0);
    let result = input.share_out(Cuts::Anywhere, &consumed, |stretches, turn| {
        while stretches.next_stretch()? {
            let mut consumed = turn.take()?;
            *consumed += 1;
            ensure!(*consumed < 3, "the third slice");
        }
        Ok(())
    });
    let (error, consumed) = (result.unwrap_err(), consumed.into_inner().unwrap());
    assert_eq!((error.to_string().as_str(), consumed), ("the third slice", 3));
}

#[test]
fn hundreds_of_partitions_each_get_their_own_runs() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("runs");
    let records: Vec<_> =
        numbered(5000).into_iter().zip(0..).map(|((_, pair), n)| (n * 2 % 700, pair)).collect();
    write(&path, &records, 100 << 10);
    let budget = MergeBudget { memory: 64 << 20, threads: 1 };
    let files = [RunFile::open(&path).unwrap(), RunFile::open(&path).unwrap()];
    let counts = partitions(&files, 3..900).map(|loaded| {
        let (partition, runs) = loaded.unwrap();
        (partition, SortedInput::new(runs, budget, scratch.path()).unwrap().0.records() as usize)
    });
    let in_both = |partition| 2 * records.iter().filter(|record| record.0 == partition).count();
    assert!(counts.eq((3..900).map(|partition| (partition, in_both(partition)))));
}

#[test]
fn the_index_does_not_repeat_long_keys() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("runs");
    let records: Vec<_> = (0..20).map(|byte| (0, (vec![byte; 100_000], Vec::new()))).collect();
    write(&path, &records, 16 << 20);
    assert!(path.metadata().unwrap().len() < 2_001_000);
}
