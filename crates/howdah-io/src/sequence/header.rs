//! What a sequence file says of itself.

use std::io;

use super::MARKER_BYTES;
use crate::codec::Codec;
use crate::window::{Window, damaged};
use crate::writable::{Kind, vint};

/// The version before it has no metadata. Older ones went out of use in 2006.
const VERSION: u8 = 6;

const MAX_TEXT_BYTES: i64 = 16 << 20;

/// Whether `head` is the start of a sequence file.
pub fn is_header(head: &[u8]) -> bool {
    matches!(head, [b'S', b'E', b'Q', 1..=VERSION, ..])
}

pub(super) struct Header {
    /// Of the keys and of the values.
    pub(super) classes: [String; 2],
    pub(super) codec: Codec,
    pub(super) has_blocks: bool,
    pub(super) marker: [u8; MARKER_BYTES],
}

impl Header {
    pub(super) fn read(window: &mut Window<'_>) -> io::Result<Self> {
        if !is_header(window.peek(4)?) {
            return Err(io::Error::other(
                "it is not a sequence file; read it in another input format",
            ));
        }
        let version = window.take(4)?[3];
        if version < VERSION - 1 {
            return Err(io::Error::other(format!(
                "sequence files of version {version} are not supported"
            )));
        }
        let classes = [read_text(window)?, read_text(window)?];
        let [is_compressed, has_blocks] = [window.take(1)?[0] != 0, window.take(1)?[0] != 0];
        let codec = match is_compressed {
            true => Codec::named(&read_text(window)?).map_err(io::Error::other)?,
            false => Codec::Plain,
        };
        let metadata = if version == VERSION { window.take_i32()? } else { 0 };
        for _ in 0..2 * i64::from(metadata) {
            read_text(window)?;
        }
        let mut marker = [0; MARKER_BYTES];
        marker.copy_from_slice(window.take(MARKER_BYTES)?);
        Ok(Self { classes, codec, has_blocks, marker })
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![b'S', b'E', b'Q', VERSION];
        self.classes.iter().for_each(|class| Kind::Text.serialize(class.as_bytes(), &mut bytes));
        let is_compressed = self.codec != Codec::Plain;
        bytes.extend([is_compressed, self.has_blocks].map(u8::from));
        if is_compressed {
            Kind::Text.serialize(self.codec.class().as_bytes(), &mut bytes);
        }
        bytes.extend(0_i32.to_be_bytes());
        bytes.extend(self.marker);
        bytes
    }
}

fn read_text(window: &mut Window<'_>) -> io::Result<String> {
    match vint::read(window)? {
        length @ 0..=MAX_TEXT_BYTES => {
            Ok(String::from_utf8_lossy(window.take(length as usize)?).into_owned())
        }
        _ => Err(damaged("its header is malformed")),
    }
}
