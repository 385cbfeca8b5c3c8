//! Run files. No mutation gets past their checksums, so the input says what to write and how to
//! harm it.

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use howdah_shuffle::{
    Cuts, Damaged, MergeBudget, RunFile, RunWriter, SortBuffer, SortedInput, Stored,
};

use crate::Target;

/// The first line is the harm, as triples of an offset from the end and bits to flip, after a count
/// of bytes to cut. Each other is a record, whose first byte gives its partition, its size and any
/// spill.
pub(crate) const RUN_FILES: Target = Target {
    name: "run-files",
    run: run_file,
    seeds: || {
        [
            &b"\0\n\x01ab\n\x82abc\n\x7dab\n\x7d"[..],
            b"\0\x20\0\x01\n\x7cb\n\xfca\n\x7cb",
            b"\x03\n\0",
        ]
        .map(Vec::from)
        .into()
    },
};

const PARTITIONS: u32 = 3;

type Record = (u32, Vec<u8>, Vec<u8>);

struct InMemory(Vec<u8>);

impl Stored for InMemory {
    fn name(&self) -> String {
        "memory".to_owned()
    }

    fn length(&self) -> Result<u64> {
        Ok(self.0.len() as u64)
    }

    fn fill(&self, out: &mut [u8], offset: u64) -> Result<()> {
        let bytes = self.0.get(offset as usize..).and_then(|rest| rest.get(..out.len()));
        bytes.map(|bytes| out.copy_from_slice(bytes)).context(Damaged(self.name()))
    }
}

fn run_file(input: &[u8]) {
    let directory = tempfile::tempdir().expect("there is room");
    let _ = read(input.to_vec(), directory.path());

    let mut lines = input.split(|&byte| byte == b'\n');
    let Some((cut, flips)) = lines.next().and_then(<[u8]>::split_first) else { return };
    let (whole, mut records) = write(lines, &directory.path().join("runs")).expect("there is room");
    let mut harmed = whole[..whole.len().saturating_sub(usize::from(*cut))].to_vec();
    for &[low, high, bits] in flips.as_chunks().0 {
        let from_end = usize::from(u16::from_le_bytes([low, high]));
        harmed.iter_mut().nth_back(from_end).into_iter().for_each(|byte| *byte ^= bits);
    }
    records.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
    match read(harmed.clone(), directory.path()) {
        Ok(found) => assert!(found == records),
        Err(error) => assert!(harmed != whole && error.is::<Damaged>(), "{error:#}"),
    }
}

fn write<'a>(lines: impl Iterator<Item = &'a [u8]>, path: &Path) -> Result<(Vec<u8>, Vec<Record>)> {
    let (mut writer, mut buffer, mut records) =
        (RunWriter::create(path)?, SortBuffer::new(64 << 10)?, Vec::new());
    for (number, (&first, key)) in lines.filter_map(<[u8]>::split_first).enumerate() {
        let (partition, value) =
            (u32::from(first) % PARTITIONS, vec![number as u8; usize::from(first & 0x7c) * 40]);
        if first >= 0x80 || !buffer.try_push(partition, key, &value) {
            buffer.spill(&mut writer)?;
            assert!(buffer.try_push(partition, key, &value));
        }
        records.push((partition, key.to_vec(), value));
    }
    buffer.spill(&mut writer)?;
    writer.finish()?;
    Ok((std::fs::read(path)?, records))
}

fn read(bytes: Vec<u8>, scratch: &Path) -> Result<Vec<Record>> {
    let (files, records) = ([RunFile::over(InMemory(bytes))?], Mutex::new(Vec::new()));
    for runs in howdah_shuffle::partitions(&files, 0..PARTITIONS) {
        let ((partition, runs), budget) = (runs?, MergeBudget { memory: 1 << 20, threads: 1 });
        SortedInput::new(runs, budget, scratch)?.0.share_out(
            Cuts::Nowhere,
            &records,
            |stretch, turn| {
                while stretch.next_stretch()? {
                    while stretch.advance()? {
                        let record = stretch.record();
                        turn.take()?.push((partition, record.key.to_vec(), record.value.to_vec()));
                    }
                }
                Ok(())
            },
        )?;
    }
    Ok(records.into_inner()?)
}
