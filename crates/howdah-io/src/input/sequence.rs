//! The formats that read sequence files.

use std::io::Read;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::format::{Format, Piece, Source};
use crate::listing::InputFile;
use crate::sequence::{self, SequenceReader, View};
use crate::text::Delimiter;
use crate::writable::{Kind, Kinds};

impl Format for View {
    fn kinds(&self) -> Kinds {
        if *self == Self::Serialized { Kinds(Kind::Bytes, Kind::Bytes) } else { Kinds::TEXT }
    }

    fn open(&self, piece: Piece<'_>) -> Result<Source> {
        Ok(Source::Pairs(Box::new(SequenceReader::open(piece.file, piece.split, *self)?)))
    }

    fn is_text(&self) -> bool {
        false
    }

    fn least_split(&self) -> u64 {
        sequence::SYNC_INTERVAL
    }

    fn is_container(&self, _: &InputFile) -> Result<bool> {
        Ok(true)
    }

    fn may_name_kinds(&self) -> bool {
        *self == Self::Own
    }
}

/// The pairs of each file that is a sequence file, and of any other the text with this delimiter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Auto(pub Delimiter);

impl Format for Auto {
    fn kinds(&self) -> Kinds {
        self.0.kinds()
    }

    fn open(&self, piece: Piece<'_>) -> Result<Source> {
        if self.is_container(piece.file)? { View::Own.open(piece) } else { self.0.open(piece) }
    }

    fn cuts_bzip2(&self) -> bool {
        self.0.cuts_bzip2()
    }

    fn is_container(&self, file: &InputFile) -> Result<bool> {
        let mut head = Vec::new();
        file.read_from(0)?.take(4).read_to_end(&mut head)?;
        Ok(sequence::is_header(&head))
    }

    fn may_name_kinds(&self) -> bool {
        true
    }
}
