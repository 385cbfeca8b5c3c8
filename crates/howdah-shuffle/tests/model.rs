//! Holds the shuffle to a stable sort in memory.

use std::path::Path;

use anyhow::{Result, ensure};
use fastrand::Rng;
use howdah_shuffle::{MergeBudget, Run, RunFile, RunWriter, SortBuffer, SortedInput, partitions};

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

fn read(path: &Path, partition: u32, budget: MergeBudget) -> Result<(Vec<Pair>, u64)> {
    let runs = runs_of(path, partition)?;
    let (input, cost) = SortedInput::new(runs, budget, path.parent().unwrap())?;
    let mut all = Vec::new();
    input.for_each_slice(
        |mut merge, pairs: &mut Vec<Pair>| {
            while let Some(record) = merge.next_record()? {
                assert_eq!(
                    record.repeats_key,
                    pairs.last().is_some_and(|last| last.0 == record.key)
                );
                pairs.push((record.key.to_vec(), record.value.to_vec()));
            }
            Ok(())
        },
        |pairs| {
            assert!(!pairs.is_empty());
            all.append(pairs);
            Ok(())
        },
    )?;
    assert_eq!(input.records(), all.len() as u64);
    Ok((all, cost.passes))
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
    let mut consumed = 0;
    let consume = |_: &mut ()| {
        consumed += 1;
        ensure!(consumed < 3, "the third slice");
        Ok(())
    };
    let error = input.for_each_slice(|_, _| Ok(()), consume).unwrap_err();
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
