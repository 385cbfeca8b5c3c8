//! xz, whose blocks are decoded on several threads if the file gives their sizes.

use std::io::{self, Read};

use liblzma::bufread::XzDecoder;
use liblzma::stream::MtStreamBuilder;

use super::members::Members;

/// What a block of `xz`'s default level needs. Larger blocks get fewer threads.
const MEMORY_PER_THREAD: u64 = 64 << 20;

/// No preset needs a fifteenth of this, but a file's header can ask for four times as much.
const MAX_MEMORY: u64 = 1 << 30;

pub(super) fn decode(stored: impl Read, threads: usize) -> io::Result<impl Read> {
    let begin = move |stored| {
        let mut builder = MtStreamBuilder::new();
        builder.threads(threads as u32).memlimit_stop(MAX_MEMORY);
        // With no memory for threads, it decodes on the caller's.
        builder.memlimit_threading(if threads > 1 {
            threads as u64 * MEMORY_PER_THREAD
        } else {
            1
        });
        Ok(XzDecoder::new_stream(stored, builder.decoder()?))
    };
    Members::new(stored, begin, XzDecoder::into_inner)
}
