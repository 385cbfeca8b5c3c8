//! Hadoop's types of keys and values.
//!
//! A stream of records has one [`Kind`] of key and one of value, and each *field* is plain bytes:
//!
//! | Kind | Field |
//! |---|---|
//! | text, bytes, typed bytes | the content, without a length |
//! | any whole number, boolean | [`from_long`] |
//! | float, double | [`from_double`] |
//! | null | nothing |
//!
//! So the byte order of fields is Hadoop's order of their values, and the shuffle needs no types.

pub(crate) mod frame;
pub mod java;
mod pairs;
pub mod typed_bytes;
pub(crate) mod vint;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use pairs::{Pair, PairSource};

const SIGN: u64 = 1 << 63;

/// Declares each kind once, with its class.
macro_rules! kinds {
    ($($variant:ident $class:literal)*) => {
        /// A class of Hadoop's `Writable` values.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Kind { $(#[doc = $class] $variant,)* }

        const CLASSES: &[(Kind, &str)] = &[$((Kind::$variant, concat!("org.apache.hadoop.", $class)),)*];
    };
}

kinds! {
    Text "io.Text"
    Bytes "io.BytesWritable"
    TypedBytes "typedbytes.TypedBytesWritable"
    Null "io.NullWritable"
    Boolean "io.BooleanWritable"
    Byte "io.ByteWritable"
    Short "io.ShortWritable"
    Int "io.IntWritable"
    Long "io.LongWritable"
    VInt "io.VIntWritable"
    VLong "io.VLongWritable"
    Float "io.FloatWritable"
    Double "io.DoubleWritable"
}

/// The kinds of a stream's keys and values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kinds(pub Kind, pub Kind);

impl Kinds {
    /// Text and text.
    pub const TEXT: Self = Self(Kind::Text, Kind::Text);
}

impl fmt::Display for Kinds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "({}, {})", self.0, self.1)
    }
}

/// The last part of its class.
impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.class().rsplit('.').next().unwrap_or_default().fmt(formatter)
    }
}

/// The field of a whole number.
#[inline]
pub fn from_long(number: i64) -> [u8; 8] {
    (number.cast_unsigned() ^ SIGN).to_be_bytes()
}

/// The whole number of a field.
#[inline]
pub fn to_long(field: &[u8]) -> i64 {
    (field.first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes)) ^ SIGN).cast_signed()
}

/// The field of a float or a double.
#[inline]
pub fn from_double(number: f64) -> [u8; 8] {
    from_long(mirror_negative(number.to_bits().cast_signed()))
}

/// The float or double of a field.
#[inline]
pub fn to_double(field: &[u8]) -> f64 {
    f64::from_bits(mirror_negative(to_long(field)).cast_unsigned())
}

