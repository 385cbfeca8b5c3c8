use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use bstr::{BStr, ByteSlice};
use csv::ByteRecord;
use howdah_io::table::{self, Dialect, Fields};
use serde::de::{self, DeserializeOwned, Visitor};

use super::Parse;

/// A row of a table. Its fields are bytes, without any quotes that stood around them.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(crate) fields: Fields<'a>,
    pub(crate) dialect: &'a Dialect,
    pub(crate) offset: u64,
    pub(crate) file: &'a Path,
}

/// A column of a table: its index from 0, or its name in the header, in any letter case.
pub trait Column: Copy {
    #[doc(hidden)]
    fn index_in(self, header: Option<&[Vec<u8>]>) -> Result<usize>;
}

impl Column for usize {
    #[inline(always)]
    fn index_in(self, _: Option<&[Vec<u8>]>) -> Result<usize> {
        Ok(self)
    }
}

impl Column for &str {
    fn index_in(self, header: Option<&[Vec<u8>]>) -> Result<usize> {
        let names = header.with_context(|| {
            format!(
                "no header was found to name the column {self}; if there is one, add --header yes or `Table::header`"
            )
        })?;
        position_of(self, names).with_context(|| {
            format!("the header has no column {self}, only {}", bstr::join(", ", names).as_bstr())
        })
    }
}

fn position_of(wanted: &str, names: &[Vec<u8>]) -> Option<usize> {
    let is_like = |name: &Vec<u8>| name.trim_ascii().eq_ignore_ascii_case(wanted.as_bytes());
    names
        .iter()
        .position(|name| name == wanted.as_bytes())
        .or_else(|| names.iter().position(is_like))
}

impl<'a> Row<'a> {
    /// The number of fields. A blank row never reaches a mapper, so there is at least one.
    #[inline(always)]
    #[allow(clippy::len_without_is_empty)]
    pub fn len(self) -> usize {
        self.fields.iter().len()
    }

    /// All fields.
    #[inline(always)]
    pub fn fields(self) -> impl ExactSizeIterator<Item = &'a BStr> + Clone {
        self.fields.iter().map(BStr::new)
    }

    /// The field at `index`, if the row is that long.
    #[inline(always)]
    pub fn get(self, index: usize) -> Option<&'a BStr> {
        self.fields.get(index).map(BStr::new)
    }

    /// The field in `column`, or an error that says why there is none.
    #[inline(always)]
    pub fn field(self, column: impl Column) -> Result<&'a BStr> {
        let index = column.index_in(self.dialect.header.as_deref())?;
        self.get(index).ok_or_else(|| self.wrong_length("at least ", index + 1))
    }

    /// The fields of a row that must have just `N`, but for empty ones at its end.
    #[inline(always)]
    pub fn exactly<const N: usize>(self) -> Result<[&'a BStr; N]> {
        if self.len() < N || !self.fields().skip(N).all(|field| field.is_empty()) {
            return Err(self.wrong_length("", N));
        }
        Ok(std::array::from_fn(|index| self.get(index).unwrap_or_default()))
    }

    /// Reads the field in `column` as a `T`, such as a number. It may have the table's decimal
    /// comma.
    #[inline(always)]
    pub fn parse<T: FromStr<Err: fmt::Display>>(self, column: impl Column) -> Result<T> {
        let index = column.index_in(self.dialect.header.as_deref())?;
        let parsed = self.with_decimal_point(self.field(index)?).parse();
        parsed.with_context(|| self.describe_column(index))
    }

    /// Reads the row as a struct or a tuple. A struct's fields go by the header, if there is one.
    pub fn deserialize<T: DeserializeOwned>(self) -> Result<T> {
        let record: ByteRecord =
            self.fields().map(|field| self.with_decimal_point(field)).collect();
        let wanted = field_names::<T>();
        let header = self.dialect.header.as_ref().map(|names| {
            let mut spelt: Vec<&[u8]> = names.iter().map(Vec::as_slice).collect();
            for field in wanted {
                position_of(field, names).into_iter().for_each(|at| spelt[at] = field.as_bytes());
            }
            ByteRecord::from(spelt)
        });
        let is_name =
            |field: &&BStr| wanted.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(field));
        ensure!(
            header.is_some()
                || wanted.len() < 2
                || self.fields().filter(is_name).count() < wanted.len(),
            "this row names the fields, but was not taken as a header; add --header yes or `Table::header`"
        );
        let result = record.deserialize(header.as_ref());
        result.map_err(|error| match error.kind() {
            csv::ErrorKind::Deserialize { err, .. } => match err.field() {
                Some(index) => anyhow!("{}: {}", self.describe_column(index as usize), err.kind()),
                None => anyhow!("{}", err.kind()),
            },
            _ => error.into(),
        })
    }

    /// The names of the columns, if the file has a header.
    pub fn header(self) -> Option<impl ExactSizeIterator<Item = &'a BStr>> {
        Some(self.dialect.header.as_ref()?.iter().map(BStr::new))
    }

    /// Where the row starts in its file, in bytes.
    pub fn offset(self) -> u64 {
        self.offset
    }

    /// The absolute path of its file, or on HDFS and S3 its URI.
    pub fn file(self) -> &'a Path {
        self.file
    }

    #[inline(always)]
    fn with_decimal_point(self, field: &'a [u8]) -> Cow<'a, [u8]> {
        match self.dialect.has_decimal_comma && table::is_number(field) {
            true => field.replace(",", ".").into(),
            false => field.into(),
        }
    }

    #[cold]
    fn describe_column(self, index: usize) -> String {
        match self.header().and_then(|mut names| names.nth(index)) {
            Some(name) => format!("column {name}"),
            None => format!("field {}", index + 1),
        }
    }

    #[cold]
    fn wrong_length(self, bound: &str, needed: usize) -> anyhow::Error {
        let separators = match self.dialect.separator {
            b'\t' => "tabs".to_owned(),
            table::BLANKS => "blanks".to_owned(),
            other => format!("`{}`", char::from(other)),
        };
        anyhow!(
            "{bound}{needed} fields are needed between {separators}, but this row has {}",
            self.len()
        )
    }
}

/// The fields of `T` if it is a struct, so that a header can match them in any letter case.
fn field_names<T: DeserializeOwned>() -> &'static [&'static str] {
    struct Listener(&'static [&'static str]);

    impl<'de> de::Deserializer<'de> for &mut Listener {
        type Error = de::value::Error;

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &str,
            fields: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            self.0 = fields;
            self.deserialize_any(visitor)
        }

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(de::Error::custom(""))
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    let mut listener = Listener(&[]);
    let _ = T::deserialize(&mut listener);
    listener.0
}
