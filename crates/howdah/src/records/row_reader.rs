//! A row as a source for serde.

use std::fmt;

use anyhow::{Result, anyhow};
use bstr::ByteSlice;
use serde::de::value::{BorrowedBytesDeserializer, BorrowedStrDeserializer};
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, Visitor};

use super::parse::as_text;
use super::row::position_of;
use super::{Parse, Row};

/// Hands out the fields of a row from left to right. A list or a tuple takes one for each item.
pub(super) struct RowReader<'a> {
    row: Row<'a>,
    next: usize,
    /// The fields of the struct that is being read by the header.
    wanted: &'static [&'static str],
}

/// What is wrong, and in which field if that is known.
#[derive(Debug, thiserror::Error)]
#[error("{}", (self.0).0)]
pub(super) struct Fault(Box<(String, Option<usize>)>);

type Read<T> = Result<T, Fault>;

impl<'a> RowReader<'a> {
    #[inline]
    pub(super) fn read<T: Deserialize<'a>>(row: Row<'a>) -> Result<T> {
        T::deserialize(&mut Self { row, next: 0, wanted: &[] }).map_err(|Fault(fault)| match *fault
        {
            (message, Some(index)) => anyhow!("{}: {message}", row.describe_column(index)),
            (message, None) => anyhow!(message),
        })
    }

    #[inline(always)]
    fn take(&mut self) -> Read<&'a [u8]> {
        self.next += 1;
        let field = self.row.fields.get(self.next - 1);
        field.ok_or_else(|| de::Error::custom("the row ends before this field"))
    }

    #[inline(always)]
    fn take_text(&mut self) -> Read<&'a str> {
        as_text(self.take()?).ok_or_else(|| de::Error::custom("it is not UTF-8"))
    }

    #[inline(always)]
    fn parse<T: std::str::FromStr<Err: fmt::Display>>(&mut self) -> Read<T> {
        let field = self.take()?;
        self.row.with_decimal_point(field).parse().map_err(de::Error::custom)
    }

    /// The same for a whole number, which may also be written like `0xff`.
    #[inline(always)]
    fn parse_whole<T>(&mut self) -> Read<T>
    where
        T: std::str::FromStr<Err: fmt::Display> + TryFrom<u128>,
    {
        let plain = self.row.fields.get(self.next).and_then(plain_number);
        if let Some(number) = plain.and_then(|own| u128::from(own).try_into().ok()) {
            self.next += 1;
            return Ok(number);
        }
        self.parse_odd_whole()
    }

    #[inline(never)]
    fn parse_odd_whole<T>(&mut self) -> Read<T>
    where
        T: std::str::FromStr<Err: fmt::Display> + TryFrom<u128>,
    {
        self.parse().or_else(|fault| {
            let digits =
                self.row.get(self.next - 1).and_then(|own| own.to_str().ok()?.strip_prefix("0x"));
            digits.and_then(|own| u128::from_str_radix(own, 16).ok()?.try_into().ok()).ok_or(fault)
        })
    }

    /// Reads one item, and blames the last field that it took for any fault.
    #[inline(always)]
    fn item<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Read<S::Value> {
        seed.deserialize(&mut *self).map_err(|mut fault| {
            fault.0.1 = fault.0.1.or(self.next.checked_sub(1));
            fault
        })
    }

    /// The name of the next column, spelt as the struct's field that it stands for.
    #[inline(always)]
    fn name(&self, names: &'a [Vec<u8>]) -> &'a [u8] {
        let own = &names[self.next][..];
        // Names are too short for a call of memcmp to pay.
        let is_same =
            |field: &&str| field.len() == own.len() && field.bytes().zip(own).all(|(a, b)| a == *b);
        if self.wanted.iter().skip(self.next).chain(self.wanted).any(is_same) {
            return own;
        }
        let is_like = |field: &&&str| own.trim_ascii().eq_ignore_ascii_case(field.as_bytes());
        let is_its = |field: &&&str| position_of(field, names) == Some(self.next);
        self.wanted.iter().filter(is_like).find(is_its).map_or(own, |field| field.as_bytes())
    }

    /// Whether the row holds just the names of these `fields`.
    fn is_header(&self, fields: &[&str]) -> bool {
        let has =
            |name: &&str| self.row.fields().any(|own| own.eq_ignore_ascii_case(name.as_bytes()));
        fields.len() >= 2 && fields.iter().all(has)
    }
}

/// The number in `field`, if that is only digits, and too few of them to overflow.
#[inline(always)]
fn plain_number(field: &[u8]) -> Option<u64> {
    let digit = |byte: &u8| Some(byte.wrapping_sub(b'0')).filter(|&own| own < 10).map(u64::from);
    let digits = Some(field).filter(|own| (1..=u64::MAX.ilog10() as usize).contains(&own.len()))?;
    digits.iter().try_fold(0, |number, byte| Some(10 * number + digit(byte)?))
}

