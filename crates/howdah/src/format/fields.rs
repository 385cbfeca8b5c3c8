//! Flattens any serde value into a line of fields.

use std::any::type_name;
use std::fmt::Error;

use anyhow::{Context, Result};
use serde::ser::{self, Serialize, SerializeSeq};

/// Which fields are put in quotes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    Never,
    /// Those that hold the separator or a line break.
    OnlyBreaks,
    /// Those too that hold a quote.
    Standard,
}

pub(super) struct Fields<'a> {
    out: &'a mut Vec<u8>,
    /// A single byte, unless nothing is ever quoted.
    separator: &'a [u8],
    quoting: Quoting,
    has_begun: bool,
    /// Whether the items of a `Vec<u8>` are being added to one field.
    is_in_bytes: bool,
}

/// `value` as a message shows it.
pub(crate) fn describe(value: &impl Serialize) -> String {
    let mut text = Vec::new();
    // What could be written is better than nothing.
    let _ = value.serialize(&mut Fields::new(&mut text, b", ", Quoting::Never));
    String::from_utf8_lossy_owned(text)
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub(super) fn new(out: &'a mut Vec<u8>, separator: &'a [u8], quoting: Quoting) -> Self {
        Self { out, separator, quoting, has_begun: false, is_in_bytes: false }
    }

    #[inline(always)]
    pub(super) fn line(mut self, value: &impl Serialize) -> Result<()> {
        let start = self.out.len();
        self.push(value)?;
        // An empty line would be no row at all.
        if self.quoting == Quoting::Standard && self.out.len() == start {
            self.out.extend_from_slice(b"\"\"");
        }
        self.out.push(b'\n');
        Ok(())
    }

    /// Appends the fields of `value`.
    #[inline(always)]
    pub(super) fn push(&mut self, value: &impl Serialize) -> Result<()> {
        value.serialize(self).ok().context("the Serialize of a key or a value has failed")
    }

    /// Writes the separator that a new field needs, and returns where the field starts.
    #[inline(always)]
    fn begin(&mut self) -> usize {
        if std::mem::replace(&mut self.has_begun, true) {
            match self.separator {
                [] => {}
                &[byte] => self.out.push(byte),
                bytes => self.out.extend_from_slice(bytes),
            }
        }
        self.out.len()
    }

    #[inline(always)]
    fn field(&mut self, text: &[u8]) -> Result<(), Error> {
        let start = self.begin();
        self.out.extend_from_slice(text);
        if self.quoting != Quoting::Never && self.needs_quotes(text) {
            self.quote(start);
        }
        Ok(())
    }

    #[inline]
    fn needs_quotes(&self, text: &[u8]) -> bool {
        // Most fields end sooner than a call of memchr pays.
        let quote = if self.quoting == Quoting::Standard { b'"' } else { b'\n' };
        let is_special =
            |byte| (byte == self.separator[0]) | (byte == quote) | matches!(byte, b'\n' | b'\r');
        text.iter().fold(false, |any, &byte| any | is_special(byte))
    }

    #[cold]
    fn quote(&mut self, start: usize) {
        let text = bstr::ByteSlice::replace(&self.out.split_off(start)[..], "\"", "\"\"");
        self.out.extend([&b"\""[..], &text, b"\""].concat());
    }

    #[inline(always)]
    fn variant(&mut self, name: &str) -> Result<&mut Self, Error> {
        self.field(name.as_bytes()).map(|()| self)
    }
}

macro_rules! numbers {
    ($library:ident: $($method:ident $type:ty),*) => {$(
        #[inline(always)]
        fn $method(self, number: $type) -> Result<(), Error> {
            self.field($library::Buffer::new().format(number).as_bytes())
        }
    )*};
}

