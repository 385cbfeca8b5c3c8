use anyhow::{Context, Result};

use super::Fold;
use super::exact::ExactSum;

/// The number of values, as a `u64`.
#[derive(Clone, Copy, Debug)]
pub struct Count;

/// The sum of numbers of up to 64 bits: a `u64` of unsigned ones, an `i64` of signed ones, or an
/// `f64`.
///
/// A sum of integers that is out of range fails the job. A sum of floats is the true sum, rounded
/// once, so it does not depend on their order.
#[derive(Clone, Copy, Debug)]
pub struct Sum;

/// The mean of numbers of up to 64 bits, as an `f64`. It comes from their exact sum.
#[derive(Clone, Copy, Debug)]
pub struct Mean;

const OUT_OF_RANGE: &str =
    "the sum does not fit in 64 bits; emit floats, or write a fold of wider numbers";

impl<V> Fold<V> for Count {
    type State = u64;
    type Output = u64;

    #[inline(always)]
    fn start(&self, _: V) -> u64 {
        1
    }

    #[inline(always)]
    fn merge(&self, count: &mut u64, later: u64) -> Result<()> {
        *count += later;
        Ok(())
    }

    fn finish(&self, count: u64) -> Result<u64> {
        Ok(count)
    }
}

/// Implements `$fold` for each `$type`, from expressions for its three steps.
macro_rules! fold {
    (
        $fold:ident of $($type:ty),* => $state:ty => $output:ty;
        |$value:ident| $start:expr; |$sum:ident, $later:ident| $merge:expr; |$last:ident| $finish:expr
    ) => {$(
        impl Fold<$type> for $fold {
            type State = $state;
            type Output = $output;

            #[inline(always)]
            fn start(&self, $value: $type) -> $state {
                $start
            }

            #[inline(always)]
            fn merge(&self, $sum: &mut $state, $later: $state) -> Result<()> {
                $merge;
                Ok(())
            }

            fn finish(&self, $last: $state) -> Result<$output> {
                Ok($finish)
            }
        }
    )*};
}

fold! {
    Sum of u8, u16, u32, u64, usize => u64 => u64;
    |value| value as u64;
    |sum, later| *sum = sum.checked_add(later).context(OUT_OF_RANGE)?;
    |sum| sum
}

// A part of a signed sum can be out of range though the whole is not.
fold! {
    Sum of i8, i16, i32, i64, isize => i128 => i64;
    |value| value as i128;
    |sum, later| *sum += later;
    |sum| sum.try_into().ok().context(OUT_OF_RANGE)?
}

fold! {
    Sum of f32, f64 => ExactSum => f64;
    |value| ExactSum::of(value);
    |sum, later| sum.absorb(later);
    |sum| sum.rounded()
}

fold! {
    Mean of u8, u16, u32, u64, usize, i8, i16, i32, i64, isize => (i128, u64) => f64;
    |value| (value as i128, 1);
    |state, later| *state = (state.0 + later.0, state.1 + later.1);
    |state| state.0 as f64 / state.1 as f64
}

fold! {
    Mean of f32, f64 => (ExactSum, u64) => f64;
    |value| (ExactSum::of(value), 1);
    |state, later| (state.0.absorb(later.0), state.1 += later.1);
    |state| state.0.divided_by(state.1)
}
