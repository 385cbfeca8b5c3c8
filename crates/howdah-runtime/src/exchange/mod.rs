//! How run files get from one task to another.
//!
//! If the work directory is remote, a task sorts on its own disk, and uploads its run file
//! [compressed](packed). A merge makes many small reads, so a reader first [copies](mirror) its
//! share of each file to its own disk, in a few large ones.

mod mirror;
mod on_disk;
mod packed;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use howdah_io::{Location, at_once};
use howdah_shuffle::RunFile;
use howdah_shuffle::partition::KeyRange;

use mirror::{Mirror, Spool};
use packed::Packed;
pub(crate) use packed::upload;

/// A smaller read from a remote store takes longer to begin than to do.
pub(crate) const LEAST_GOOD_READ: u64 = 4 << 20;

/// Opens `files`, to read the `keys` of the `partitions`. Copies go into the directory `scratch`.
pub(crate) fn open(
    files: &[Location],
    partitions: Range<u32>,
    keys: &KeyRange,
    scratch: &Path,
) -> Result<Vec<RunFile>> {
    let Some(remote) = files.first().filter(|file| file.is_remote()) else {
        return on_disk::open(files);
    };
    let spool = Arc::new(Spool::create(scratch)?);
    at_once::try_map(remote, files, |file| {
        let copy = || {
            let packed = Packed::open(file)?;
            let ranges = RunFile::over(packed.clone())?.bytes_for(partitions.clone(), keys)?;
            RunFile::over(Mirror::copy(&packed, ranges, spool.clone())?)
        };
        copy().with_context(|| format!("cannot fetch the sorted records in {file}"))
    })
}

#[cfg(test)]
mod tests {
    use howdah_shuffle::partition::KeySample;
    use howdah_shuffle::{MergeBudget, RunWriter, SortBuffer, SortedInput};

    use super::*;

    /// The run file that merging `keys` of `partition` gives.
    fn merged(file: RunFile, partition: u32, keys: &KeyRange, path: &Path) -> Vec<u8> {
        let (_, runs) =
            howdah_shuffle::partitions(&[file], partition..partition + 1).next().unwrap().unwrap();
        let runs = runs.iter().filter_map(|run| run.within(keys).unwrap()).collect();
        let budget = MergeBudget { memory: 64 << 20, threads: 1 };
        let mut writer = RunWriter::create(path).unwrap();
        SortedInput::new(runs, budget, path).unwrap().0.write_run(0, &mut writer).unwrap();
        writer.finish().unwrap();
        std::fs::read(path).unwrap()
    }

    #[test]
    fn a_mirror_holds_all_that_its_keys_need_and_little_else() {
        let directory = tempfile::tempdir().unwrap();
        let path = |name: &str| Location::new(directory.path().join(name)).unwrap();
        let (mut random, mut sample) = (fastrand::Rng::with_seed(1), KeySample::new(9));
        let mut writer = RunWriter::create(&path("plain")).unwrap();
        for spill in 0..2 {
            let mut buffer = SortBuffer::new(64 << 20).unwrap();
            for record in 0..30_000 {
                // Long shared heads make for short extents.
                let key = format!(
                    "{:03}{}{}",
                    random.u16(..300),
                    "x".repeat(random.usize(..700)),
                    random.u8(..)
                );
                let value: Vec<u8> = (0..400).map(|_| random.u8(..)).collect();
                sample.offer_record(spill * 100_000 + record, key.as_bytes());
                assert!(buffer.try_push(random.u32(..2), key.as_bytes(), &value));
            }
            buffer.spill(&mut writer).unwrap();
        }
        let size = writer.size();
        writer.finish().unwrap();
        upload(&path("plain"), &path("packed")).unwrap();

        for (index, keys) in sample.into_ranges().iter().enumerate() {
            let (packed, partition) = (Packed::open(&path("packed")).unwrap(), index as u32 % 2);
            let ranges = RunFile::over(packed.clone())
                .unwrap()
                .bytes_for(partition..partition + 1, keys)
                .unwrap();
            assert!(ranges.iter().map(|range| range.end - range.start).sum::<u64>() < size / 3);
            let spool = Arc::new(Spool::create(directory.path()).unwrap());
            let mirror = RunFile::over(Mirror::copy(&packed, ranges, spool).unwrap()).unwrap();
            let expected = merged(
                RunFile::open(&path("plain")).unwrap(),
                partition,
                keys,
                &path(&format!("a{index}")),
            );
            assert!(
                expected.len() > 1 << 19
                    && expected == merged(mirror, partition, keys, &path(&format!("b{index}")))
            );
        }
    }
}
