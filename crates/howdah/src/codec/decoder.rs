//! Reads the compact form.

use std::borrow::Cow;

use howdah_shuffle::key;
use serde::de::{self, DeserializeSeed, IntoDeserializer, Visitor};

use super::emit::DESCENDING;
use super::{Error, integers};

pub(super) struct Decoder<'de> {
    bytes: &'de [u8],
    /// `0xff` inside a descending part, and else 0.
    mask: u8,
    /// Whether a string read now would be all that there is, and so have no end.
    is_alone: bool,
    /// Whether it reads noise of bytes below 128, and must make some value of any of them.
    is_lenient: bool,
}

impl<'de> Decoder<'de> {
    #[inline(always)]
    pub(super) fn new(bytes: &'de [u8], is_alone: bool) -> Self {
        Self { bytes, mask: 0, is_alone, is_lenient: false }
    }

    pub(super) fn lenient(noise: &'de [u8]) -> Self {
        Self { is_lenient: true, ..Self::new(noise, false) }
    }

    pub(super) fn bytes_left(&self) -> usize {
        self.bytes.len()
    }

    #[inline(always)]
    pub(super) fn end(&self) -> Result<(), Error> {
        if self.bytes.is_empty() { Ok(()) } else { Err(Error::Mismatch) }
    }

    /// Moves inside something larger.
    #[inline(always)]
    fn enter(&mut self) -> &mut Self {
        self.is_alone = false;
        self
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let (taken, rest) = self.bytes.split_first_chunk::<N>().ok_or(Error::Mismatch)?;
        self.bytes = rest;
        Ok(taken.map(|byte| byte ^ self.mask))
    }

    #[inline(always)]
    fn flag(&mut self) -> Result<bool, Error> {
        self.take().map(|[byte]| byte != 0)
    }

    #[inline(always)]
    fn unsigned<T: TryFrom<u128>>(&mut self) -> Result<T, Error> {
        let number = integers::take_unsigned(&mut self.bytes, self.mask);
        number.and_then(|number| number.try_into().ok()).ok_or(Error::Mismatch)
    }

    #[inline(always)]
    fn signed<T: TryFrom<i128>>(&mut self) -> Result<T, Error> {
        let number = match self.is_lenient {
            true => Some(self.unsigned()?),
            false => integers::take_signed(&mut self.bytes, self.mask),
        };
        number.and_then(|number| number.try_into().ok()).ok_or(Error::Mismatch)
    }

    #[inline]
    fn string(&mut self) -> Result<Cow<'de, [u8]>, Error> {
        if self.is_alone {
            return Ok(std::mem::take(&mut self.bytes).into());
        }
        if self.is_lenient {
            // Noise makes no text. This is also a number, for the types that are stored as one.
            return self.flag().map(|_| Cow::Borrowed(&b"1"[..]));
        }
        key::take_bytes(&mut self.bytes, self.mask).ok_or(Error::Mismatch)
    }
}

macro_rules! integers {
    ($take:ident: $($method:ident $visit:ident),*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.$take()?)
        }
    )*};
}

macro_rules! floats {
    ($($method:ident $visit:ident $type:ty, $bits:ty);*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let (bits, sign) = (<$bits>::from_be_bytes(self.take()?), (-0.0 as $type).to_bits());
            visitor.$visit(<$type>::from_bits(if bits & sign == 0 { !bits } else { bits ^ sign }))
        }
    )*};
}

/// Declares methods that take these arguments, and then do as another does.
macro_rules! same_as {
    ($other:ident: $($method:ident($($unused:ty),*)),*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, $(_: $unused,)* visitor: V) -> Result<V::Value, Error> {
            self.$other(visitor)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &mut Decoder<'de> {
    type Error = Error;

    integers!(unsigned: deserialize_u16 visit_u16, deserialize_u32 visit_u32);
    integers!(unsigned: deserialize_u64 visit_u64, deserialize_u128 visit_u128);
    integers!(signed: deserialize_i8 visit_i8, deserialize_i16 visit_i16, deserialize_i32 visit_i32);
    integers!(signed: deserialize_i64 visit_i64, deserialize_i128 visit_i128);
    integers!(flag: deserialize_bool visit_bool);
    floats!(deserialize_f32 visit_f32 f32, u32; deserialize_f64 visit_f64 f64, u64);
    same_as!(deserialize_any: deserialize_identifier(), deserialize_ignored_any());
    same_as!(deserialize_str: deserialize_string());
    same_as!(deserialize_bytes: deserialize_byte_buf());
    same_as!(deserialize_unit: deserialize_unit_struct(&'static str));

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::NeedsNames)
    }

    #[inline(always)]
    fn deserialize_u8<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_u8(self.take::<1>()?[0])
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_char(char::from_u32(self.unsigned()?).ok_or(Error::Mismatch)?)
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(str::from_utf8(&self.string()?).map_err(|_| Error::Mismatch)?)
    }

    #[inline]
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bytes(&self.string()?)
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.flag()? { visitor.visit_some(self.enter()) } else { visitor.visit_none() }
    }

    #[inline(always)]
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let flips = if name == DESCENDING && !self.is_lenient { 0xff } else { 0 };
        self.mask ^= flips;
        let value = visitor.visit_newtype_struct(self.enter());
        self.mask ^= flips;
        value
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self.enter())
    }

    #[inline]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(self.enter())
    }

    #[inline(always)]
    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        count: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_seq(Fields { decoder: self.enter(), count })
    }

    #[inline(always)]
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        count: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(count, visitor)
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(names.len(), visitor)
    }

    #[inline(always)]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let mut index: u32 = self.unsigned()?;
        if self.is_lenient {
            index %= names.len().max(1) as u32;
        }
        visitor.visit_enum(Variant { decoder: self.enter(), index })
    }
}

impl<'de> de::SeqAccess<'de> for Decoder<'de> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        self.flag()?.then(|| seed.deserialize(self)).transpose()
    }
}

impl<'de> de::MapAccess<'de> for Decoder<'de> {
    type Error = Error;

    fn next_key_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value, Error> {
        seed.deserialize(self)
    }
}

/// The fields of a tuple or a struct, of which at most `count` are left.
struct Fields<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    count: usize,
}

impl<'de> de::SeqAccess<'de> for Fields<'_, 'de> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        let Some(count) = self.count.checked_sub(1) else { return Ok(None) };
        self.count = count;
        seed.deserialize(&mut *self.decoder).map(Some)
    }
}

struct Variant<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    index: u32,
}

impl<'a, 'de> de::EnumAccess<'de> for Variant<'a, 'de> {
    type Error = Error;
    type Variant = &'a mut Decoder<'de>;

    #[inline(always)]
    fn variant_seed<T: DeserializeSeed<'de>>(
        self,
        seed: T,
    ) -> Result<(T::Value, Self::Variant), Error> {
        Ok((seed.deserialize(self.index.into_deserializer())?, self.decoder))
    }
}

impl<'de> de::VariantAccess<'de> for &mut Decoder<'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    #[inline(always)]
    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, count: usize, visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_tuple(self, count, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        names: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.tuple_variant(names.len(), visitor)
    }
}
