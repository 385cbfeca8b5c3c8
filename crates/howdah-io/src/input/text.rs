//! The formats whose records are lines, or end at some other delimiter.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::format::{Format, Piece, Source};
use crate::text::Delimiter;
use crate::writable::{Kind, Kinds};

impl Format for Delimiter {
    fn kinds(&self) -> Kinds {
        Kinds(Kind::Long, Kind::Text)
    }

    fn open(&self, piece: Piece<'_>) -> Result<Source> {
        piece.text(self).map(Source::Text)
    }

    fn has_lines(&self) -> bool {
        *self == Self::LineEnd
    }

    fn cuts_bzip2(&self) -> bool {
        !self.overlaps_itself()
    }
}

/// Lines, each split at the first occurrence of this byte.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyValue(pub u8);

impl Format for KeyValue {
    fn kinds(&self) -> Kinds {
        Kinds::TEXT
    }

    fn open(&self, piece: Piece<'_>) -> Result<Source> {
        Ok(Source::KeyValue(piece.text(&Delimiter::LineEnd)?, self.0))
    }

    fn has_lines(&self) -> bool {
        true
    }

    fn cuts_bzip2(&self) -> bool {
        true
    }
}
