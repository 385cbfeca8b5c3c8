//! The rules of quoting, and where they let a split begin.
//!
//! A line does not show whether it lies inside a quoted field. So each split is surveyed under both
//! assumptions, in parallel, and the answers are then chained from the top of the file.

use anyhow::{Result, bail};
use memchr::memchr;
use serde::{Deserialize, Serialize};

use super::Dialect;
use crate::split::Split;
use crate::text::Record;

/// Some text of a line.
pub(super) enum Piece<'a> {
    /// A whole field without quotes.
    Bare(&'a [u8]),
    /// Part of a quoted field.
    Quoted(&'a [u8]),
    /// The end of a quoted field.
    Closed,
}

/// Cuts `line` into pieces, and returns whether it ends inside quotes.
///
/// A quote opens only at the start of a field. Elsewhere in a bare field it is plain text.
#[inline]
pub(super) fn scan<'a>(
    mut line: &'a [u8],
    separator: u8,
    mut is_inside: bool,
    mut take: impl FnMut(Piece<'a>),
) -> Result<bool, StrayQuote> {
    let after_spaces =
        |text: &'a [u8]| &text[text.iter().take_while(|&&byte| byte == b' ').count()..];
    loop {
        if !is_inside {
            let Some(quoted) = after_spaces(line).strip_prefix(b"\"") else {
                let end = memchr(separator, line);
                take(Piece::Bare(&line[..end.unwrap_or(line.len())]));
                let Some(end) = end else { return Ok(false) };
                line = &line[end + 1..];
                continue;
            };
            line = quoted;
        }
        let Some(quote) = memchr(b'"', line) else {
            take(Piece::Quoted(line));
            return Ok(true);
        };
        is_inside = line.get(quote + 1) == Some(&b'"');
        take(Piece::Quoted(&line[..quote + usize::from(is_inside)]));
        line = match after_spaces(&line[quote + 1..]) {
            [_, rest @ ..] if is_inside => rest,
            [] => {
                take(Piece::Closed);
                return Ok(false);
            }
            [byte, rest @ ..] if *byte == separator => {
                take(Piece::Closed);
                rest
            }
            _ => return Err(StrayQuote),
        };
    }
}

/// Text follows the quote that closes a field.
pub(super) struct StrayQuote;

/// What the lines of one split do to the state of quoting.
#[derive(Clone, Serialize, Deserialize)]
pub struct QuoteSurvey {
    /// Whether it ends inside quotes, if it begins outside and if it begins inside.
    ends_inside: [bool; 2],
    /// The offset of its first new row, if it begins inside.
    first_row: Option<u64>,
}

impl Default for QuoteSurvey {
    fn default() -> Self {
        Self { ends_inside: [false, true], first_row: None }
    }
}

impl QuoteSurvey {
    /// Takes the split's next line. It may be left out if it has no quote and
    /// [can](Self::can_skip).
    pub fn add(&mut self, line: Record<'_>, dialect: &Dialect) {
        if dialect.is_preamble(line.offset) {
            return;
        }
        let [first, second] = self.ends_inside;
        if !second {
            self.first_row.get_or_insert(line.offset);
        }
        if memchr(b'"', line.bytes()).is_some() {
            // A stray quote is for the reader to report.
            let after =
                |is_inside| scan(line.bytes(), dialect.separator, is_inside, drop).unwrap_or(false);
            let after_first = after(first);
            self.ends_inside =
                [after_first, if first == second { after_first } else { after(second) }];
        }
    }

    /// Whether lines without quotes would now change nothing.
    pub fn can_skip(&self) -> bool {
        self.ends_inside[1] || self.first_row.is_some()
    }
}

/// Moves each cut between the `splits` of one file that falls inside a row to the row's end.
pub fn align_to_rows(splits: &mut [Split], surveys: &[QuoteSurvey]) -> Result<()> {
    if splits.len() != surveys.len() {
        bail!("a survey of quotes is missing");
    }
    let mut is_inside = false;
    let mut starts = Vec::new();
    for (split, survey) in splits.iter().zip(surveys) {
        // A split owns the lines whose preceding line end it holds.
        starts.push(if is_inside {
            survey.first_row.map(|row| row - 1)
        } else {
            Some(split.start)
        });
        is_inside = survey.ends_inside[usize::from(is_inside)];
    }
    let mut end = splits.last().map_or(0, |split| split.start + split.length);
    for (split, start) in splits.iter_mut().zip(starts).rev() {
        split.start = start.unwrap_or(end);
        split.length = end - split.start;
        end = split.start;
    }
    Ok(())
}
