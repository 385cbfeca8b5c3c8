//! Holds records until they are sorted and written as runs.

use anyhow::{Context, Result, ensure};
use memmap2::MmapMut;

use super::radix;
use super::refine::{self, Entry};
use crate::RunWriter;
use crate::bytes::{PADDING, common_prefix, prefetch};
use crate::run::Packed;

const ENTRY_BYTES: usize = size_of::<Entry>();

/// Each record's value length stands in front of its key.
const HEADER_BYTES: usize = size_of::<u32>();

/// Entries address the region with 32 bits.
const MAX_CAPACITY: usize = u32::MAX as usize;

/// Below this size, clearing whole huge pages costs more than the page faults that they save.
const HUGE_PAGE_THRESHOLD: usize = 4 << 20;

/// How many records ahead the writer asks for memory; they lie in random order by then.
const PREFETCH_DISTANCE: usize = 12;

/// One region of memory, filled from both ends so that any mix of record sizes uses all of it.
///
/// ```text
/// | entries ─►      room for the sort's own copy of the entries      ◄─ records | padding |
/// ```
pub struct SortBuffer {
    region: MmapMut,
    count: usize,
    /// Where the newest record starts.
    records_start: usize,
}

impl SortBuffer {
    /// A buffer that uses at most `capacity` bytes.
    pub fn new(capacity: usize) -> Result<Self> {
        let capacity = capacity.clamp(PADDING, MAX_CAPACITY);
        let mut region = MmapMut::map_anon(capacity)
            .with_context(|| format!("cannot allocate a sort buffer of {capacity} bytes"))?;
        if capacity >= HUGE_PAGE_THRESHOLD {
            howdah_os::prefer_huge_pages(region.as_mut_ptr(), capacity);
        }
        Ok(Self { region, count: 0, records_start: capacity - PADDING })
    }

    /// The least capacity that holds this one record.
    pub fn capacity_for(key: &[u8], value: &[u8]) -> Result<usize> {
        let capacity = 2 * ENTRY_BYTES + HEADER_BYTES + key.len() + value.len() + PADDING;
        ensure!(capacity < MAX_CAPACITY, "a record with its sort key exceeds the limit of 4 GiB");
        Ok(capacity)
    }

    /// The most memory that the buffer uses.
    pub fn capacity(&self) -> usize {
        self.region.len()
    }

    /// The number of records held.
    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether no record is held.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Copies a record in, or returns false if there is no room for it.
    #[inline(always)]
    #[must_use]
    pub fn try_push(&mut self, partition: u32, key: &[u8], value: &[u8]) -> bool {
        let size = HEADER_BYTES + key.len() + value.len();
        if 2 * ENTRY_BYTES * (self.count + 1) + size > self.records_start {
            return false;
        }
        self.records_start -= size;
        let region = &mut self.region[..];
        let (header, rest) = region[self.records_start..][..size].split_at_mut(HEADER_BYTES);
        header.copy_from_slice(&(value.len() as u32).to_ne_bytes());
        rest[..key.len()].copy_from_slice(key);
        rest[key.len()..].copy_from_slice(value);

        let key_start = (self.records_start + HEADER_BYTES) as u32;
        let entry = Entry { rank: partition.into(), key_start, key_length: key.len() as u32 };
        region[self.count * ENTRY_BYTES..][..ENTRY_BYTES]
            .copy_from_slice(bytemuck::bytes_of(&entry));
        self.count += 1;
        true
    }

    /// Sorts the records, writes a run for each partition that has any, and empties the buffer.
    pub fn spill(&mut self, writer: &mut RunWriter) -> Result<()> {
        let usual_size = (self.region.len() - self.records_start) / self.count.max(1);
        let entries_end = 2 * self.count * ENTRY_BYTES;
        let (entries, records) = self.region.split_at_mut(entries_end);
        let (entries, spare) =
            bytemuck::cast_slice_mut::<_, Entry>(entries).split_at_mut(self.count);
        for entry in &mut *entries {
            entry.key_start -= entries_end as u32;
        }
        radix::sort(entries, spare);
        for run in entries.chunk_by_mut(|a, b| a.rank == b.rank) {
            let partition = run[0].rank as u32;
            refine::sort(run, spare, records);
            write_run(run, records, usual_size, writer)?;
            writer.end_run(partition)?;
        }
        self.count = 0;
        self.records_start = self.region.len() - PADDING;
        Ok(())
    }
}

fn write_run(
    entries: &[Entry],
    records: &[u8],
    usual_size: usize,
    writer: &mut RunWriter,
) -> Result<()> {
    let mut previous = Packed { bytes: records, key_length: 0, value_length: 0 };
    for (index, entry) in entries.iter().enumerate() {
        if let Some(ahead) = entries.get(index + PREFETCH_DISTANCE) {
            let start = ahead.key_start as usize - HEADER_BYTES;
            // A short record is copied with what follows it.
            for offset in [0, usual_size / 2, usual_size.max(PADDING + usual_size / 2)] {
                prefetch(records, start + offset);
            }
        }
        let with_header = &records[entry.key_start as usize - HEADER_BYTES..];
        let (header, bytes) = with_header.split_first_chunk().expect("a header precedes each key");
        let key_length = entry.key_length as usize;
        let record =
            Packed { bytes, key_length, value_length: u32::from_ne_bytes(*header) as usize };
        writer.push(
            common_prefix(previous.bytes, bytes, key_length.min(previous.key_length)),
            record,
        )?;
        previous = record;
    }
    Ok(())
}
