//! What every input format says of itself, and the list of them.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Auto, FixedLength, KeyValue, Xml};
use crate::listing::InputFile;
use crate::sequence::View;
use crate::split::Split;
use crate::text::{Delimiter, TextReader, utf16};
use crate::window::Window;
use crate::writable::{Kinds, PairSource};

macro_rules! input_formats {
    ($($(#[$doc:meta])* $name:ident($format:ty),)*) => {
        /// What the records of a file are.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum InputFormat { $($(#[$doc])* $name($format),)* }

        impl InputFormat {
            pub(super) fn rules(&self) -> &dyn Format {
                match self { $(Self::$name(format) => format,)* }
            }
        }
    };
}

input_formats! {
    /// Text, each record after its offset.
    Text(Delimiter),
    /// Lines, each split in two.
    KeyValue(KeyValue),
    /// Records of one length.
    FixedLength(FixedLength),
    /// Spans between two marks.
    Xml(Xml),
    /// The pairs of sequence files.
    Sequence(View),
    /// Those or text, as each file has.
    Auto(Auto),
}

impl InputFormat {
    /// Whether each record is a line.
    pub fn has_lines(&self) -> bool {
        self.rules().has_lines()
    }
}

pub(super) trait Format {
    /// The kinds of its pairs, unless a file [names](Self::may_name_kinds) others.
    fn kinds(&self) -> Kinds;

    /// Begins to read the records that belong to a split.
    fn open(&self, piece: Piece<'_>) -> Result<Source>;

    /// Fails if its settings make no sense.
    fn ensure_valid(&self) -> Result<()> {
        Ok(())
    }

    /// Whether its files may be UTF-16.
    fn is_text(&self) -> bool {
        true
    }

    fn has_lines(&self) -> bool {
        false
    }

    /// Whether it finds its first record from any block of a bzip2 file.
    fn cuts_bzip2(&self) -> bool {
        false
    }

    fn least_split(&self) -> u64 {
        0
    }

    /// Whether `file` compresses its own records, so that a codec's suffix only names how.
    fn is_container(&self, _file: &InputFile) -> Result<bool> {
        Ok(false)
    }

    fn may_name_kinds(&self) -> bool {
        false
    }
}

/// An open split. Text is kept apart, since it moves in blocks.
pub(super) enum Source {
    Text(TextReader),
    KeyValue(TextReader, u8),
    Pairs(Box<dyn PairSource + Send>),
}

/// A split that is to be read, and how many threads may decompress it.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub(super) file: &'a InputFile,
    pub(super) split: &'a Split,
    pub(super) threads: usize,
}

impl Piece<'_> {
    pub(super) fn text(self, delimiter: &Delimiter) -> Result<TextReader> {
        TextReader::open(self.file, self.split, delimiter, self.threads)
    }

    /// The decompressed file from `start` on, as UTF-8 if it `is_text`.
    pub(super) fn window(self, start: u64, is_text: bool) -> Result<Window<'static>> {
        let mut decoded = self.file.codec.decode(self.file.read_from(start)?, self.threads);
        if start == 0 && is_text {
            decoded = decoded.and_then(|text| Ok(utf16::as_utf8(text)?.0));
        }
        Ok(Window::new(decoded.with_context(|| self.file.unreadable())?, start))
    }

    /// Where the next split's records start. The offsets in a compressed file pass its length.
    pub(super) fn end(self) -> u64 {
        let end = self.split.start + self.split.length;
        if end < self.file.length { end } else { u64::MAX }
    }
}
