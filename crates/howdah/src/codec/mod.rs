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
//! That form holds no names or types. A value that may not read back without them, such as a
//! `serde_json::Value`, travels as MessagePack.

mod decoder;
mod emit;
mod encoder;
mod integers;
mod probe;
pub(crate) mod saved;

use std::any::type_name;
use std::fmt;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use decoder::Decoder;
pub(crate) use emit::Stored;
pub use emit::{Descending, Emit};
use encoder::Encoder;

use probe::Fit;

/// What a list or a map weighs besides its items. Its first allocation is seldom small.
const COLLECTION_WEIGHT: usize = 80;

/// A type that can be a key or a value: any that serde can write and read back.
pub trait Data: Serialize + DeserializeOwned + Send + 'static {}

impl<T: Serialize + DeserializeOwned + Send + 'static> Data for T {}

/// How the values of one type are stored.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Form {
    /// Compact, and refusing whatever would not sort or group as it should.
    Key,
    Compact,
    /// With the names of fields and variants.
    Described,
}

impl Form {
    /// The form for values of `T`. Every process of a job comes to the same answer.
    pub(crate) fn of<T: Serialize + DeserializeOwned>() -> Self {
        if probe::fit::<T>() == Fit::Yes { Self::Compact } else { Self::Described }
    }

    /// Fails if `T` is known not to sort as its bytes do. Any other such `T` fails when it is
    /// encoded.
    pub(crate) fn ensure_ordered<T: Data>() -> Result<()> {
        let name = type_name::<T>();
        for part in name.split(['<', '(', '[', ' ']) {
            encoder::ensure_orderly(part).with_context(|| format!("{name} cannot be sorted by"))?;
        }
        ensure!(
            probe::fit::<T>() != Fit::No,
            "{name} cannot be sorted by, since it is tagged, untagged or flattened, skips fields \
             or variants, or has no fixed shape; use a plain struct, enum or tuple, or its text"
        );
        Ok(())
    }

    /// Appends `value`, which must be the last thing in its record.
    #[inline(always)]
    pub(crate) fn encode<T: Serialize + ?Sized>(self, value: &T, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Described => encode_described(value, out),
            _ => Ok(value.serialize(&mut Encoder::new(out, true, self == Self::Key))?),
        }
    }

    /// Reads what [`encode`](Self::encode) wrote.
    #[inline(always)]
    pub(crate) fn decode<T: DeserializeOwned>(self, bytes: &[u8]) -> Result<T> {
        if self == Self::Described {
            let mut reader = rmp_serde::Deserializer::from_read_ref(bytes).with_human_readable();
            return T::deserialize(&mut reader).with_context(cannot_read::<T>);
        }
        let mut decoder = Decoder::new(bytes, true);
        let value = T::deserialize(&mut decoder);
        value.and_then(|value| decoder.end().map(|()| value)).with_context(cannot_read::<T>)
    }
}

/// Types that need names were made for JSON, and some read back only what they would write there.
fn encode_described<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) -> Result<()> {
    Ok(value
        .serialize(&mut rmp_serde::Serializer::new(out).with_struct_map().with_human_readable())?)
}

/// A figure that grows with the memory that `value` owns. `buffer` is one to reuse.
pub(crate) fn weigh(value: &impl Serialize, buffer: &mut Vec<u8>) -> usize {
    buffer.clear();
    let mut encoder = Encoder::new(buffer, true, false);
    let (is_compact, collections) = (value.serialize(&mut encoder).is_ok(), encoder.collections);
    if !is_compact {
        // A value that cannot be encoded at all fails when it has to be.
        let _ = encode_described(value, buffer);
    }
    buffer.len() + collections * COLLECTION_WEIGHT
}

/// Appends `key` in the compact form, such that more can follow it.
#[inline(always)]
pub(crate) fn encode_head<T: Serialize>(key: &T, out: &mut Vec<u8>) -> Result<()> {
    Ok(key.serialize(&mut Encoder::new(out, false, true))?)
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
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("a part of it is untagged, flattened or skipped, which a key cannot be")]
    NeedsNames,
    #[error("serde cannot tell std::cmp::Reverse from its content; use howdah::Descending")]
    Reverse,
    #[error("equal hash maps and sets serialize differently; use BTreeMap or BTreeSet")]
    Hashed,
    #[error("its Serialize and its Deserialize do not handle the same fields")]
    Mismatch,
    #[error("{0}")]
    Custom(Box<str>),
}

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
