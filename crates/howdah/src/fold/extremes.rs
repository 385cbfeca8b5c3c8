use anyhow::Result;

use super::Fold;
use crate::Data;

/// The least value. Of equal ones the first is kept, and a NaN beats any number.
#[derive(Clone, Copy, Debug)]
pub struct Min;

/// The greatest value. Of equal ones the first is kept, and a NaN beats any number.
///
/// To know whose it is, emit a tuple such as `(score, name)`.
#[derive(Clone, Copy, Debug)]
pub struct Max;

/// The so many greatest values, from the greatest down, in the order of [`Max`].
///
/// For the least, emit them as [`Descending`](crate::Descending).
#[derive(Clone, Copy, Debug)]
pub struct TopK(pub usize);

/// Whether `later` takes the place of `kept`. NaNs need a rule, or stretches would show.
#[inline(always)]
fn beats<V: PartialOrd>(later: &V, kept: &V, is_better: impl Fn(&V, &V) -> bool) -> bool {
    let is_nan = |value: &V| value.partial_cmp(value).is_none();
    (is_better(later, kept) || is_nan(later)) && !is_nan(kept)
}

macro_rules! extreme {
    ($fold:ident, $is_better:ident) => {
        impl<V: Data + PartialOrd> Fold<V> for $fold {
            type State = V;
            type Output = V;

            #[inline(always)]
            fn start(&self, value: V) -> V {
                value
            }

            #[inline(always)]
            fn merge(&self, kept: &mut V, later: V) -> Result<()> {
                if beats(&later, kept, V::$is_better) {
                    *kept = later;
                }
                Ok(())
            }

            fn finish(&self, kept: V) -> Result<V> {
                Ok(kept)
            }
        }
    };
}

extreme!(Min, lt);
extreme!(Max, gt);

impl<V: Data + PartialOrd> Fold<V> for TopK {
    /// Values in input order, among which are the best. It is sorted and cut when it has doubled.
    type State = Vec<V>;
    type Output = Vec<V>;

    fn start(&self, value: V) -> Vec<V> {
        vec![value]
    }

    #[inline]
    fn add(&self, best: &mut Vec<V>, value: V) -> Result<()> {
        best.push(value);
        if best.len() > self.0.saturating_mul(2) {
            self.cut(best);
        }
        Ok(())
    }

    fn merge(&self, best: &mut Vec<V>, later: Vec<V>) -> Result<()> {
        later.into_iter().try_for_each(|value| self.add(best, value))
    }

    fn finish(&self, mut best: Vec<V>) -> Result<Vec<V>> {
        self.cut(&mut best);
        Ok(best)
    }
}

impl TopK {
    fn cut<V: PartialOrd>(self, best: &mut Vec<V>) {
        best.sort_by(|a, b| beats(b, a, V::gt).cmp(&beats(a, b, V::gt)));
        best.truncate(self.0);
    }
}
