//! Rust's types as Hadoop's `Writable`s.

use anyhow::{Result, anyhow};
use bstr::BString;
use howdah_io::writable::{self, Kind, typed_bytes};

use crate::Data;
use crate::records::short_name;

/// A type that has a class among Hadoop's `Writable`s.
///
/// | Type | Written as | Read from |
/// |---|---|---|
/// | `String` | `Text` | anything, as Java would print it; it must be UTF-8 |
/// | `BString` | `Text` | the same, but any bytes |
/// | `Vec<u8>` | `BytesWritable` | text or bytes |
/// | `i32`, `i64` | `IntWritable`, `LongWritable` | a whole number that fits, or its text |
/// | `f32`, `f64` | `FloatWritable`, `DoubleWritable` | any number, or its text |
/// | `bool` | `BooleanWritable` | a boolean, or its text |
/// | `()` | `NullWritable` | anything, which is dropped |
///
/// A single value in typed bytes is read as that value.
pub trait Writable: Data {
    #[doc(hidden)]
    const KIND: Kind;

    #[doc(hidden)]
    fn from_field(kind: Kind, field: &[u8]) -> Option<Self>;

    #[doc(hidden)]
    fn field<'a>(&'a self, number: &'a mut [u8; 8]) -> &'a [u8];
}

pub(super) fn convert<T: Writable>(kind: Kind, field: &[u8]) -> Result<T> {
    let mut number = [0; 8];
    let (kind, field) = if kind == Kind::TypedBytes {
        typed_bytes::unwrap(field, &mut number)
    } else {
        (kind, field)
    };
    T::from_field(kind, field).ok_or_else(|| {
        let shown = howdah_io::text::excerpt(kind.text(field, &mut Vec::new()));
        anyhow!("the {kind} `{shown}` is no {}", short_name::<T>())
    })
}

fn parse<T: std::str::FromStr>(kind: Kind, field: &[u8]) -> Option<T> {
    str::from_utf8(field).ok().filter(|_| kind == Kind::Text)?.trim().parse().ok()
}

macro_rules! writable {
    ($($type:ty: $kind:ident, |$from:pat_param, $field:pat_param| $read:expr, |$own:pat_param, $number:pat_param| $write:expr;)*) => {$(
        impl Writable for $type {
            const KIND: Kind = Kind::$kind;

            fn from_field($from: Kind, $field: &[u8]) -> Option<Self> {
                $read
            }

            fn field<'a>(&'a self, $number: &'a mut [u8; 8]) -> &'a [u8] {
                let $own = self;
                $write
            }
        }
    )*};
}

writable! {
    (): Null, |_, _| Some(()), |_, _| &[];
    BString: Text, |kind, field| Some(kind.text(field, &mut Vec::new()).into()), |text, _| text;
    String: Text, |kind, field| BString::from_field(kind, field)?.try_into().ok(), |text, _| text.as_bytes();
    Vec<u8>: Bytes, |kind, field| (kind == Kind::Text || kind.is_binary()).then(|| field.to_vec()), |bytes, _| bytes;
    i64: Long, |kind, field| if kind.is_whole() { Some(writable::to_long(field)) } else { parse(kind, field) },
        |own, number| set(number, writable::from_long(*own));
    i32: Int, |kind, field| i64::from_field(kind, field)?.try_into().ok(),
        |own, number| set(number, writable::from_long((*own).into()));
    bool: Boolean, |kind, field| if kind == Kind::Boolean { Some(writable::to_long(field) != 0) } else { parse(kind, field) },
        |own, number| set(number, writable::from_long((*own).into()));
    f64: Double, |kind, field| match kind {
        Kind::Float | Kind::Double => Some(writable::to_double(field)),
        _ if kind.is_whole() => Some(writable::to_long(field) as f64),
        _ => parse(kind, field),
    }, |own, number| set(number, writable::from_double(*own));
    f32: Float, |kind, field| Some(f64::from_field(kind, field)? as f32),
        |own, number| set(number, writable::from_double((*own).into()));
}

fn set(number: &mut [u8; 8], field: [u8; 8]) -> &[u8] {
    *number = field;
    number
}
