//! Text that starts with a byte order mark of UTF-16 reads as its twin in UTF-8.

use std::io::{self, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use crate::codec::{PieceSource, Pieces};
use crate::listing::InputFile;
use crate::window::Window;

/// The mark of UTF-32 starts with that of UTF-16.
const UTF32_BOM: &[u8] = b"\xff\xfe\0\0";

type Stream = Box<dyn Read + Send>;

/// `text` in UTF-8 if it is UTF-16, and else as it is. The flag says which.
pub(crate) fn as_utf8(mut text: Stream) -> io::Result<(Stream, bool)> {
    let mut head = Vec::new();
    text.by_ref().take(UTF32_BOM.len() as u64).read_to_end(&mut head)?;
    let marked = Encoding::for_bom(&head).filter(|(found, _)| *found != UTF_8 && head != UTF32_BOM);
    let text = Cursor::new(head).chain(text);
    let Some((encoding, _)) = marked else { return Ok((Box::new(text), false)) };
    let decoder = Some(encoding.new_decoder_with_bom_removal());
    Ok((Box::new(Pieces::new(Utf16 { window: Window::new(text, 0), decoder })), true))
}

/// Whether `file` holds such text. What cannot be read is left for its mapper to report.
pub(crate) fn is_utf16(file: &InputFile) -> bool {
    let is_marked = |stored| file.codec.decode(stored, 1).and_then(as_utf8).is_ok_and(|own| own.1);
    file.read_from(0).is_ok_and(is_marked)
}

struct Utf16 {
    window: Window<'static>,
    /// Absent after the end.
    decoder: Option<Decoder>,
}

impl PieceSource for Utf16 {
    fn next_piece(&mut self, piece: &mut Vec<u8>) -> io::Result<Option<usize>> {
        let Some(decoder) = &mut self.decoder else { return Ok(None) };
        let stored = self.window.peek(1)?;
        let is_last = stored.is_empty();
        piece.resize(piece.len().max(2 * stored.len() + 8), 0);
        let (result, read, written) =
            decoder.decode_to_utf8_without_replacement(stored, piece, is_last);
        self.window.take(read)?;
        if let DecoderResult::Malformed(bad, after) = result {
            return Err(io::Error::other(format!(
                "it starts as UTF-16, but is malformed or cut short at byte {}; save it again",
                self.window.offset().saturating_sub(u64::from(bad + after))
            )));
        }
        self.decoder.take_if(|_| is_last);
        Ok(Some(written))
    }
}
