//! Zstandard, on the library's own threads. A part file is one frame, with a checksum.

use std::cell::RefCell;
use std::io::{self, BufWriter, Read, Write};

use zstd::zstd_safe::CParameter;

use super::Encoder;
use super::members::Members;

const LEVEL: i32 = 3;

/// A window of 1 GiB, as from `zstd --long=30`.
const MAX_WINDOW_LOG: u32 = 30;

/// What a thread takes at a time. The library's own choice needs four times the memory.
const JOB_BYTES: u32 = 2 << 20;

pub(super) fn decode(stored: impl Read) -> io::Result<impl Read> {
    let begin = |stored| {
        let mut decoder = zstd::Decoder::with_buffer(stored)?.single_frame();
        decoder.window_log_max(MAX_WINDOW_LOG).map(|()| decoder)
    };
    Members::new(stored, begin, zstd::Decoder::finish)
}

/// Appends `raw` to `out` as a frame.
pub(super) fn compress(raw: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    thread_local! {
        static COMPRESSOR: RefCell<zstd::bulk::Compressor<'static>> = RefCell::default();
    }
    out.extend(COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(raw))?);
    Ok(())
}

/// Each call of the library takes locks, so it must not get one record at a time.
pub(super) struct Stream(BufWriter<zstd::Encoder<'static, Vec<u8>>>);

impl Stream {
    pub(super) fn new(threads: usize) -> io::Result<Self> {
        let mut encoder = zstd::Encoder::new(Vec::new(), LEVEL)?;
        encoder.include_checksum(true)?;
        // Any number of workers gives the same bytes, but none gives others. While a lone one is
        // between jobs the library spins, often on the very core that the worker needs.
        encoder.multithread(threads.max(2) as u32)?;
        encoder.set_parameter(CParameter::JobSize(JOB_BYTES))?;
        Ok(Self(BufWriter::with_capacity(128 << 10, encoder)))
    }
}

impl Encoder for Stream {
    fn write(&mut self, raw: &[u8], out: &mut dyn Write) -> io::Result<()> {
        self.0.write_all(raw)?;
        let stored = self.0.get_mut().get_mut();
        out.write_all(stored)?;
        stored.clear();
        Ok(())
    }

    fn finish(self: Box<Self>, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.0.into_inner()?.finish()?)
    }
}
