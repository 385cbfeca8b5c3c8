//! Keys and values as bytes.
//!
//! One compact form serves both. It compares as bytes the way that `#[derive(Ord)]` would compare
//! the values:
//!
//! ```text
//! u8, bool        one byte
//! unsigned        one byte below 240; else 239 + n, and n bytes from the highest
//! signed          0x80 + value from -112 to 111; else 239 + n or 16 - n, and n bytes
//! float           its bits, with the sign flipped; all flipped if it is negative
//! string, bytes   escaped and ended by a zero; or bare, if that is all of the key or value
//! option          0; or 1 and the content
//! list, map       1 before each item, and 0 after the last
//! tuple, struct   the fields
//! enum            the variant's index, and its fields
//! Descending      its content, with all bits flipped
//! ```
//!
//! That form holds no names or types. A value that cannot be read back without them, such as a
//! `serde_json::Value`, travels as JSON.

mod decoder;
mod emit;
mod encoder;
mod integers;

use std::any::type_name;
use std::fmt;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use decoder::Decoder;
pub(crate) use emit::Stored;
pub use emit::{Descending, Emit};
use encoder::Encoder;

use crate::format::json;
use crate::stage::failure;

/// How many random values of a type are tried, and from how many bytes each is made.
const PROBES: usize = 200;
const PROBE_BYTES: usize = 256;

/// A type that can be a key or a value: any that serde can write and read back.
pub trait Data: Serialize + DeserializeOwned + Send + 'static {}

impl<T: Serialize + DeserializeOwned + Send + 'static> Data for T {}

/// How the values of one type are stored.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Form {
    Compact,
    Json,
}

impl Form {
    /// The form for `T`. Every process of a job comes to the same answer.
    ///
    /// serde does not say what a type needs, so this reads and writes some values made of noise.
    pub(crate) fn of<T: Serialize + DeserializeOwned>() -> Self {
        let mut random = fastrand::Rng::with_seed(0);
        let mut probe = || -> Result<(), Error> {
            let noise = [(); PROBE_BYTES].map(|()| random.u8(2..128) * u8::from(random.bool()));
            let mut decoder = Decoder::lenient(&noise);
            T::deserialize(&mut decoder)?.serialize(&mut Encoder::new(&mut Vec::new(), false))
        };
        // A type may refuse noise in any way that it likes.
        let needs_names = (0..PROBES).any(|_| {
            failure::catch(|| Ok(matches!(probe(), Err(Error::NeedsNames)))).unwrap_or(false)
        });
        if needs_names { Self::Json } else { Self::Compact }
    }

    /// Fails unless values of `T` sort as their bytes do.
    pub(crate) fn ensure_ordered<T: Data>() -> Result<()> {
        let name = type_name::<T>();
        ensure!(!name.contains(encoder::REVERSE), "{name} cannot be sorted by: {}", Error::Reverse);
        ensure!(
            Self::of::<T>() == Self::Compact,
            "{name} cannot be sorted by, since it is untagged, flattened, skips fields or has no \
             fixed shape; use a plain struct, enum or tuple, or its text"
        );
        Ok(())
    }

    /// Appends `value`, which must be the last thing in its record.
    #[inline(always)]
    pub(crate) fn encode<T: Serialize + ?Sized>(self, value: &T, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Compact => Ok(value.serialize(&mut Encoder::new(out, true))?),
            Self::Json => json::write(value, out),
        }
    }

    /// Reads what [`encode`](Self::encode) wrote.
    #[inline(always)]
    pub(crate) fn decode<T: DeserializeOwned>(self, bytes: &[u8]) -> Result<T> {
        if self == Self::Json {
            return serde_json::from_slice(bytes).with_context(cannot_read::<T>);
        }
        let mut decoder = Decoder::new(bytes, true);
        let value = T::deserialize(&mut decoder);
        value.and_then(|value| decoder.end().map(|()| value)).with_context(cannot_read::<T>)
    }
}

/// Appends `key` in the compact form, such that more can follow it.
#[inline(always)]
pub(crate) fn encode_head<T: Serialize>(key: &T, out: &mut Vec<u8>) -> Result<()> {
    Ok(key.serialize(&mut Encoder::new(out, false))?)
}

/// Reads what [`encode_head`] wrote at the front of `bytes`, and returns its length too.
pub(crate) fn decode_head<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, usize)> {
    let mut decoder = Decoder::new(bytes, false);
    let key = T::deserialize(&mut decoder).with_context(cannot_read::<T>)?;
    Ok((key, bytes.len() - decoder.bytes_left()))
}

#[cold]
fn cannot_read<T>() -> String {
    format!("a {} does not read back as it was written", type_name::<T>())
}

/// Why a value does not fit the compact form.
#[derive(Debug)]
pub(crate) enum Error {
    NeedsNames,
    Reverse,
    Mismatch,
    Custom(Box<str>),
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NeedsNames => {
                "a part of it is untagged, flattened or skipped; move that part to the front of \
                 its struct, or carry it as JSON text"
            }
            Self::Reverse => {
                "serde cannot tell std::cmp::Reverse from its content; use howdah::Descending"
            }
            Self::Mismatch => "its Serialize and its Deserialize do not handle the same fields",
            Self::Custom(message) => message,
        })
    }
}

impl std::error::Error for Error {}

impl serde::ser::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Custom(message.to_string().into())
    }
}

impl serde::de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        serde::ser::Error::custom(message)
    }
}

#[cfg(test)]
mod tests;
