//! `LongSumReducer` and `IntSumReducer`.

use anyhow::{Context, Result};
use howdah_io::writable::{Kind, Kinds, from_long, to_long};
use howdah_shuffle::Cuts;

use super::{Emit, Reduce, excerpt, parse_long};

/// Sums wrap, as Java's do.
pub(crate) struct Sum {
    pub(crate) shuffled: Kinds,
    pub(crate) is_int: bool,
    pub(crate) sum: i64,
}

/// The number in `value`, which is one or is text.
#[inline]
pub(super) fn addend(Kinds(keys, values): Kinds, key: &[u8], value: &[u8]) -> Result<i64> {
    if values != Kind::Text {
        return Ok(to_long(value));
    }
    parse_long(value).with_context(|| {
        format!("cannot sum the values of the key `{}`", excerpt(keys.text(key, &mut Vec::new())))
    })
}

impl Reduce for Sum {
    const CUTS: Cuts = Cuts::BetweenKeys;

    #[inline]
    fn add(&mut self, key: &[u8], value: &[u8], _: &mut impl Emit) -> Result<()> {
        self.sum = self.sum.wrapping_add(addend(self.shuffled, key, value)?);
        Ok(())
    }

    #[inline]
    fn end_group(&mut self, key: &[u8], emit: &mut impl Emit) -> Result<()> {
        let sum = std::mem::take(&mut self.sum);
        emit(key, &from_long(if self.is_int { (sum as i32).into() } else { sum }))
    }
}