macro_rules! scalars {
    ($take:ident: $($method:ident => $visit:ident),*) => {$(
        #[inline]
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
            visitor.$visit(self.$take()?)
        }
    )*};
}

impl<'a> Deserializer<'a> for &mut RowReader<'a> {
    type Error = Fault;

    scalars!(parse_whole:
        deserialize_i8 => visit_i8, deserialize_i16 => visit_i16, deserialize_i32 => visit_i32,
        deserialize_i64 => visit_i64, deserialize_i128 => visit_i128, deserialize_u8 => visit_u8,
        deserialize_u16 => visit_u16, deserialize_u32 => visit_u32, deserialize_u64 => visit_u64,
        deserialize_u128 => visit_u128);
    scalars!(parse: deserialize_bool => visit_bool, deserialize_f32 => visit_f32, deserialize_f64 => visit_f64);
    scalars!(take: deserialize_bytes => visit_borrowed_bytes, deserialize_byte_buf => visit_borrowed_bytes);
    scalars!(take_text: deserialize_char => visit_borrowed_str, deserialize_identifier => visit_borrowed_str);

    /// A type that reads itself from text, as a decimal does, gets a decimal comma as a point.
    #[inline]
    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        let text = self.take_text()?;
        match self.row.with_decimal_point(text.as_bytes()) {
            std::borrow::Cow::Owned(number) if number != text.as_bytes() => {
                visitor.visit_str(&number.to_str_lossy())
            }
            _ => visitor.visit_borrowed_str(text),
        }
    }

    #[inline]
    fn deserialize_string<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        self.deserialize_str(visitor)
    }

    /// The field is whatever it looks like.
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        let field = self.take()?;
        let Some(text) = as_text(field) else { return visitor.visit_borrowed_bytes(field) };
        let number = self.row.with_decimal_point(field);
        let number = number.to_str_lossy();
        match () {
            () if let Ok(flag) = text.parse() => visitor.visit_bool(flag),
            () if let Ok(whole) = text.parse() => visitor.visit_u64(whole),
            () if let Ok(whole) = text.parse() => visitor.visit_i64(whole),
            () if let Ok(whole) = text.parse() => visitor.visit_u128(whole),
            () if let Ok(whole) = text.parse() => visitor.visit_i128(whole),
            () if let Ok(float) = number.parse() => visitor.visit_f64(float),
            () => visitor.visit_borrowed_str(text),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        if self.row.get(self.next).is_some_and(|field| !field.is_empty()) {
            return visitor.visit_some(self);
        }
        self.next += 1;
        visitor.visit_none()
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        self.take().and_then(|_| visitor.visit_unit())
    }

    fn deserialize_unit<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Read<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Read<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_seq(self)
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'a>>(self, _: usize, visitor: V) -> Read<V::Value> {
        visitor.visit_seq(self)
    }

    fn deserialize_tuple_struct<V: Visitor<'a>>(
        self,
        _: &str,
        _: usize,
        visitor: V,
    ) -> Read<V::Value> {
        visitor.visit_seq(self)
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        self.deserialize_struct("", &[], visitor)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        self.wanted = fields;
        match self.row.dialect.header {
            Some(_) => visitor.visit_map(self),
            None if self.is_header(fields) => Err(de::Error::custom(
                "this row names the fields, but was not taken as a header; add --header yes or `Table::header`",
            )),
            None => visitor.visit_seq(self),
        }
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Read<V::Value> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.take_text()?))
    }
}

impl<'a> de::SeqAccess<'a> for RowReader<'a> {
    type Error = Fault;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        (self.next < self.row.len()).then(|| self.item(seed)).transpose()
    }
}

impl<'a> de::MapAccess<'a> for RowReader<'a> {
    type Error = Fault;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        let names = self.row.dialect.header.as_deref().filter(|names| self.next < names.len());
        names
            .map(|names| seed.deserialize(BorrowedBytesDeserializer::new(self.name(names))))
            .transpose()
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Read<S::Value> {
        let column = self.next;
        let value = self.item(seed);
        // A value that takes no field, as `()`, must not get its column again.
        self.next = self.next.max(column + 1);
        value
    }
}

impl de::Error for Fault {
    #[cold]
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(Box::new((message.to_string(), None)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_number_is_what_the_standard_library_reads() {
        for text in ["0", "007", "9999999999999999999"] {
            assert_eq!(plain_number(text.as_bytes()), Some(text.parse().unwrap()));
        }
        for text in ["", "-1", "+1", " 1", "1/", "1:", "99999999999999999999"] {
            assert_eq!(plain_number(text.as_bytes()), None, "{text}");
        }
    }
}
