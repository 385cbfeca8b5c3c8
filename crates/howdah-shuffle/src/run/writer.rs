//! Writes runs, one after another, into a file.

use std::io::Write;
use std::mem::take;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use fs_err::File;

use super::layout::{BlockInfo, Extent, Page, RunLayout, Span};
use super::reader::{CheckedFile, RunFile};
use super::record::{self, Packed};
use crate::bytes::common_prefix;
use crate::partition::MAX_SAMPLE_KEY_BYTES;

/// The merge decodes about one block of each run twice for every slice, so blocks are small.
const BLOCK_WEIGHT: usize = 8 << 10;

/// What a record weighs besides its key and value, so that empty records fill a block too.
const RECORD_WEIGHT: usize = 3;

/// A reader holds one extent's index for each run, however long the run is.
const INDEX_BYTES: usize = 4 << 10;

/// Spills times partitions can be millions of runs, so their layouts are written out in pages.
const PAGE_RUNS: usize = 128;

const WRITE_BYTES: usize = 256 << 10;

/// The disk's blocks are set aside so many bytes at a time.
const RESERVED_BYTES: u64 = 2 << 20;

/// That begins here, so that the blocks left over at the end are a small part of any file.
const FIRST_RESERVED: u64 = 4 * RESERVED_BYTES;

/// Takes sorted records, a run at a time.
pub struct RunWriter {
    file: File,
    /// Bytes that belong at position `written` of the file.
    pending: Vec<u8>,
    written: u64,
    /// Where the open block starts in `pending`, and its weight. No block is open at weight 0.
    block_start: usize,
    block_weight: usize,
    /// How many records the run had before that block.
    records_before_block: u64,
    /// The open block's fence, and how much of it the index's previous fence has.
    fence: Vec<u8>,
    fence_shared: usize,
    extent_start: u64,
    extent_fence: Box<[u8]>,
    index: Vec<u8>,
    run: RunLayout,
    page: Vec<RunLayout>,
    directory: Vec<Page>,
}

