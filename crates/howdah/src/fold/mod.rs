//! Folds: combiner and reducer in one.

mod exact;
mod extremes;
mod sums;

use anyhow::Result;

pub use extremes::{Max, Min, TopK};
pub use sums::{Count, Mean, Sum};

use crate::Data;

/// Makes one result of all values of a key, a few at a time.
///
/// A fold runs in a hash table as the mappers emit, so it is much faster than a reducer. Values are
/// folded in input order, but in stretches that depend on the machine. So [`merge`](Self::merge)
/// must be associative, and need not be commutative.
///
/// ```
/// use howdah::prelude::*;
/// use std::collections::BTreeSet;
///
/// /// The number of different values.
/// struct Distinct;
///
/// impl Fold<String> for Distinct {
///     type State = BTreeSet<String>;
///     type Output = usize;
///
///     fn start(&self, value: String) -> Self::State {
///         [value].into()
///     }
///
///     fn merge(&self, seen: &mut Self::State, later: Self::State) -> Result<()> {
///         seen.extend(later);
///         Ok(())
///     }
///
///     fn finish(&self, seen: Self::State) -> Result<usize> {
///         Ok(seen.len())
///     }
/// }
/// ```
pub trait Fold<V>: Sync {
    /// What is kept for a key.
    type State: Data;
    /// What becomes of that in the end.
    type Output: Data;

    /// The state of a single value.
    fn start(&self, value: V) -> Self::State;

    /// Adds the state of values that came later.
    fn merge(&self, state: &mut Self::State, later: Self::State) -> Result<()>;

    /// Adds one value. It is worth writing only if it can be faster than this.
    #[inline(always)]
    fn add(&self, state: &mut Self::State, value: V) -> Result<()> {
        self.merge(state, self.start(value))
    }

    /// The result for a key.
    fn finish(&self, state: Self::State) -> Result<Self::Output>;
}

macro_rules! tuples {
    ($(($($fold:ident $value:ident $index:tt),*))*) => {$(
        /// Folds each part of a tuple with its own fold, as in `.fold((Count, Sum, Max))`.
        impl<$($value, $fold: Fold<$value>),*> Fold<($($value,)*)> for ($($fold,)*) {
            type State = ($($fold::State,)*);
            type Output = ($($fold::Output,)*);

            #[inline(always)]
            fn start(&self, value: ($($value,)*)) -> Self::State {
                ($(self.$index.start(value.$index),)*)
            }

            #[inline(always)]
            fn merge(&self, state: &mut Self::State, later: Self::State) -> Result<()> {
                $(self.$index.merge(&mut state.$index, later.$index)?;)*
                Ok(())
            }

            #[inline(always)]
            fn add(&self, state: &mut Self::State, value: ($($value,)*)) -> Result<()> {
                $(self.$index.add(&mut state.$index, value.$index)?;)*
                Ok(())
            }

            fn finish(&self, state: Self::State) -> Result<Self::Output> {
                Ok(($(self.$index.finish(state.$index)?,)*))
            }
        }
    )*};
}

tuples! {
    (F0 V0 0, F1 V1 1)
    (F0 V0 0, F1 V1 1, F2 V2 2)
    (F0 V0 0, F1 V1 1, F2 V2 2, F3 V3 3)
}

/// The fold of [`Pairs::fold_by`](crate::Pairs::fold_by).
pub(crate) struct Merging<F>(pub(crate) F);

impl<V: Data, F: Fn(&mut V, V) + Sync> Fold<V> for Merging<F> {
    type State = V;
    type Output = V;

    fn start(&self, value: V) -> V {
        value
    }

    fn merge(&self, state: &mut V, later: V) -> Result<()> {
        self.0(state, later);
        Ok(())
    }

