//! Writes runs, one after another, into a file.

use std::io::Write;
use std::mem::take;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use fs_err::File;

use super::layout::{BlockInfo, Extent, RunLayout, Span};
use super::reader::{Run, RunFile};
use super::record::{self, Packed};
use crate::bytes::common_prefix;

/// The merge decodes about one block of each run twice for every slice, so blocks are small.
const BLOCK_WEIGHT: usize = 8 << 10;

/// What a record weighs besides its key and value, so that empty records fill a block too.
const RECORD_WEIGHT: usize = 3;

/// A reader holds one extent's index for each run, however long the run is.
const INDEX_BYTES: usize = 4 << 10;

const WRITE_BYTES: usize = 256 << 10;

/// Takes sorted records, a run at a time.
pub struct RunWriter {
    file: File,
    /// Bytes that belong at position `written` of the file.
    pending: Vec<u8>,
    written: u64,
    /// Where the open block starts in `pending`, and its weight. No block is open at weight 0.
    block_start: usize,
    block_weight: usize,
    /// The open block's first key, and how much of it the index's previous key has.
    block_key: Vec<u8>,
    block_key_shared: usize,
    extent_start: u64,
    index: Vec<u8>,
    run: RunLayout,
    directory: Vec<RunLayout>,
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
            block_key: Vec::new(),
            block_key_shared: 0,
            extent_start: 0,
            index: Vec::new(),
            run: RunLayout::default(),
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
            self.begin_block(&record.bytes[..record.key_length]);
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
        self.directory.push(RunLayout { partition, ..take(&mut self.run) });
        Ok(())
    }

    /// Completes the file, and returns its runs in the order written.
    pub fn finish(mut self) -> Result<Vec<Run>> {
        let directory = postcard::to_stdvec(&self.directory)?;
        self.pending.extend_from_slice(&directory);
        self.pending.extend_from_slice(&(directory.len() as u64).to_le_bytes());
        self.pending.extend_from_slice(&crc32fast::hash(&directory).to_le_bytes());
        self.file.write_all(&self.pending)?;
        let file = Arc::new(RunFile(self.file));
        Ok(self.directory.into_iter().map(|layout| Run { file: file.clone(), layout }).collect())
    }

    fn begin_block(&mut self, key: &[u8]) {
        self.block_start = self.pending.len();
        self.block_key_shared =
            common_prefix(&self.block_key, key, key.len().min(self.block_key.len()));
        key.clone_into(&mut self.block_key);
    }

    fn end_block(&mut self) -> Result<()> {
        let block = &self.pending[self.block_start..];
        let weight = take(&mut self.block_weight) as u32;
        let info = BlockInfo { length: block.len() as u32, weight, crc: crc32fast::hash(block) };
        let key_length = self.block_key.len();
        self.block_key.extend_from_slice(bytemuck::bytes_of(&info));
        let entry = Packed { bytes: &self.block_key, key_length, value_length: size_of_val(&info) };
        record::encode(&mut self.index, self.block_key_shared, entry);
        self.block_key.truncate(key_length);
        self.run.weight += u64::from(weight);
        self.run.heaviest_block = self.run.heaviest_block.max(weight);

        if self.index.len() >= INDEX_BYTES {
            self.end_extent();
        }
        if self.pending.len() >= WRITE_BYTES {
            // Whole, aligned steps let the kernel use large pages and never touch one twice.
            let whole = self.pending.len() - self.pending.len() % WRITE_BYTES;
            self.file.write_all(&self.pending[..whole])?;
            self.pending.drain(..whole);
            self.written += whole as u64;
        }
        Ok(())
    }

    fn end_extent(&mut self) {
        let crc = crc32fast::hash(&self.index);
        let index = Span { start: self.size(), length: self.index.len() as u64, crc };
        self.run.extents.push(Extent { start: self.extent_start, index });
        self.pending.append(&mut self.index);
        self.extent_start = self.size();
        // Each index is read on its own, so its first key is stored whole.
        self.block_key.clear();
    }
}
