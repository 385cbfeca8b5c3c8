//! Makes rows of lines.

use std::ops::Range;

use anyhow::{Result, bail, ensure};

use super::quotes::{self, Piece};
use super::{BLANKS, Dialect};
use crate::text::Record;

/// A row of several lines that grows past this has a quote that was never meant to open.
const MAX_QUOTED_ROW_BYTES: usize = 64 << 20;

const QUOTES_ARE_TEXT: &str = "if quotes are plain text in this table, add --quoted no";

/// The fields of one row.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    text: &'a [u8],
    places: &'a [Range<usize>],
}

impl<'a> Fields<'a> {
    /// The field at `index`, if the row is that long.
    #[inline]
    pub fn get(self, index: usize) -> Option<&'a [u8]> {
        Some(&self.text[self.places.get(index)?.clone()])
    }

    /// All fields, without their quotes.
    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = &'a [u8]> + Clone {
        self.places.iter().map(|place| &self.text[place.clone()])
    }

    /// Whether the row has nothing but separators and white space.
    #[inline]
    pub fn is_blank(self) -> bool {
        self.iter().all(|field| field.iter().all(u8::is_ascii_whitespace))
    }
}

/// Takes lines, and gives a row whenever one is complete.
pub struct RowParser<'a> {
    dialect: &'a Dialect,
    /// The text of a row that has quotes. Any other row stays in its line.
    text: Vec<u8>,
    places: Vec<Range<usize>>,
    is_inside_quotes: bool,
    /// Where the latest row starts in the file.
    pub offset: u64,
}

impl<'a> RowParser<'a> {
    /// A parser that is about to get the first line of a row.
    pub fn new(dialect: &'a Dialect) -> Self {
        Self { dialect, text: Vec::new(), places: Vec::new(), is_inside_quotes: false, offset: 0 }
    }

    /// Where the row starts that `line`, the next one, is a part of.
    #[inline(always)]
    pub fn row_offset(&self, line: Record<'_>) -> u64 {
        if self.is_inside_quotes { self.offset } else { line.offset }
    }

    /// Takes the next line. `may_have_quotes` can be false if it is known to have none.
    #[inline(always)]
    pub fn push<'b>(
        &'b mut self,
        line: Record<'b>,
        may_have_quotes: bool,
    ) -> Result<Option<Fields<'b>>> {
        let dialect = self.dialect;
        if !self.is_inside_quotes {
            self.offset = line.offset;
            self.places.clear();
        }
        let has_quotes = || may_have_quotes && memchr::memchr(b'"', line.bytes()).is_some();
        let text = if self.is_inside_quotes || dialect.is_quoted && has_quotes() {
            if !self.push_quoted(line)? {
                return Ok(None);
            }
            &self.text
        } else {
            self.split(line);
            line.bytes()
        };
        // Some programs end each row with a separator, and only a header shows that.
        let named = dialect.header.as_ref().map_or(usize::MAX, Vec::len);
        while self.places.len() > named
            && self.places.pop_if(|last| last.start == last.end).is_some()
        {}
        if let Some(order) = &dialect.order {
            let (own, count) = (self.places.len(), order.len());
            ensure!(own >= count, "this row has {own} fields, but its header has {count}");
            let reordered: Vec<_> = order.iter().map(|&at| self.places[at].clone()).collect();
            self.places.splice(..count, reordered);
        }
        let fields = Fields { text, places: &self.places };
        if dialect.doubts_quotes && self.places.len() != dialect.width {
            ensure!(
                !fields.iter().any(|field| field.starts_with(b"\"") != field.ends_with(b"\"")),
                "this row seems to have a quoted field with a tab or a line break in it; \
                 add --quoted yes if so, or else --quoted no"
            );
        }
        Ok(Some(fields))
    }

    /// Fails if the lines have ended inside a row.
    pub fn finish(&self) -> Result<()> {
        ensure!(!self.is_inside_quotes, "a quote in this row is never closed; {QUOTES_ARE_TEXT}");
        Ok(())
    }

    #[inline(always)]
    fn split(&mut self, line: Record<'_>) {
        let Dialect { separator, trims, .. } = *self.dialect;
        if separator == BLANKS {
            let mut words = line.words();
            return self.places.extend(std::iter::from_fn(|| words.next_place()));
        }
        line.for_each_field(separator, |place| self.places.push(place));
        let bytes = line.bytes();
        if trims && separator != b'\t' {
            for place in &mut self.places {
                place.start = place.end - bytes[place.clone()].trim_ascii_start().len();
                place.end = place.start + bytes[place.clone()].trim_ascii_end().len();
            }
        } else if trims && let Some(last) = self.places.last_mut() {
            last.end = last.start + bytes[last.clone()].trim_ascii_end().len();
        }
    }

    /// Adds `line` to the row's text, and returns whether the row is complete.
    fn push_quoted(&mut self, line: Record<'_>) -> Result<bool> {
        let Self { dialect, text, places, is_inside_quotes, .. } = self;
        if !*is_inside_quotes {
            text.clear();
        }
        let trims = dialect.trims && dialect.separator != b'\t';
        let take = |piece| {
            match piece {
                Piece::Quoted(part) => return text.extend_from_slice(part),
                Piece::Bare(field) if trims => text.extend_from_slice(field.trim_ascii()),
                Piece::Bare(field) => text.extend_from_slice(field),
                Piece::Closed => {}
            }
            places.push(places.last().map_or(0, |last| last.end)..text.len());
        };
        let was_inside = std::mem::take(is_inside_quotes);
        let Ok(is_inside) = quotes::scan(line.bytes(), dialect.separator, was_inside, take) else {
            bail!(
                "a quoted field of this row goes on after its closing quote; \
                 write a quote inside it as two, or, {QUOTES_ARE_TEXT}"
            );
        };
        if is_inside {
            ensure!(
                text.len() < MAX_QUOTED_ROW_BYTES,
                "a quote in this row is not closed within the limit of 64 MiB; {QUOTES_ARE_TEXT}"
            );
            text.extend_from_slice(line.line_end());
        }
        *is_inside_quotes = is_inside;
        Ok(!is_inside)
    }
}