/// Of two negative floats, the one with the larger bits is the smaller.
fn mirror_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl Kind {
    /// The kind of this Java class.
    pub(crate) fn of_class(class: &str) -> Option<Self> {
        CLASSES.iter().find(|(_, known)| *known == class).map(|(kind, _)| *kind)
    }

    /// Its Java class.
    pub fn class(self) -> &'static str {
        CLASSES[self as usize].1
    }

    /// Whether it is a whole number.
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Byte | Self::Short | Self::Int | Self::Long | Self::VInt | Self::VLong)
    }

    /// Whether it is bytes, which are not text.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Bytes | Self::TypedBytes)
    }

    /// The size of a number that always has the same.
    fn width(self) -> usize {
        match self {
            Self::Boolean | Self::Byte => 1,
            Self::Short => 2,
            Self::Int | Self::Float => 4,
            Self::Long | Self::Double => 8,
            _ => 0,
        }
    }

    /// The field that Hadoop has serialized as `bytes`, unless they are malformed.
    #[inline]
    pub(crate) fn deserialize<'a>(
        self,
        mut bytes: &'a [u8],
        number: &'a mut [u8; 8],
    ) -> Option<&'a [u8]> {
        *number = match self {
            Self::Text => return (vint::take(&mut bytes)? == bytes.len() as i64).then_some(bytes),
            Self::Bytes | Self::TypedBytes => {
                let (length, content) = bytes.split_first_chunk()?;
                return (u32::from_be_bytes(*length) as usize == content.len()).then_some(content);
            }
            Self::VInt | Self::VLong => {
                from_long(vint::take(&mut bytes).filter(|_| bytes.is_empty())?)
            }
            _ if bytes.len() != self.width() => return None,
            Self::Null => return Some(&[]),
            Self::Float => from_double(f32::from_be_bytes(*bytes.first_chunk()?).into()),
            Self::Double => from_double(f64::from_be_bytes(*bytes.first_chunk()?)),
            _ => {
                let sign = i64::from(bytes[0].cast_signed()) >> 8;
                from_long(bytes.iter().fold(sign, |number, &byte| number << 8 | i64::from(byte)))
            }
        };
        Some(number)
    }

    /// Appends `field` as Hadoop serializes it.
    #[inline]
    pub fn serialize(self, field: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Text => vint::push(out, field.len() as i64),
            Self::Bytes | Self::TypedBytes => out.extend((field.len() as u32).to_be_bytes()),
            Self::VInt | Self::VLong => return vint::push(out, to_long(field)),
            Self::Float => return out.extend((to_double(field) as f32).to_be_bytes()),
            Self::Double => return out.extend(to_double(field).to_be_bytes()),
            _ => return out.extend(&to_long(field).to_be_bytes()[8 - self.width()..]),
        }
        out.extend_from_slice(field);
    }

    /// How many bytes that appends.
    #[inline]
    pub fn serialized_size(self, field: &[u8]) -> usize {
        match self {
            Self::Text => vint::size(field.len() as i64) + field.len(),
            Self::Bytes | Self::TypedBytes => 4 + field.len(),
            Self::VInt | Self::VLong => vint::size(to_long(field)),
            _ => self.width(),
        }
    }

    /// Appends `field` as Java's `toString` gives it, but with invalid UTF-8 left as it is.
    #[inline]
    pub fn show(self, field: &[u8], out: &mut Vec<u8>) {
        if self == Self::Text { out.extend_from_slice(field) } else { self.show_other(field, out) }
    }

    /// The same without a copy of text. `buffer` takes any other kind.
    #[inline]
    pub fn text<'a>(self, field: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
        if self == Self::Text {
            return field;
        }
        buffer.clear();
        self.show_other(field, buffer);
        buffer
    }

    fn show_other(self, field: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Bytes => java::push_hex(out, field, b" "),
            Self::TypedBytes => typed_bytes::show(field, out),
            Self::Null => out.extend(b"(null)"),
            Self::Boolean => out.extend((to_long(field) != 0).to_string().bytes()),
            Self::Float => java::push_float(out, to_double(field) as f32),
            Self::Double => java::push_float(out, to_double(field)),
            _ => java::push_long(out, to_long(field)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_survive_serializing_and_order_as_their_fields() {
        let mut random = fastrand::Rng::with_seed(1);
        let wholes = [
            (Kind::Byte, 56),
            (Kind::Short, 48),
            (Kind::Int, 32),
            (Kind::Long, 0),
            (Kind::VLong, 0),
        ];
        for _ in 0..5000 {
            let (kind, shift) = random.choice(wholes).unwrap();
            let [a, b] = [(); 2].map(|()| random.i64(..) >> random.u32(shift..64));
            let [x, y] = [a, b].map(|number| f64::from(number as f32 / 7.0));
            assert_eq!(from_long(a).cmp(&from_long(b)), a.cmp(&b));
            assert_eq!(from_double(x).cmp(&from_double(y)), x.total_cmp(&y));
            for (kind, field) in [
                (kind, from_long(a)),
                (Kind::Float, from_double(x)),
                (Kind::Double, from_double(y)),
            ] {
                let mut bytes = Vec::new();
                kind.serialize(&field, &mut bytes);
                assert_eq!(bytes.len(), kind.serialized_size(&field));
                assert_eq!(kind.deserialize(&bytes, &mut [0; 8]), Some(&field[..]), "{kind} {a}");
                assert_eq!(
                    kind.deserialize(&bytes[1..], &mut [0; 8]).filter(|_| kind != Kind::VLong),
                    None
                );
            }
        }
    }
}
