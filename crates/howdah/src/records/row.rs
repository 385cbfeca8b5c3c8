use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow};
use bstr::{BStr, ByteSlice};
use howdah_io::table::{self, Dialect, Fields};
use serde::Deserialize;

use super::row_reader::RowReader;
use super::{Parse, ParseError};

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

pub(super) fn position_of(wanted: &str, names: &[Vec<u8>]) -> Option<usize> {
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
        parsed.map_err(|error| self.in_column(index, error))
    }

    /// Reads the row as a struct or a tuple. A struct's fields go by the header, if there is one.
    ///
    /// An empty field is `None`. `T` may borrow a `&str` from the row, which saves an allocation.
    #[inline]
    pub fn deserialize<T: Deserialize<'a>>(self) -> Result<T> {
        RowReader::read(self)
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
    pub(super) fn with_decimal_point(self, field: &'a [u8]) -> Cow<'a, [u8]> {
        match self.dialect.has_decimal_comma && table::is_number(field) {
            true => field.replace(",", ".").into(),
            false => field.into(),
        }
    }

    #[cold]
    fn in_column(self, index: usize, error: ParseError) -> anyhow::Error {
        anyhow::Error::new(error).context(self.describe_column(index))
    }

    #[cold]
    pub(super) fn describe_column(self, index: usize) -> String {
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
