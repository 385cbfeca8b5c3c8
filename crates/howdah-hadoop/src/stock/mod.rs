//! What Hadoop's stock mappers and reducers do.

mod aggregate;
mod field_selection;
pub(crate) mod java_regex;
mod mappers;
mod prefold;
mod sum;

use anyhow::{Context, Result};
use howdah_io::text::excerpt;
use howdah_io::writable::{Kind, Kinds};
use howdah_shuffle::Cuts;
use serde::{Deserialize, Serialize};

pub(crate) use aggregate::Aggregate;
pub(crate) use field_selection::FieldSelection;
pub(crate) use mappers::StockMapper;
pub(crate) use prefold::{Folding, Prefold, Table};
pub(crate) use sum::Sum;

/// Takes a key and its value.
pub(crate) trait Emit: FnMut(&[u8], &[u8]) -> Result<()> {}

impl<F: FnMut(&[u8], &[u8]) -> Result<()>> Emit for F {}

/// One thread's state of a reducer that is built in.
pub(crate) trait Reduce {
    /// Where the sorted pairs may be cut, for several threads to share them.
    const CUTS: Cuts;

    fn add(&mut self, key: &[u8], value: &[u8], emit: &mut impl Emit) -> Result<()>;

    /// Follows the last value of `key`.
    #[inline(always)]
    fn end_group(&mut self, _key: &[u8], _emit: &mut impl Emit) -> Result<()> {
        Ok(())
    }
}

/// `IdentityReducer`.
pub(crate) struct Identity;

impl Reduce for Identity {
    const CUTS: Cuts = Cuts::Anywhere;

    #[inline(always)]
    fn add(&mut self, key: &[u8], value: &[u8], emit: &mut impl Emit) -> Result<()> {
        emit(key, value)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum StockReducer {
    Identity,
    /// `LongSumReducer` or `IntSumReducer`, by the kind of the sums.
    Sum(Kind),
    /// With the number of different values at which `UniqValueCount` stops counting.
    Aggregate(usize),
    Fields(Box<FieldSelection>),
}

impl StockReducer {
    /// The kinds of what it makes of the `shuffled` ones.
    pub(crate) fn kinds(&self, shuffled: Kinds) -> Kinds {
        match self {
            Self::Identity | Self::Aggregate(_) => shuffled,
            Self::Sum(sums) => Kinds(shuffled.0, *sums),
            Self::Fields(selection) => selection.reduced_kinds(),
        }
    }
}

/// A whole number as Java reads one.
#[inline]
fn parse_long(text: &[u8]) -> Result<i64> {
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).with_context(|| match text {
        [] => "a value is empty, as it is in a line without a tab".to_owned(),
        _ => format!("`{}` is not a whole number of 64 bits", excerpt(text)),
    })
}