    fn finish(&self, state: V) -> Result<V> {
        Ok(state)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::codec::Form;

    /// Folds `values` in random stretches, whose states pass through bytes.
    fn fold<V: Clone, F: Fold<V>>(fold: &F, values: &[V], random: &mut Rng) -> Result<F::Output> {
        fn state<V: Clone, F: Fold<V>>(
            fold: &F,
            values: &[V],
            random: &mut Rng,
        ) -> Result<F::State> {
            let [rest @ .., last] = values else { unreachable!() };
            if rest.is_empty() {
                return Ok(fold.start(last.clone()));
            }
            let (early, late) = values.split_at(random.usize(1..values.len()));
            let mut early = state(fold, early, random)?;
            if late.len() == 1 {
                fold.add(&mut early, last.clone())?;
            } else {
                let mut bytes = Vec::new();
                Form::Compact.encode(&state(fold, late, random)?, &mut bytes)?;
                fold.merge(&mut early, Form::Compact.decode(&bytes)?)?;
            }
            Ok(early)
        }
        fold.finish(state(fold, values, random)?)
    }

    #[test]
    fn a_float_sum_is_the_true_sum_rounded_once() {
        let random = &mut Rng::with_seed(6);
        let (max, tiny, ulp) = (f64::MAX, 5e-324, f64::EPSILON);
        let cases: [(&[f64], f64); 10] = [
            (&[0.1; 10], 1.0),
            (&[1e100, 1.0, -1e100, 1e-100], 1.0),
            (&[max, max, tiny, -max, -max, tiny], 2.0 * tiny),
            (&[max, max, -max], max),
            (&[max, max], f64::INFINITY),
            (&[1.0, ulp / 2.0], 1.0),
            (&[1.0, ulp / 2.0, tiny], 1.0 + ulp),
            (&[-1.0, -ulp / 2.0, -tiny], -1.0 - ulp),
            (&[-1.0 - ulp, -ulp / 2.0, tiny], -1.0 - ulp),
            (&[1.0, f64::NEG_INFINITY, max, max], f64::NEG_INFINITY),
        ];
        for _ in 0..50 {
            for (values, sum) in cases {
                assert_eq!(fold(&Sum, values, random).unwrap(), sum, "{values:?}");
            }
            assert!(fold(&Sum, &[f64::INFINITY, 1.0, f64::NEG_INFINITY], random).unwrap().is_nan());
        }
        for _ in 0..2000 {
            // Whole multiples of one power of two, so that 128 bits hold the true sum.
            let unit = 2_f64.powi(random.i32(-1000..800));
            let mut sample = || i128::from(random.i64(..) >> 11) << random.u32(..68);
            let counts: Vec<i128> = (0..20).map(|_| sample()).collect();
            let mut values: Vec<f64> = counts.iter().map(|&count| count as f64 * unit).collect();
            values.extend([1e300, -1e300, 1e-310, -1e-310]);
            random.shuffle(&mut values);
            let sum = counts.iter().sum::<i128>() as f64 * unit;
            assert_eq!(fold(&Sum, &values, random).unwrap(), sum);
        }
    }

    #[test]
    fn an_integer_sum_fails_only_if_the_whole_is_out_of_range() {
        let random = &mut Rng::with_seed(7);
        for _ in 0..20 {
            assert_eq!(fold(&Sum, &[i64::MAX, i64::MAX, -i64::MAX], random).unwrap(), i64::MAX);
            assert_eq!(fold(&Sum, &[u8::MAX; 3], random).unwrap(), 765_u64);
            assert!(fold(&Sum, &[i64::MIN, 1, -2], random).is_err());
            assert!(fold(&Sum, &[1, u64::MAX, 0], random).is_err());
            assert_eq!(fold(&Mean, &[u64::MAX; 3], random).unwrap(), u64::MAX as f64);
            assert_eq!(fold(&Mean, &[0.5_f32, 1.0, 3.0], random).unwrap(), 1.5);
            assert_eq!(fold(&Mean, &[0.1; 3], random).unwrap(), 0.1);
            assert_eq!(fold(&Mean, &[-1e308; 3], random).unwrap(), -1e308);
            assert_eq!(
                fold(&(Sum, Max), &[(1_u8, 'b'), (2, 'c'), (3, 'a')], random).unwrap(),
                (6, 'c')
            );
            assert_eq!(fold(&Count, &["a", "b", "a"], random).unwrap(), 3);
        }
    }

    #[test]
    fn extremes_do_not_depend_on_the_stretches() {
        let random = &mut Rng::with_seed(8);
        for _ in 0..500 {
            let values: Vec<i8> = (0..random.usize(1..30)).map(|_| random.i8(-9..9)).collect();
            let (mut sorted, k) = (values.clone(), random.usize(..8));
            sorted.sort_by(|a, b| b.cmp(a));
            assert_eq!(fold(&Max, &values, random).unwrap(), sorted[0]);
            assert_eq!(fold(&Min, &values, random).unwrap(), sorted[sorted.len() - 1]);
            assert_eq!(fold(&TopK(k), &values, random).unwrap(), sorted[..k.min(sorted.len())]);

            let with_nan = [1.0, 3.0, f64::NAN, 2.0, 0.0];
            assert!(fold(&Max, &with_nan, random).unwrap().is_nan());
            assert!(fold(&Min, &with_nan, random).unwrap().is_nan());
            assert_eq!(fold(&TopK(3), &with_nan, random).unwrap()[1..], [3.0, 2.0]);
        }
    }
}
