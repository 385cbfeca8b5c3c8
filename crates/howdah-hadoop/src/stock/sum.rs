//! `LongSumReducer` and `IntSumReducer`.

use anyhow::{Context, Result};
use howdah_io::writable::{Kind, Kinds, from_long, to_long};
use howdah_shuffle::Cuts;

use super::{Emit, Reduce, excerpt, parse_long};

/// Sums wrap, as Java's do.
pub(crate) struct Sum {
    pub(crate) shuffled: Kinds,
    pub(crate) is_int: bool,
    /// Absent until the group has had a number.
    pub(crate) sum: Option<i64>,
}

/// The number in `value`, which is one or is text. A blank line has none.
#[inline]
pub(super) fn addend(Kinds(keys, values): Kinds, key: &[u8], value: &[u8]) -> Result<Option<i64>> {
    if values != Kind::Text {
        return Ok(Some(to_long(value)));
    }
    if value.trim_ascii().is_empty() && keys == Kind::Text && key.trim_ascii().is_empty() {
        return Ok(None);
    }
    parse_long(value.trim_ascii()).map(Some).with_context(|| {
        format!("cannot sum the values of the key `{}`", excerpt(keys.text(key, &mut Vec::new())))
    })
}

impl Reduce for Sum {
    const CUTS: Cuts = Cuts::BetweenKeys;

    #[inline]
    fn add(&mut self, key: &[u8], value: &[u8], _: &mut impl Emit) -> Result<()> {
        if let Some(number) = addend(self.shuffled, key, value)? {
            self.sum = Some(self.sum.unwrap_or(0).wrapping_add(number));
        }
        Ok(())
    }

    #[inline]
    fn end_group(&mut self, key: &[u8], emit: &mut impl Emit) -> Result<()> {
        let Some(sum) = self.sum.take() else { return Ok(()) };
        emit(key, &from_long(if self.is_int { (sum as i32).into() } else { sum }))
    }
}
