//! What the remote stores share: the threads of their clients, and reads that run ahead.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};
use futures::future::BoxFuture;
use futures::{Stream, TryStreamExt};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

use super::{OpenFile, names_in};

/// A server that has never answered is given up on after this long.
const FIRST_ANSWER: Duration = Duration::from_secs(5);

/// A reader may want only the head of its range, so its requests begin small, and double.
const FIRST_PIECE_BYTES: u64 = 256 << 10;
const PIECES_AHEAD: usize = 3;

pub(super) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(4);
    let runtime = Builder::new_multi_thread().worker_threads(threads).enable_all().build();
    runtime.expect("the threads of a remote store's client cannot be started")
});

/// Runs `future` on this thread, which may well belong to a runtime of the user's.
pub(super) fn wait<T>(future: impl Future<Output = T>) -> T {
    let _context = RUNTIME.enter();
    futures::executor::block_on(tokio::task::coop::unconstrained(future))
}

/// The names that lead to `path`, with a slash between them.
pub(super) fn key_of(path: &Path) -> io::Result<String> {
    let names: Option<Vec<_>> = names_in(path)?.iter().map(|name| name.to_str()).collect();
    let not_text = || io::Error::new(ErrorKind::InvalidFilename, "this store needs names in UTF-8");
    Ok(names.ok_or_else(not_text)?.join("/"))
}

/// A server. The clients retry for minutes, which is right only once it is known to be there.
pub(super) struct Server {
    /// What to say if it is not.
    complaint: String,
    has_answered: AtomicBool,
    /// When that was last found, so that one command does not wait time and again.
    silent_at: Mutex<Option<Instant>>,
}

impl Server {
    pub(super) fn new(complaint: String, has_answered: bool) -> Self {
        Self { complaint, has_answered: has_answered.into(), silent_at: Mutex::default() }
    }

    /// Waits for a `request` that takes a healthy server no time.
    pub(super) fn ask<T>(&self, request: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        if self.has_answered.load(Ordering::Relaxed) {
            return wait(request);
        }
        let mut silent_at = self.silent_at.lock().unwrap_or_else(PoisonError::into_inner);
        if silent_at.is_none_or(|time| time.elapsed() > FIRST_ANSWER) {
            if let Ok(answer) = wait(async { tokio::time::timeout(FIRST_ANSWER, request).await }) {
                self.has_answered.store(true, Ordering::Relaxed);
                return answer;
            }
            *silent_at = Some(Instant::now());
        }
        Err(io::Error::new(ErrorKind::TimedOut, self.complaint.clone()))
    }
}

/// A range of a file, as it came from the network.
pub(super) type Piece = VecDeque<Bytes>;

pub(super) async fn gather<E>(chunks: impl Stream<Item = Result<Bytes, E>>) -> Result<Piece, E> {
    chunks.try_collect().await
}

/// Fetches a range that is not empty, and outlasts passing faults.
pub(super) type Fetch =
    Box<dyn Fn(Range<u64>) -> BoxFuture<'static, io::Result<Piece>> + Send + Sync>;

pub(super) struct RemoteFile {
    pub(super) length: u64,
    /// The most that one request asks for.
    pub(super) piece_bytes: u64,
    pub(super) fetch: Fetch,
}

impl RemoteFile {
    fn ahead(&self, range: Range<u64>) -> JoinHandle<io::Result<Piece>> {
        let (length, fetched) = (range.end - range.start, (self.fetch)(range));
        RUNTIME.spawn(async move {
            let piece = fetched.await?;
            let is_whole = piece.iter().map(|chunk| chunk.len() as u64).sum::<u64>() == length;
            if is_whole {
                Ok(piece)
            } else {
                Err(io::Error::other("it has shrunk while being read"))
            }
        })
    }
}

impl OpenFile for RemoteFile {
    fn length(&self) -> u64 {
        self.length
    }

    fn read_at(&self, mut out: &mut [u8], offset: u64) -> io::Result<()> {
        let end = offset + out.len() as u64;
        if end > self.length {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        if !out.is_empty() {
            for chunk in wait(self.ahead(offset..end))?? {
                io::Write::write_all(&mut out, &chunk)?;
            }
        }
        Ok(())
    }

    fn stream(self: Arc<Self>, unasked: Range<u64>) -> Box<dyn Read + Send> {
        let (asked, piece) = Default::default();
        Box::new(ReadAhead { file: self, unasked, next_bytes: FIRST_PIECE_BYTES, asked, piece })
    }
}

struct ReadAhead {
    file: Arc<RemoteFile>,
    unasked: Range<u64>,
    next_bytes: u64,
    asked: VecDeque<JoinHandle<io::Result<Piece>>>,
    piece: Piece,
}

impl ReadAhead {
    fn ask_until(&mut self, count: usize) {
        while self.asked.len() < count && !self.unasked.is_empty() {
            // A server stores a file in parts, and reads all of each that a request touches.
            let edge = (self.unasked.start + 1).next_multiple_of(self.file.piece_bytes);
            let end = self.unasked.end.min(self.unasked.start + self.next_bytes).min(edge);
            let start = std::mem::replace(&mut self.unasked.start, end);
            self.asked.push_back(self.file.ahead(start..end));
            self.next_bytes = self.file.piece_bytes.min(2 * self.next_bytes);
        }
    }
}

impl Read for ReadAhead {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.piece.is_empty() {
            self.ask_until(if self.next_bytes == FIRST_PIECE_BYTES { 1 } else { PIECES_AHEAD });
            let Some(next) = self.asked.pop_front() else { return Ok(0) };
            self.piece = wait(next)??;
        }
        let mut filled = 0;
        while let Some(chunk) = self.piece.front_mut().filter(|_| filled < out.len()) {
            let count = chunk.len().min(out.len() - filled);
            chunk.copy_to_slice(&mut out[filled..filled + count]);
            filled += count;
            self.piece.pop_front_if(|chunk| chunk.is_empty());
        }
        Ok(filled)
    }
}

impl Drop for ReadAhead {
    fn drop(&mut self) {
        self.asked.iter().for_each(JoinHandle::abort);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_gives_its_range_and_no_request_crosses_the_edge_of_a_piece() {
        const PIECE: u64 = 1 << 20;
        let byte_at = |offset: u64| (offset % 251) as u8;
        let fetch: Fetch = Box::new(move |range| {
            assert_eq!(range.start / PIECE, (range.end - 1) / PIECE, "{range:?}");
            Box::pin(async move { Ok(Piece::from([Bytes::from_iter(range.map(byte_at))])) })
        });
        let file = Arc::new(RemoteFile { length: 5 * PIECE, piece_bytes: PIECE, fetch });
        for range in [0..5 * PIECE, 7..3 * PIECE + 1, PIECE - 1..PIECE + 1, PIECE..PIECE] {
            let mut bytes = Vec::new();
            file.clone().stream(range.clone()).read_to_end(&mut bytes).unwrap();
            assert!(bytes.into_iter().eq(range.map(byte_at)));
        }
    }
}
