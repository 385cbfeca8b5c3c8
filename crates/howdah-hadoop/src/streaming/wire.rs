//! The protocols of `-io`: the bytes in which pairs go to a command, and come back.

use anyhow::{Result, ensure};
use howdah_io::MAX_RECORD_BYTES;
use howdah_io::text::{PairSplitter, end_line};
use howdah_io::writable::{Kind, Kinds, typed_bytes};
use serde::{Deserialize, Serialize};

use crate::stock::Emit;

/// How a command is fed.
#[derive(Serialize, Deserialize)]
pub(super) enum Feeding {
    /// Lines of a key, this separator, and a value.
    Text(Vec<u8>),
    Values,
    Keys,
    RawBytes,
    TypedBytes,
}

impl Feeding {
    /// Appends a pair of these `kinds`.
    #[inline(always)]
    pub(super) fn write(&self, kinds: Kinds, key: &[u8], value: &[u8], out: &mut Vec<u8>) {
        let (key, value) = ((kinds.0, key), (kinds.1, value));
        match self {
            Self::Text(separator) if kinds == Kinds::TEXT => {
                out.extend_from_slice(key.1);
                return end_line(out, separator, value.1);
            }
            Self::Text(separator) => {
                write_text(key, out);
                out.extend_from_slice(separator);
                write_text(value, out);
            }
            Self::Values => write_text(value, out),
            Self::Keys => write_text(key, out),
            Self::RawBytes => {
                return [key, value].into_iter().for_each(|field| write_raw(field, out));
            }
            Self::TypedBytes => {
                return [key, value]
                    .into_iter()
                    .for_each(|(kind, field)| typed_bytes::write(kind, field, out));
            }
        }
        out.push(b'\n');
    }
}

#[inline]
fn write_text((kind, field): (Kind, &[u8]), out: &mut Vec<u8>) {
    if kind.is_binary() { out.extend_from_slice(field) } else { kind.show(field, out) }
}

fn write_raw((kind, field): (Kind, &[u8]), out: &mut Vec<u8>) {
    // Bytes are serialized behind just such a length.
    if !kind.is_binary() {
        out.extend((kind.serialized_size(field) as u32).to_be_bytes());
    }
    kind.serialize(field, out);
}

/// How a command's output is understood.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) enum Hearing {
    Text(PairSplitter),
    Keys,
    Binary(Binary),
}

impl Hearing {
    pub(super) fn kinds(&self) -> Kinds {
        match self {
            Self::Text(_) => Kinds::TEXT,
            Self::Keys => Kinds(Kind::Text, Kind::Null),
            Self::Binary(Binary::RawBytes) => Kinds(Kind::Bytes, Kind::Bytes),
            Self::Binary(Binary::TypedBytes) => Kinds(Kind::TypedBytes, Kind::TypedBytes),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Binary {
    RawBytes,
    TypedBytes,
}

impl Binary {
    /// Takes a field from the front of `bytes`, unless it is cut off.
    fn take_field<'a>(self, bytes: &mut &'a [u8]) -> Result<Option<&'a [u8]>> {
        let length = match self {
            Self::TypedBytes => typed_bytes::length(bytes)?,
            Self::RawBytes => bytes.split_first_chunk().map(|(length, rest)| {
                *bytes = rest;
                u32::from_be_bytes(*length) as usize
            }),
        };
        let Some(length) = length else { return Ok(None) };
        ensure!(
            length <= MAX_RECORD_BYTES,
            "a length of {length} is past the limit of 1 GiB; is this text?"
        );
        Ok(bytes.split_off(..length))
    }
}

/// Turns the output of one run of a command into pairs.
pub(super) struct Listener<'a> {
    hearing: &'a Hearing,
    /// The start of a binary pair.
    pending: Vec<u8>,
    /// It is not parsed again before it is this long, or a large pair would be parsed too often.
    awaited: usize,
}

impl<'a> Listener<'a> {
    pub(super) fn new(hearing: &'a Hearing) -> Self {
        Self { hearing, pending: Vec::new(), awaited: 0 }
    }

    /// Takes whole lines, or any bytes if the protocol is binary.
    #[inline]
    pub(super) fn take(&mut self, bytes: &[u8], emit: impl Emit) -> Result<()> {
        match self.hearing {
            Hearing::Text(splitter) => splitter.for_each(bytes, emit),
            Hearing::Keys => PairSplitter::new(b"", 1).for_each(bytes, emit),
            Hearing::Binary(_) => {
                self.pending.extend_from_slice(bytes);
                if self.pending.len() >= self.awaited { self.parse(emit) } else { Ok(()) }
            }
        }
    }

    /// Follows the last bytes.
    pub(super) fn finish(mut self, emit: impl Emit) -> Result<()> {
        self.parse(emit)?;
        ensure!(
            self.pending.is_empty(),
            "it ends inside a pair, after {} bytes of it",
            self.pending.len()
        );
        Ok(())
    }

    fn parse(&mut self, mut emit: impl Emit) -> Result<()> {
        let Hearing::Binary(binary) = self.hearing else { return Ok(()) };
        let (mut unread, mut rest) = (self.pending.len(), &self.pending[..]);
        while let Some(key) = binary.take_field(&mut rest)?
            && let Some(value) = binary.take_field(&mut rest)?
        {
            emit(key, value)?;
            unread = rest.len();
        }
        ensure!(unread <= MAX_RECORD_BYTES, "a pair is longer than the limit of 1 GiB");
        self.pending.drain(..self.pending.len() - unread);
        self.awaited = unread / 2 * 3;
        Ok(())
    }
}
