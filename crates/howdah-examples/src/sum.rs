//! A table as people save it, and a fold of one's own.

use std::str::FromStr;

use bigdecimal::BigDecimal;
use howdah::prelude::*;

/// Adds up `key<TAB>number` by key, exactly, however large or fine the numbers are
#[derive(Parser, Serialize, Deserialize)]
#[command(after_help = "Example:\n  howdah example sum sales.tsv sums")]
pub(crate) struct SumByKey {
    /// Tables of two columns: a key and a number
    input: Input,
    /// The directory for `key<TAB>sum`
    output: Output,
    #[command(flatten)]
    table: Table,
}

impl Job for SumByKey {
    fn define(&self, flow: &Flow) -> Result<()> {
        flow.rows(&self.input, self.table)
            .map(|row, out| {
                let [key, _] = row.exactly()?;
                out.emit(key, &row.parse::<Number>(1)?);
                Ok(())
            })
            .fold(Exactly)
            .write_as(&self.output, Format::tsv().keep_quotes())
    }

    fn check(&self, counters: &Counters) -> Result<()> {
        ensure!(counters.input_records() > 0, "{} has no row of a key and a number", self.input);
        Ok(())
    }
}

/// Most numbers are small and whole, and those need no allocation.
#[derive(Clone, Serialize, Deserialize)]
enum Number {
    Small(i64),
    Any(Box<BigDecimal>),
}

/// Written out in full, `1e999999999` would fill the memory.
const MAX_EXPONENT: i64 = 10_000;

impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Ok(small) = text.parse() {
            return Ok(Self::Small(small));
        }
        let any: BigDecimal = text.parse().ok().context("write it like 12, -0.5 or 1e6")?;
        ensure!(any.fractional_digit_count().abs() <= MAX_EXPONENT, "it is past 1e±{MAX_EXPONENT}");
        Ok(Self::Any(Box::new(any)))
    }
}

impl Number {
    fn decimal(&self) -> BigDecimal {
        match self {
            Self::Small(small) => small.into(),
            Self::Any(any) => (**any).clone(),
        }
    }
}

struct Exactly;

impl Fold<Number> for Exactly {
    type State = Number;
    type Output = String;

    fn start(&self, number: Number) -> Number {
        number
    }

    fn merge(&self, sum: &mut Number, later: Number) -> Result<()> {
        *sum = match (&*sum, &later) {
            (Number::Small(a), Number::Small(b)) if a.checked_add(*b).is_some() => {
                Number::Small(a + b)
            }
            _ => Number::Any(Box::new(sum.decimal() + later.decimal())),
        };
        Ok(())
    }

    fn finish(&self, sum: Number) -> Result<String> {
        Ok(match sum {
            Number::Small(small) => small.to_string(),
            Number::Any(any) => any.normalized().to_plain_string(),
        })
    }
}
