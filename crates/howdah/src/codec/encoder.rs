//! Writes the compact form.

use std::any::type_name;

use howdah_shuffle::key;
use serde::ser::{self, Serialize};

use super::emit::DESCENDING;
use super::{Error, integers};

/// Refuses the types that would sort or group wrongly in silence, by their `name`.
#[inline(always)]
pub(super) fn ensure_orderly(name: &str) -> Result<(), Error> {
    match name.strip_prefix('&').unwrap_or(name) {
        name if name.starts_with("core::cmp::Reverse") => Err(Error::Reverse),
        name if name.starts_with("std::collections::hash::") => Err(Error::Hashed),
        _ => Ok(()),
    }
}

pub(super) struct Encoder<'a> {
    out: &'a mut Vec<u8>,
    /// Whether a string written now would be all that there is, and so need no end.
    is_alone: bool,
    /// Whether the bytes will be compared.
    is_key: bool,
    /// How many lists and maps have been written.
    pub(super) collections: usize,
}

impl<'a> Encoder<'a> {
    #[inline(always)]
    pub(super) fn new(out: &'a mut Vec<u8>, is_alone: bool, is_key: bool) -> Self {
        Self { out, is_alone, is_key, collections: 0 }
    }

    /// Writes a part of something larger.
    #[inline(always)]
    fn part<T: Serialize + ?Sized>(&mut self, part: &T) -> Result<(), Error> {
        if self.is_key {
            // The outcome is known at compile time.
            ensure_orderly(type_name::<T>())?;
        }
        self.is_alone = false;
        part.serialize(self)
    }

    #[inline(always)]
    fn marked<T: Serialize + ?Sized>(&mut self, part: &T) -> Result<(), Error> {
        self.out.push(1);
        self.part(part)
    }

    #[inline(always)]
    fn variant(&mut self, index: u32) -> Result<&mut Self, Error> {
        integers::push_unsigned(self.out, index.into());
        Ok(self)
    }
}

macro_rules! integers {
    ($push:ident: $($method:ident $type:ty),*) => {$(
        #[inline(always)]
        fn $method(self, number: $type) -> Result<(), Error> {
            integers::$push(self.out, number.into());
            Ok(())
        }
    )*};
}

macro_rules! floats {
    ($($method:ident $type:ty),*) => {$(
        #[inline(always)]
        fn $method(self, number: $type) -> Result<(), Error> {
            // The two zeros are one key, and so are all NaNs.
            let plain = if number.is_nan() { <$type>::NAN.abs() } else { number + 0.0 };
            let number = if self.is_key { plain } else { number };
            let flips = if number.is_sign_negative() { !0 } else { (-0.0 as $type).to_bits() };
            self.out.extend_from_slice(&(number.to_bits() ^ flips).to_be_bytes());
            Ok(())
        }
    )*};
}

impl ser::Serializer for &mut Encoder<'_> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    integers!(push_unsigned: serialize_u16 u16, serialize_u32 u32, serialize_u64 u64);
    integers!(push_unsigned: serialize_u128 u128, serialize_char char);
    integers!(push_signed: serialize_i8 i8, serialize_i16 i16, serialize_i32 i32);
    integers!(push_signed: serialize_i64 i64, serialize_i128 i128);
    floats!(serialize_f32 f32, serialize_f64 f64);

    fn is_human_readable(&self) -> bool {
        false
    }

    #[inline(always)]
    fn serialize_u8(self, byte: u8) -> Result<(), Error> {
        self.out.push(byte);
        Ok(())
    }

    #[inline(always)]
    fn serialize_bool(self, flag: bool) -> Result<(), Error> {
        self.serialize_u8(flag.into())
    }

    #[inline(always)]
    fn serialize_str(self, text: &str) -> Result<(), Error> {
        self.serialize_bytes(text.as_bytes())
    }

    #[inline(always)]
    fn serialize_bytes(self, bytes: &[u8]) -> Result<(), Error> {
        if self.is_alone {
            self.out.extend_from_slice(bytes);
        } else {
            key::push_bytes(self.out, bytes);
        }
        Ok(())
    }

    #[inline(always)]
    fn serialize_none(self) -> Result<(), Error> {
        self.serialize_u8(0)
    }

    #[inline(always)]
    fn serialize_some<T: Serialize + ?Sized>(self, content: &T) -> Result<(), Error> {
        self.marked(content)
    }

    #[inline(always)]
    fn serialize_unit(self) -> Result<(), Error> {
        Ok(())
    }

    #[inline(always)]
    fn serialize_unit_struct(self, _: &str) -> Result<(), Error> {
        Ok(())
    }

    #[inline(always)]
    fn serialize_unit_variant(self, _: &str, index: u32, _: &str) -> Result<(), Error> {
        self.variant(index).map(drop)
    }

    #[inline(always)]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &str,
        content: &T,
    ) -> Result<(), Error> {
        let start = self.out.len();
        self.part(content)?;
        if name == DESCENDING {
            key::reverse(&mut self.out[start..]);
        }
        Ok(())
    }

    #[inline(always)]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        index: u32,
        _: &str,
        content: &T,
    ) -> Result<(), Error> {
        self.variant(index)?.part(content)
    }

    #[inline(always)]
    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Error> {
        self.collections += 1;
        Ok(self)
    }

    #[inline(always)]
    fn serialize_map(self, _: Option<usize>) -> Result<Self, Error> {
        self.collections += 1;
        Ok(self)
    }

    #[inline(always)]
    fn serialize_tuple(self, _: usize) -> Result<Self, Error> {
        Ok(self)
    }

    #[inline(always)]
    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self, Error> {
        Ok(self)
    }

    #[inline(always)]
    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, Error> {
        Ok(self)
    }

    #[inline(always)]
    fn serialize_tuple_variant(
        self,
        _: &str,
        index: u32,
        _: &str,
        _: usize,
    ) -> Result<Self, Error> {
        self.variant(index)
    }

    #[inline(always)]
    fn serialize_struct_variant(
        self,
        _: &str,
        index: u32,
        _: &str,
        _: usize,
    ) -> Result<Self, Error> {
        self.variant(index)
    }
}

/// Implements one of serde's traits for compounds: how each item is written, and what ends them.
macro_rules! compound {
    ($trait:ident { $($method:ident($($name:ty)?) => $write:ident),* } $end:ident $($more:item)?) => {
        impl ser::$trait for &mut Encoder<'_> {
            type Ok = ();
            type Error = Error;

            $(#[inline(always)]
            fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? item: &T) -> Result<(), Error> {
                self.$write(item)
            })*

            #[inline(always)]
            fn end(self) -> Result<(), Error> {
                ser::Serializer::$end(self)
            }

            $($more)?
        }
    };
    ($trait:ident with names) => {
        compound!($trait { serialize_field(&'static str) => part } serialize_unit
            fn skip_field(&mut self, _: &'static str) -> Result<(), Error> {
                Err(Error::NeedsNames)
            }
        );
    };
}

compound!(SerializeSeq { serialize_element() => marked } serialize_none);
compound!(SerializeMap { serialize_key() => marked, serialize_value() => part } serialize_none);
compound!(SerializeTuple { serialize_element() => part } serialize_unit);
compound!(SerializeTupleStruct { serialize_field() => part } serialize_unit);
compound!(SerializeTupleVariant { serialize_field() => part } serialize_unit);
compound!(SerializeStruct with names);
compound!(SerializeStructVariant with names);
