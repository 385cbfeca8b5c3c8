//! The text of a split of a bzip2 file.

use std::io;

use super::Delimiter;
use crate::MAX_RECORD_BYTES;
use crate::codec::{Bzip2Blocks, PieceSource};

/// A split's own blocks, and then the text up to the end of the first delimiter after them.
///
/// The next split leaves out just that much, so the rule is that of a plain file.
pub(super) struct Bzip2Split {
    pub(super) blocks: Bzip2Blocks<'static>,
    /// It must not overlap itself.
    pub(super) delimiter: Delimiter,
    pub(super) is_finished: bool,
}

impl PieceSource for Bzip2Split {
    fn next_piece(&mut self, piece: &mut Vec<u8>) -> io::Result<Option<usize>> {
        piece.clear();
        while !self.is_finished {
            let Some((block, is_own)) = self.blocks.next_block()? else { break };
            if is_own {
                *piece = block;
                return Ok(Some(piece.len()));
            }
            let overhang =
                if let Delimiter::Custom(mark) = &self.delimiter { mark.len() } else { 1 };
            let searched = piece.len().saturating_sub(overhang);
            piece.extend(block);
            match self.delimiter.end_of_first(&piece[searched..]).map(|end| searched + end) {
                // Only with a byte after it is a CR known to be all of its delimiter.
                Some(end) if end < piece.len() => piece.truncate(end),
                _ if piece.len() <= MAX_RECORD_BYTES => continue,
                // The reader refuses a record of this length.
                _ => {}
            }
            break;
        }
        self.is_finished = true;
        Ok(Some(piece.len()).filter(|&length| length > 0))
    }
}