impl RunWriter {
    /// Creates a file for other processes to read.
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self::new(File::options().read(true).write(true).create_new(true).open(path)?))
    }

    /// Creates a nameless file in `directory`, which vanishes with the last of its runs.
    pub fn temporary(directory: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(directory)
            .with_context(|| format!("cannot create a file in {}", directory.display()))?;
        Ok(Self::new(File::from_parts(file, directory)))
    }

    fn new(file: File) -> Self {
        Self {
            file,
            pending: Vec::new(),
            written: 0,
            block_start: 0,
            block_weight: 0,
            records_before_block: 0,
            fence: Vec::new(),
            fence_shared: 0,
            extent_start: 0,
            extent_fence: Box::default(),
            index: Vec::new(),
            run: RunLayout::default(),
            page: Vec::new(),
            directory: Vec::new(),
        }
    }

    /// The size of the runs so far.
    pub fn size(&self) -> u64 {
        self.written + self.pending.len() as u64
    }

    /// Adds a record whose key has exactly `shared` bytes in common with the run's previous key.
    #[inline(always)]
    pub(crate) fn push(&mut self, shared: usize, record: Packed<'_>) -> Result<()> {
        if self.block_weight == 0 {
            self.begin_block(&record.bytes[..record.key_length.min(shared + 1)]);
        }
        record::encode(&mut self.pending, shared, record);
        self.run.records += 1;
        self.block_weight += RECORD_WEIGHT + record.key_length + record.value_length;
        if self.block_weight >= BLOCK_WEIGHT { self.end_block() } else { Ok(()) }
    }

    /// Closes the run that holds the records pushed since the last one.
    pub(crate) fn end_run(&mut self, partition: u32) -> Result<()> {
        if self.block_weight > 0 {
            self.end_block()?;
        }
        if !self.index.is_empty() {
            self.end_extent();
        }
        self.page.push(RunLayout { partition, ..take(&mut self.run) });
        if self.page.len() == PAGE_RUNS { self.end_page() } else { Ok(()) }
    }

    /// Completes the file.
    pub fn finish(mut self) -> Result<RunFile> {
        self.end_page()?;
        let directory = self.append(&postcard::to_vec(&self.directory)?);
        let trailer = [&directory.length.to_le_bytes()[..], &directory.crc.to_le_bytes()].concat();
        self.pending.extend_from_slice(&trailer);
        self.pending.extend(crc32fast::hash(&trailer).to_le_bytes());
        self.file.write_all(&self.pending)?;
        Ok(RunFile {
            file: Arc::new(CheckedFile(Box::new(self.file))),
            pages: self.directory,
            directory,
        })
    }

    fn begin_block(&mut self, fence: &[u8]) {
        self.block_start = self.pending.len();
        self.records_before_block = self.run.records;
        self.fence_shared = common_prefix(&self.fence, fence, fence.len().min(self.fence.len()));
        fence.clone_into(&mut self.fence);
        if self.index.is_empty() {
            self.extent_fence = fence[..fence.len().min(MAX_SAMPLE_KEY_BYTES)].into();
        }
    }

    fn end_block(&mut self) -> Result<()> {
        let block = &self.pending[self.block_start..];
        let weight = take(&mut self.block_weight) as u32;
        let records = (self.run.records - self.records_before_block) as u32;
        let info =
            BlockInfo { length: block.len() as u32, weight, records, crc: crc32fast::hash(block) };
        let key_length = self.fence.len();
        self.fence.extend_from_slice(bytemuck::bytes_of(&info));
        let entry = Packed { bytes: &self.fence, key_length, value_length: size_of_val(&info) };
        record::encode(&mut self.index, self.fence_shared, entry);
        self.fence.truncate(key_length);
        self.run.weight += u64::from(weight);
        self.run.heaviest_block = self.run.heaviest_block.max(weight);

        if self.index.len() >= INDEX_BYTES {
            self.end_extent();
        }
        if self.pending.len() >= WRITE_BYTES {
            // Whole, aligned steps let the kernel use large pages and never touch one twice.
            let whole = self.pending.len() - self.pending.len() % WRITE_BYTES;
            let [start, end] = [self.written, self.written + whole as u64]
                .map(|offset| offset.next_multiple_of(RESERVED_BYTES).max(FIRST_RESERVED));
            if start < end {
                howdah_os::reserve_blocks(self.file.file(), start..end);
            }
            self.file.write_all(&self.pending[..whole])?;
            self.pending.drain(..whole);
            self.written += whole as u64;
        }
        Ok(())
    }

    fn end_extent(&mut self) {
        let (start, bytes) = (self.extent_start, take(&mut self.index));
        let index = self.append(&bytes);
        self.run.extents.push(Extent { fence: take(&mut self.extent_fence), start, index });
        // Each index is read on its own, so its first fence is stored whole.
        self.fence.clear();
    }

    fn end_page(&mut self) -> Result<()> {
        let partitions = self.page.iter().map(|run| run.partition);
        if let Some((least, most)) = partitions.clone().min().zip(partitions.max()) {
            let span = self.append(&postcard::to_vec(&self.page)?);
            self.directory.push(Page { partitions: least..most + 1, span });
            self.page.clear();
        }
        Ok(())
    }

    /// Appends something other than a block. The next extent starts after it.
    fn append(&mut self, bytes: &[u8]) -> Span {
        let span =
            Span { start: self.size(), length: bytes.len() as u64, crc: crc32fast::hash(bytes) };
        self.pending.extend_from_slice(bytes);
        self.extent_start = self.size();
        span
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;
    use crate::SortBuffer;

    #[test]
    fn a_file_takes_little_more_of_the_disk_than_its_size() {
        let directory = tempfile::tempdir().unwrap();
        for records in [300, 2200, 8500] {
            let path = directory.path().join(records.to_string());
            let mut buffer = SortBuffer::new(16 << 20).unwrap();
            assert!((0..records).all(|_| buffer.try_push(0, b"key", &[7; 1024])));
            let mut writer = RunWriter::create(&path).unwrap();
            buffer.spill(&mut writer).unwrap();
            writer.finish().unwrap();
            let file = path.metadata().unwrap();
            assert!(file.blocks() * 512 <= file.len() * 5 / 4, "{records}");
        }
    }
}
