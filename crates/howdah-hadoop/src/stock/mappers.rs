//! The stock mappers.

use anyhow::{Context, Result};
use howdah_io::input::{FileInput, Reader};
use howdah_io::writable::{Kind, Kinds, from_long};
use serde::{Deserialize, Serialize};

use super::java_regex::JavaRegex;
use super::{Emit, FieldSelection};

#[derive(Serialize, Deserialize)]
pub(crate) enum StockMapper {
    Identity,
    Inverse,
    /// This group of each match in a value, with the count 1.
    Regex(JavaRegex, usize),
    /// Each word of a value, with a 1 of this kind.
    Tokens(Kind),
    /// Fields of the value, after those of the key if the flag is set.
    Fields(Box<FieldSelection>, bool),
}

impl StockMapper {
    /// The kinds of what it makes of `input`.
    pub(crate) fn kinds(&self, input: &FileInput) -> Result<Kinds> {
        Ok(match self {
            Self::Identity => input.kinds()?,
            Self::Inverse => input.kinds().map(|Kinds(keys, values)| Kinds(values, keys))?,
            Self::Regex(..) => Kinds(Kind::Text, Kind::Long),
            Self::Tokens(counts) => Kinds(Kind::Text, *counts),
            Self::Fields(..) => Kinds::TEXT,
        })
    }

    /// Maps all of `reader`, and returns the number of its records.
    pub(crate) fn map(&self, mut reader: Reader<'_>, mut emit: impl Emit) -> Result<u64> {
        let (Kinds(keys, values), one, file) = (reader.kinds(), from_long(1), reader.file);
        let mut buffer = Vec::new();
        match self {
            Self::Identity => reader.for_each(emit),
            Self::Inverse => reader.for_each(|key, value| emit(value, key)),
            Self::Regex(regex, group) => {
                let mut search = |text: &[u8]| {
                    regex
                        .for_each_match(text, *group, |found| emit(&text[found], &one))
                        .with_context(|| format!("RegexMapper failed on input {}", file.location))
                };
                let Some((find, lines)) = regex.finder().zip(reader.as_text()) else {
                    return reader.for_each(|_, value| search(values.text(value, &mut buffer)));
                };
                let (mut records, mut places) = (0, Vec::new());
                while let Some(block) = lines.next_block()? {
                    let (found, others) = block.search(&find, &mut places);
                    records += (found.len() + others) as u64;
                    found.iter().try_for_each(|line| search(line.bytes()))?;
                }
                Ok(records)
            }
            Self::Tokens(_) => reader.for_each(|_, value| {
                let words = values.text(value, &mut buffer).split(u8::is_ascii_whitespace);
                words.filter(|word| !word.is_empty()).try_for_each(|word| emit(word, &one))
            }),
            Self::Fields(selection, has_key) => {
                let mut selector = selection.selector(Kinds(keys, values));
                reader.for_each(|key, value| selector.map(has_key.then_some(key), value, &mut emit))
            }
        }
    }
}
