//! `-reducer aggregate`. Each key is `Type:name`, and its type says what becomes of its values.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail};
use foldhash::HashMap;
use howdah_io::writable::java;
use howdah_shuffle::Cuts;

use super::{Emit, Reduce, excerpt, parse_long};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aggregator {
    LongSum,
    LongMax,
    LongMin,
    DoubleSum,
    StringMax,
    StringMin,
    UniqueCount,
    Histogram,
}

const NAMES: [(&str, Aggregator); 8] = [
    ("LongValueSum", Aggregator::LongSum),
    ("LongValueMax", Aggregator::LongMax),
    ("LongValueMin", Aggregator::LongMin),
    ("DoubleValueSum", Aggregator::DoubleSum),
    ("StringValueMax", Aggregator::StringMax),
    ("StringValueMin", Aggregator::StringMin),
    ("UniqValueCount", Aggregator::UniqueCount),
    ("ValueHistogram", Aggregator::Histogram),
];

impl Aggregator {
    /// The type that `key` starts with, and the name after it.
    #[inline]
    pub(super) fn of(key: &[u8]) -> Result<(Self, &[u8])> {
        for (name, aggregator) in NAMES {
            if let Some((own, [b':', rest @ ..])) = key.split_at_checked(name.len())
                && (own == name.as_bytes() || own.eq_ignore_ascii_case(name.as_bytes()))
            {
                return Ok((aggregator, rest));
            }
        }
        bail!(
            "-reducer aggregate needs keys of the form Type:name, not `{}`; the types are {}",
            excerpt(key),
            NAMES.map(|(name, _)| name).join(", ")
        )
    }

    /// Whether it reduces whole numbers to one. The others keep or count their values.
    pub(super) fn is_long(self) -> bool {
        matches!(self, Self::LongSum | Self::LongMax | Self::LongMin)
    }

    /// What `value` stands for: the text to keep or count, and a number or a count.
    #[inline]
    pub(super) fn parse<'a>(self, key: &[u8], value: &'a [u8]) -> Result<(&'a [u8], i64)> {
        let (text, number) = match self {
            _ if self.is_long() => (&[][..], value),
            Self::Histogram if let Some(at) = memchr::memrchr(b'\t', value) => {
                (&value[..at], &value[at + 1..])
            }
            _ => return Ok((value, 1)),
        };
        Ok((text, parse_long(number).with_context(|| refusal(key))?))
    }

    /// Joins two numbers or counts.
    #[inline]
    pub(super) fn join(self, a: i64, b: i64) -> i64 {
        match self {
            Self::LongMax => a.max(b),
            Self::LongMin => a.min(b),
            _ => a.wrapping_add(b),
        }
    }
}

fn refusal(key: &[u8]) -> String {
    format!("cannot aggregate the values of the key `{}`", excerpt(key))
}

/// Of its fields, each type uses one.
#[derive(Default)]
pub(crate) struct Aggregate {
    /// Absent between groups.
    aggregator: Option<Aggregator>,
    long: i64,
    /// Added up in input order, and never in parts, so that no machine rounds it otherwise.
    double: f64,
    text: Vec<u8>,
    counts: HashMap<Vec<u8>, i64>,
    most_unique: usize,
}

impl Aggregate {
    pub(crate) fn new(most_unique: usize) -> Self {
        Self { most_unique, ..Self::default() }
    }
}

impl Reduce for Aggregate {
    const CUTS: Cuts = Cuts::BetweenKeys;

    fn add(&mut self, key: &[u8], value: &[u8], _: &mut impl Emit) -> Result<()> {
        let is_first = self.aggregator.is_none();
        let aggregator = match self.aggregator {
            Some(aggregator) => aggregator,
            None => *self.aggregator.insert(Aggregator::of(key)?.0),
        };
        let (text, number) = aggregator.parse(key, value)?;
        match aggregator {
            Aggregator::LongSum | Aggregator::LongMax | Aggregator::LongMin => {
                self.long = if is_first { number } else { aggregator.join(self.long, number) };
            }
            Aggregator::DoubleSum => {
                self.double += parse_double(text).with_context(|| refusal(key))?
            }
            Aggregator::StringMax | Aggregator::StringMin => {
                let wanted = if aggregator == Aggregator::StringMax {
                    Ordering::Greater
                } else {
                    Ordering::Less
                };
                if is_first || java::compare_strings(text, &self.text) == wanted {
                    text.clone_into(&mut self.text);
                }
            }
            Aggregator::UniqueCount if self.counts.len() >= self.most_unique => {}
            Aggregator::UniqueCount | Aggregator::Histogram => match self.counts.get_mut(text) {
                Some(count) => *count = count.wrapping_add(number),
                None => drop(self.counts.insert(text.to_vec(), number)),
            },
        }
        Ok(())
    }

    fn end_group(&mut self, key: &[u8], emit: &mut impl Emit) -> Result<()> {
        let (aggregator, name) = Aggregator::of(key)?;
        let counts = std::mem::take(&mut self.counts);
        match aggregator {
            Aggregator::StringMax | Aggregator::StringMin => {}
            Aggregator::DoubleSum => {
                java::push_float(&mut self.text, std::mem::take(&mut self.double))
            }
            Aggregator::UniqueCount => java::push_long(&mut self.text, counts.len() as i64),
            Aggregator::Histogram => describe(counts.into_values().collect(), &mut self.text),
            _ => java::push_long(&mut self.text, self.long),
        }
        self.aggregator = None;
        emit(name, &self.text).map(|()| self.text.clear())
    }
}

/// Java allows blanks around a number, and a letter for its type after it.
fn parse_double(text: &[u8]) -> Result<f64> {
    let number = str::from_utf8(text.trim_ascii()).unwrap_or_default();
    number
        .parse()
        .ok()
        .or_else(|| number.strip_suffix(['d', 'D', 'f', 'F'])?.parse().ok())
        .with_context(|| format!("`{}` is not a number", excerpt(text)))
}

/// Appends how many `counts` there are, their least, median and most, their mean and its deviation.
fn describe(mut counts: Vec<i64>, out: &mut Vec<u8>) {
    counts.sort_unstable();
    let length = counts.len();
    for number in [length as i64, counts[0], counts[length / 2], counts[length - 1]] {
        java::push_long(out, number);
        out.push(b'\t');
    }
    let mean =
        counts.iter().fold(0_i64, |sum, count| sum.wrapping_add(*count)) as f64 / length as f64;
    let squares: f64 = counts.iter().map(|&count| count as f64 - mean).map(|gap| gap * gap).sum();
    java::push_float(out, mean);
    out.push(b'\t');
    java::push_float(out, (squares / length as f64).sqrt());
}
