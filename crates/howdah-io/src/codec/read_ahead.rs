//! Decompresses on a thread of its own, while the caller works on what came before.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use super::{PieceSource, Pieces};

const PIECE_BYTES: usize = 256 << 10;
const PIECES: usize = 4;

/// A buffer, and how much of it is filled.
type Piece = (Vec<u8>, usize);

struct ReadAhead {
    /// The last is empty, or an error.
    filled: Receiver<io::Result<Piece>>,
    /// Dropping it ends the thread.
    emptied: Sender<Vec<u8>>,
    is_finished: bool,
}

/// `source`, on another thread if there are `threads` enough.
pub(super) fn read_ahead(mut source: Box<dyn Read + Send>, threads: usize) -> Box<dyn Read + Send> {
    if threads <= 1 {
        return source;
    }
    let ((emptied, empty), (full, filled)) = (mpsc::channel(), mpsc::channel());
    thread::spawn(move || {
        for mut buffer in std::iter::repeat_n(Vec::new(), PIECES).chain(empty) {
            buffer.resize(PIECE_BYTES, 0);
            let result = source.read(&mut buffer);
            let is_last = !matches!(result, Ok(1..));
            if full.send(result.map(|count| (buffer, count))).is_err() || is_last {
                break;
            }
        }
    });
    Box::new(Pieces::new(ReadAhead { filled, emptied, is_finished: false }))
}

impl PieceSource for ReadAhead {
    fn next_piece(&mut self, piece: &mut Vec<u8>) -> io::Result<Option<usize>> {
        if self.is_finished {
            return Ok(None);
        }
        // The thread may have come to the end already.
        let _ = self.emptied.send(std::mem::take(piece));
        let count;
        (*piece, count) =
            self.filled.recv().map_err(|_| io::Error::other("a codec's thread has died"))??;
        self.is_finished = count == 0;
        Ok(Some(count))
    }
}
