//! Pairs one after another, each laid out as a record of a sequence file.
//!
//! ```text
//! pair = length of both:u32  key's length:u32  key  value
//! ```

use std::io;

use super::Pair;
use crate::MAX_RECORD_BYTES;

pub(crate) const HEADER_BYTES: usize = 8;

/// Appends a pair whose parts `key` and `value` append.
#[inline]
pub(crate) fn push(
    out: &mut Vec<u8>,
    key: impl FnOnce(&mut Vec<u8>),
    value: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    out.extend([0; HEADER_BYTES]);
    let start = out.len();
    key(out);
    let key_end = out.len();
    value(out)?;
    if out.len() - start > MAX_RECORD_BYTES {
        return Err(io::Error::other("a record of the output is longer than the limit of 1 GiB"));
    }
    let lengths = [out.len(), key_end].map(|end| ((end - start) as u32).to_be_bytes());
    out[start - HEADER_BYTES..start].copy_from_slice(lengths.as_flattened());
    Ok(())
}

/// The pairs that [`push`] has put into `bytes`.
pub(crate) fn pairs(mut bytes: &[u8]) -> impl Iterator<Item = Pair<'_>> {
    std::iter::from_fn(move || {
        let lengths = u64::from_be_bytes(*bytes.split_off(..HEADER_BYTES)?.first_chunk()?);
        Some(bytes.split_off(..(lengths >> 32) as usize)?.split_at(lengths as u32 as usize))
    })
}
