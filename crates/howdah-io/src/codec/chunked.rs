//! Compresses a stream on several threads, in chunks of a fixed size.

use std::io::{self, Write};

use super::Encoder;
use super::crew::Crew;

/// A format whose stream can be joined from chunks that were compressed apart.
pub(super) trait Joinable: Send + 'static {
    /// How many raw bytes each chunk but the last has.
    const CHUNK_BYTES: usize;

    /// A compressed chunk.
    type Piece: Send + 'static;

    /// Compresses a chunk, on any thread. Only the last can be empty.
    fn encode(raw: &[u8], is_last: bool) -> io::Result<Self::Piece>;

    /// Writes the next chunk, after the stream's header if it is the first.
    fn join(&mut self, raw: &[u8], piece: Self::Piece, out: &mut dyn Write) -> io::Result<()>;

    /// Writes what follows the last chunk.
    fn end(self, out: &mut dyn Write) -> io::Result<()>;
}

type Chunk = Vec<u8>;

pub(super) struct Chunked<S: Joinable> {
    stream: S,
    /// It has less than a whole chunk.
    filling: Chunk,
    crew: Crew<(Chunk, bool), (Chunk, S::Piece)>,
}

impl<S: Joinable> Chunked<S> {
    pub(super) fn new(stream: S, threads: usize) -> Self {
        let work =
            |(raw, is_last): (Chunk, bool)| S::encode(&raw, is_last).map(|piece| (raw, piece));
        Self { stream, filling: Vec::new(), crew: Crew::new(work, threads) }
    }

    /// Writes the oldest chunk, if there is one, and fills its buffer next.
    fn join_oldest(&mut self, out: &mut dyn Write) -> io::Result<bool> {
        let Some((raw, piece)) = self.crew.pop().transpose()? else { return Ok(false) };
        self.stream.join(&raw, piece, out)?;
        self.filling = raw;
        self.filling.clear();
        Ok(true)
    }
}

impl<S: Joinable> Encoder for Chunked<S> {
    fn write(&mut self, mut raw: &[u8], out: &mut dyn Write) -> io::Result<()> {
        while let Some(rest_of_chunk) = raw.split_off(..S::CHUNK_BYTES - self.filling.len()) {
            self.filling.extend_from_slice(rest_of_chunk);
            self.crew.push((std::mem::take(&mut self.filling), false));
            if self.crew.is_full() {
                self.join_oldest(out)?;
            }
        }
        self.filling.extend_from_slice(raw);
        Ok(())
    }

    fn finish(mut self: Box<Self>, out: &mut dyn Write) -> io::Result<()> {
        self.crew.push_here((std::mem::take(&mut self.filling), true));
        while self.join_oldest(out)? {}
        self.stream.end(out)
    }
}