impl ser::Serializer for &mut Fields<'_> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    numbers!(itoa: serialize_u16 u16, serialize_u32 u32, serialize_u64 u64, serialize_u128 u128);
    numbers!(itoa: serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64);
    numbers!(itoa: serialize_i128 i128);
    numbers!(zmij: serialize_f32 f32, serialize_f64 f64);

    #[inline(always)]
    fn serialize_u8(self, byte: u8) -> Result<(), Error> {
        if !self.is_in_bytes {
            return self.serialize_u16(byte.into());
        }
        self.out.push(byte);
        Ok(())
    }

    fn serialize_bool(self, flag: bool) -> Result<(), Error> {
        self.serialize_str(if flag { "true" } else { "false" })
    }

    fn serialize_char(self, character: char) -> Result<(), Error> {
        self.serialize_str(character.encode_utf8(&mut [0; 4]))
    }

    #[inline(always)]
    fn serialize_str(self, text: &str) -> Result<(), Error> {
        self.field(text.as_bytes())
    }

    #[inline(always)]
    fn serialize_bytes(self, bytes: &[u8]) -> Result<(), Error> {
        self.field(bytes)
    }

    /// serde has a `Vec<u8>` come by here, and only the type of its items tells it from numbers.
    #[inline]
    fn collect_seq<I: IntoIterator<Item: Serialize>>(mut self, items: I) -> Result<(), Error> {
        if type_name::<I::Item>() != "&u8" {
            return items.into_iter().try_for_each(|item| self.serialize_element(&item));
        }
        let mut bytes = Vec::new();
        let mut field =
            Fields { is_in_bytes: true, ..Fields::new(&mut bytes, b"", Quoting::Never) };
        items.into_iter().try_for_each(|item| item.serialize(&mut field))?;
        self.field(&bytes)
    }

    fn serialize_none(self) -> Result<(), Error> {
        self.field(b"")
    }

    #[inline(always)]
    fn serialize_some<T: Serialize + ?Sized>(self, content: &T) -> Result<(), Error> {
        content.serialize(self)
    }

    #[inline(always)]
    fn serialize_unit(self) -> Result<(), Error> {
        Ok(())
    }

    fn serialize_unit_struct(self, _: &str) -> Result<(), Error> {
        Ok(())
    }

    fn serialize_unit_variant(self, _: &str, _: u32, name: &str) -> Result<(), Error> {
        self.serialize_str(name)
    }

    #[inline(always)]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &str,
        content: &T,
    ) -> Result<(), Error> {
        content.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        name: &str,
        content: &T,
    ) -> Result<(), Error> {
        content.serialize(self.variant(name)?)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Error> {
        Ok(self)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self, Error> {
        Ok(self)
    }

    #[inline(always)]
    fn serialize_tuple(self, _: usize) -> Result<Self, Error> {
        Ok(self)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self, Error> {
        Ok(self)
    }

    #[inline(always)]
    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, Error> {
        Ok(self)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, name: &str, _: usize) -> Result<Self, Error> {
        self.variant(name)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        name: &str,
        _: usize,
    ) -> Result<Self, Error> {
        self.variant(name)
    }
}

/// Implements one of serde's traits for compounds. Each is just the fields of its items.
macro_rules! compound {
    ($trait:ident: $($method:ident($($name:ty)?)),* $(; $skip:ident)?) => {
        impl ser::$trait for &mut Fields<'_> {
            type Ok = ();
            type Error = Error;

            $(#[inline(always)]
            fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? item: &T) -> Result<(), Error> {
                item.serialize(&mut **self)
            })*

            // The columns after it must stay in their places.
            $(fn $skip(&mut self, _: &'static str) -> Result<(), Error> {
                self.field(b"")
            })?

            #[inline(always)]
            fn end(self) -> Result<(), Error> {
                Ok(())
            }
        }
    };
}

compound!(SerializeSeq: serialize_element());
compound!(SerializeMap: serialize_key(), serialize_value());
compound!(SerializeTuple: serialize_element());
compound!(SerializeTupleStruct: serialize_field());
compound!(SerializeTupleVariant: serialize_field());
compound!(SerializeStruct: serialize_field(&'static str); skip_field);
compound!(SerializeStructVariant: serialize_field(&'static str); skip_field);
