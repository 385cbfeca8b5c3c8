//! Tables: rows of fields between commas, semicolons, tabs or blanks, as people save them.
//!
//! The driver works out each file's [`Dialect`] from its first rows. Tasks cut lines into rows with
//! a [`RowParser`]. A [`QuoteSurvey`] first finds the splits that begin inside a quoted field.

mod detect;
mod preamble;
mod quotes;
mod rows;

use serde::{Deserialize, Serialize};

pub use detect::{Given, detect, reconcile};
pub use preamble::is_number;
pub use quotes::{QuoteSurvey, align_to_rows};
pub use rows::{Fields, RowParser};

/// The separator that stands for any run of spaces and tabs.
pub const BLANKS: u8 = b' ';

/// How one file lays out its table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Dialect {
    /// The byte between two fields, or [`BLANKS`].
    pub separator: u8,
    /// Whether a field may stand in double quotes, and then hold anything.
    pub is_quoted: bool,
    /// Whether it is only a guess that quotes are plain text.
    doubts_quotes: bool,
    /// Whether spaces around a field are dropped. Between tabs, only those that end a line are.
    trims: bool,
    /// Whether numbers have a comma for their decimal point.
    pub has_decimal_comma: bool,
    /// Whether any number has a point.
    has_point: bool,
    /// The usual number of fields.
    width: usize,
    /// Where each column of the header stands in this file, if that is another place.
    order: Option<Vec<usize>>,
    /// The names of the columns, if there is a header.
    pub header: Option<Vec<Vec<u8>>>,
    /// The rows of text above the table.
    pub title_rows: usize,
    /// Lines up to this offset hold the title and the header.
    pub preamble_end: Option<u64>,
}

impl Dialect {
    /// Whether the line at `offset` comes before the rows of data.
    #[inline]
    pub fn is_preamble(&self, offset: u64) -> bool {
        self.preamble_end.is_some_and(|end| offset <= end)
    }
}
