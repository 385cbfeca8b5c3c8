//! Adds floats without rounding. Each is a whole number times a power of two, and so is their sum.

use num_bigint::{BigInt, Sign};
use serde::{Deserialize, Serialize};

/// Every float is a multiple of two to this power.
const LEAST_EXPONENT: i32 = -1074;
const FRACTION_BITS: u32 = 52;

/// A sum of floats. It allocates only if they differ in size by more than about twenty digits.
#[derive(Serialize, Deserialize)]
pub struct ExactSum {
    /// The sum is `mantissa * 2^exponent`, plus the rest.
    mantissa: i128,
    exponent: i32,
    rest: Option<Box<Rest>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Rest {
    /// In units of the least float.
    units: BigInt,
    /// The sum of the infinities and NaNs, or else 0.
    not_finite: f64,
}

impl ExactSum {
    #[inline(always)]
    pub(super) fn of(number: impl Into<f64>) -> Self {
        let number: f64 = number.into();
        if !number.is_finite() {
            let rest = Rest { not_finite: number, ..Rest::default() };
            return Self { mantissa: 0, exponent: 0, rest: Some(Box::new(rest)) };
        }
        let bits = number.abs().to_bits();
        let steps = (bits >> FRACTION_BITS).saturating_sub(1);
        let whole = bits - (steps << FRACTION_BITS);
        let zeros = whole.trailing_zeros() % u64::BITS;
        let mantissa = i128::from(whole >> zeros) * if number < 0.0 { -1 } else { 1 };
        Self { mantissa, exponent: LEAST_EXPONENT + steps as i32 + zeros as i32, rest: None }
    }

    #[inline(always)]
    pub(super) fn absorb(&mut self, other: Self) {
        if let Some(others) = other.rest {
            let rest = self.rest.get_or_insert_default();
            rest.units += others.units;
            rest.not_finite += others.not_finite;
        }
        if other.mantissa == 0 {
            return;
        }
        let exponent =
            if self.mantissa == 0 { other.exponent } else { self.exponent.min(other.exponent) };
        let aligned = |mantissa: i128, own_exponent: i32| {
            let shift = own_exponent.abs_diff(exponent);
            // Two bits stay free, for the sign and for the carry.
            let fits = mantissa == 0 || shift + 2 <= mantissa.unsigned_abs().leading_zeros();
            fits.then(|| mantissa.wrapping_shl(shift))
        };
        match aligned(self.mantissa, self.exponent).zip(aligned(other.mantissa, other.exponent)) {
            Some((own, others)) => (self.mantissa, self.exponent) = (own + others, exponent),
            None => {
                self.move_to_rest();
                (self.mantissa, self.exponent) = (other.mantissa, other.exponent);
            }
        }
    }

    /// The nearest float.
    pub(super) fn rounded(self) -> f64 {
        if self.rest.is_none() {
            scaled(self.mantissa as f64, self.exponent)
        } else {
            self.divided_by(1)
        }
    }

    /// The float nearest to the sum over `count`.
    pub(super) fn divided_by(mut self, count: u64) -> f64 {
        let Rest { units, not_finite } = self.move_to_rest();
        if *not_finite != 0.0 {
            // There are many NaNs, and which one a sum gives depends on the order.
            return if not_finite.is_nan() { f64::NAN } else { *not_finite };
        }
        // With this many more bits, a quotient that has a remainder shows it among those dropped.
        const SPARE_BITS: i32 = 256;
        let quotient = (units.magnitude() << SPARE_BITS) / count;
        // The lowest bit that is kept stands for all that are dropped, which settles a near tie.
        let dropped = quotient.bits().saturating_sub(u64::BITS.into());
        let top = (&quotient >> dropped).iter_u64_digits().next().unwrap_or(0);
        let is_inexact = quotient.trailing_zeros().is_some_and(|zeros| zeros < dropped);
        let exponent = LEAST_EXPONENT - SPARE_BITS + dropped as i32;
        let size = scaled((top | u64::from(is_inexact)) as f64, exponent);
        if units.sign() == Sign::Minus { -size } else { size }
    }

    #[cold]
    fn move_to_rest(&mut self) -> &Rest {
        let rest = self.rest.get_or_insert_default();
        rest.units +=
            BigInt::from(std::mem::take(&mut self.mantissa)) << (self.exponent - LEAST_EXPONENT);
        rest
    }
}

/// `number * 2^exponent`, in two steps, since that power alone may be no float.
fn scaled(number: f64, exponent: i32) -> f64 {
    let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << FRACTION_BITS);
    number * power(exponent / 2) * power(exponent - exponent / 2)
}
