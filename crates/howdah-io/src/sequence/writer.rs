//! Writes a sequence file.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::header::Header;
use super::{MARKER_BYTES, SYNC_ESCAPE, SYNC_INTERVAL};
use crate::codec::{Codec, Crew, Encoder};
use crate::writable::{Kinds, frame, vint};

/// The keys and values of a block, as in Hadoop.
const BLOCK_BYTES: usize = 1_000_000;

/// The marker is drawn from this much of the file's start.
const SEED_BYTES: usize = 64 << 10;

/// What a sequence file holds, and how.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// The kinds of its keys and values.
    pub kinds: Kinds,
    /// What compresses them.
    pub codec: Codec,
    /// Whether that takes blocks of records, and not each value alone.
    pub has_blocks: bool,
}

impl Layout {
    /// Appends a record for a [`SequenceWriter`]. Any thread can do this.
    pub fn prepare(&self, key: &[u8], value: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        let Kinds(keys, values) = self.kinds;
        frame::push(
            out,
            |out| keys.serialize(key, out),
            |out| {
                let start = out.len();
                values.serialize(value, out);
                match self.codec == Codec::Plain || self.has_blocks {
                    true => Ok(()),
                    false => self.codec.compress(&out.split_off(start), out),
                }
            },
        )
    }
}

/// A block's count of records, and its four buffers.
type Block = (i64, [Vec<u8>; 4]);

/// Takes whole [prepared](Layout::prepare) records.
pub struct SequenceWriter {
    layout: Layout,
    /// Absent while the records that it is drawn from gather in `pending`.
    ///
    /// Hadoop's is random, but a job must give the same bytes each time. A fixed one would turn up
    /// inside a file that holds other sequence files.
    marker: Option<[u8; MARKER_BYTES]>,
    pending: Vec<u8>,
    since_sync: u64,
    block: Block,
    crew: Crew<(Codec, Block), Vec<u8>>,
}

impl SequenceWriter {
    /// Begins a file, whose blocks up to `threads` compress.
    pub fn new(layout: Layout, threads: usize) -> Self {
        let (marker, pending, since_sync, block) = Default::default();
        Self {
            layout,
            marker,
            pending,
            since_sync,
            block,
            crew: Crew::new(compress_block, threads),
        }
    }

    /// Writes the header, and the records that have waited for it.
    fn begin(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let records = std::mem::take(&mut self.pending);
        let seed = crc32fast::hash(&records[..records.len().min(SEED_BYTES)]);
        let marker = fastrand::Rng::with_seed(seed.into()).u128(..).to_be_bytes();
        let Layout { kinds, codec, has_blocks } = self.layout;
        let classes = [kinds.0, kinds.1].map(|kind| kind.class().to_owned());
        let header = Header { classes, codec, has_blocks, marker }.to_bytes();
        (self.marker, self.since_sync) = (Some(marker), header.len() as u64);
        out.write_all(&header)?;
        self.write(&records, out)
    }

    fn sync(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.since_sync = 0;
        out.write_all(&[&SYNC_ESCAPE[..], &self.marker.unwrap_or_default()].concat())
    }

    fn write_records(&mut self, records: &[u8], out: &mut dyn Write) -> io::Result<()> {
        let mut unwritten = 0..0;
        for (key, value) in frame::pairs(records) {
            if self.since_sync >= SYNC_INTERVAL {
                out.write_all(&records[unwritten.clone()])?;
                unwritten.start = unwritten.end;
                self.sync(out)?;
            }
            let length = frame::HEADER_BYTES + key.len() + value.len();
            unwritten.end += length;
            self.since_sync += length as u64;
        }
        out.write_all(&records[unwritten])
    }

    fn fill_blocks(&mut self, records: &[u8], out: &mut dyn Write) -> io::Result<()> {
        for (key, value) in frame::pairs(records) {
            let (count, [key_lengths, keys, value_lengths, values]) = &mut self.block;
            *count += 1;
            vint::push(key_lengths, key.len() as i64);
            keys.extend_from_slice(key);
            vint::push(value_lengths, value.len() as i64);
            values.extend_from_slice(value);
            if (keys.len() + values.len()).max(*count as usize) >= BLOCK_BYTES {
                self.crew.push((self.layout.codec, std::mem::take(&mut self.block)));
                if self.crew.is_full() {
                    self.write_oldest_block(out)?;
                }
            }
        }
        Ok(())
    }

    fn write_oldest_block(&mut self, out: &mut dyn Write) -> io::Result<bool> {
        let Some(block) = self.crew.pop().transpose()? else { return Ok(false) };
        self.sync(out)?;
        out.write_all(&block).map(|()| true)
    }
}

impl Encoder for SequenceWriter {
    fn write(&mut self, records: &[u8], out: &mut dyn Write) -> io::Result<()> {
        match self.marker {
            Some(_) if self.layout.has_blocks => self.fill_blocks(records, out),
            Some(_) => self.write_records(records, out),
            None => {
                self.pending.extend_from_slice(records);
                if self.pending.len() >= SEED_BYTES { self.begin(out) } else { Ok(()) }
            }
        }
    }

    fn finish(mut self: Box<Self>, out: &mut dyn Write) -> io::Result<()> {
        if self.marker.is_none() {
            self.begin(out)?;
        }
        if self.block.0 > 0 {
            self.crew.push_here((self.layout.codec, std::mem::take(&mut self.block)));
        }
        while self.write_oldest_block(out)? {}
        Ok(())
    }
}

fn compress_block((codec, (count, buffers)): (Codec, Block)) -> io::Result<Vec<u8>> {
    let (mut block, mut stream) = (Vec::new(), Vec::new());
    vint::push(&mut block, count);
    for buffer in buffers {
        codec.compress(&buffer, &mut stream)?;
        vint::push(&mut block, stream.len() as i64);
        block.append(&mut stream);
    }
    Ok(block)
}
