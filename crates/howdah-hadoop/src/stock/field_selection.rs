//! `FieldSelectionMapReduce`, with its quirks.

use std::ops::{Range, RangeInclusive};

use anyhow::{Context, Result};
use howdah_io::writable::{Kind, Kinds};
use howdah_shuffle::Cuts;
use serde::{Deserialize, Serialize};

use super::java_regex::JavaRegex;
use super::{Emit, Reduce};

/// Which fields make up the key, and which the value. They count from 0.
#[derive(Serialize, Deserialize)]
pub(crate) struct FieldSelection {
    /// It joins fields as it is written, but splits them as a regular expression.
    separator: String,
    /// Absent if that makes no difference.
    pattern: Option<JavaRegex>,
    key: Vec<RangeInclusive<u16>>,
    value: Vec<RangeInclusive<u16>>,
    /// All fields from this one on end the value.
    rest: Option<u16>,
}

impl FieldSelection {
    /// Parses a spec such as `2,0:1,3-`.
    pub(crate) fn parse(spec: &str, separator: &str) -> Result<Self> {
        let mut halves = spec.split(':');
        let lists = parse_list(halves.next().unwrap_or_default())
            .zip(parse_list(halves.next().unwrap_or_default()));
        // An open range counts for nothing in a key.
        let ((key, _), (value, rest)) = lists.with_context(|| {
            format!("`{spec}` is not of the form KEY:VALUE, each a list such as 0,2-4,6-")
        })?;
        let is_literal = !separator.contains(|character| r".$|()[{^?*+\".contains(character));
        let pattern =
            (!is_literal).then(|| JavaRegex::try_from(separator.to_owned())).transpose()?;
        Ok(Self { separator: separator.to_owned(), pattern, key, value, rest })
    }

    /// A reducer's key or value is null if it has no fields.
    pub(super) fn reduced_kinds(&self) -> Kinds {
        let kind = |has_fields| if has_fields { Kind::Text } else { Kind::Null };
        Kinds(kind(!self.key.is_empty()), kind(!self.value.is_empty() || self.rest.is_some()))
    }

    /// One thread's state, for pairs of these `kinds`.
    pub(crate) fn selector(&self, kinds: Kinds) -> Selector<'_> {
        let (record, fields, selected) = Default::default();
        Selector { selection: self, kinds, record, fields, selected }
    }
}

fn parse_list(list: &str) -> Option<(Vec<RangeInclusive<u16>>, Option<u16>)> {
    let (mut ranges, mut rest) = (Vec::new(), None);
    for item in list.split(',').filter(|item| !item.is_empty()) {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let first = if first.is_empty() { 0 } else { first.parse().ok()? };
        match last {
            "" => rest = Some(first),
            last => {
                ranges.extend(Some(first..=last.parse().ok()?).filter(|range| !range.is_empty()))
            }
        }
    }
    Some((ranges, rest))
}

pub(crate) struct Selector<'a> {
    selection: &'a FieldSelection,
    kinds: Kinds,
    record: Vec<u8>,
    fields: Vec<Range<usize>>,
    /// The new key and value.
    selected: [Vec<u8>; 2],
}

impl Selector<'_> {
    pub(super) fn map(
        &mut self,
        key: Option<&[u8]>,
        value: &[u8],
        emit: &mut impl Emit,
    ) -> Result<()> {
        // Hadoop's mapper puts nothing between the key and the value.
        self.select(key.map(|key| (key, "")), value)?;
        let [key, value] = &self.selected;
        if self.selection.key.is_empty() { emit(value, b"") } else { emit(key, value) }
    }

    fn select(&mut self, key: Option<(&[u8], &str)>, value: &[u8]) -> Result<()> {
        let selection = self.selection;
        self.record.clear();
        if let Some((key, separator)) = key {
            self.kinds.0.show(key, &mut self.record);
            self.record.extend(separator.bytes());
        }
        self.kinds.1.show(value, &mut self.record);
        self.split()?;
        let lists = [(&selection.key, None), (&selection.value, selection.rest)];
        for ((ranges, rest), out) in lists.into_iter().zip(&mut self.selected) {
            out.clear();
            let rest = rest.map_or(0..0, |first| usize::from(first)..self.fields.len());
            for index in ranges.iter().cloned().flatten().map(usize::from).chain(rest) {
                out.extend_from_slice(
                    &self.record[self.fields.get(index).cloned().unwrap_or_default()],
                );
                out.extend_from_slice(selection.separator.as_bytes());
            }
            // Only one character goes, however long the separator is.
            let last = selection.separator.chars().next_back().map_or(0, char::len_utf8);
            out.truncate(out.len().saturating_sub(last));
        }
        Ok(())
    }

    /// Splits as Java does: an empty match at the start does not count, nor empty fields at the end.
    fn split(&mut self) -> Result<()> {
        let (fields, mut start) = (&mut self.fields, 0);
        fields.clear();
        let mut cut = |found: Range<usize>| {
            if found.end > 0 {
                fields.push(std::mem::replace(&mut start, found.end)..found.start);
            }
            Ok(())
        };
        let separator = &self.selection.separator;
        match &self.selection.pattern {
            Some(pattern) => pattern.for_each_match(&self.record, 0, cut)?,
            None => memchr::memmem::find_iter(&self.record, separator)
                .try_for_each(|at| cut(at..at + separator.len()))?,
        }
        fields.push(start..self.record.len());
        while !self.record.is_empty() && fields.pop_if(|field| field.start == field.end).is_some() {
        }
        Ok(())
    }
}

impl Reduce for Selector<'_> {
    const CUTS: Cuts = Cuts::Anywhere;

    fn add(&mut self, key: &[u8], value: &[u8], emit: &mut impl Emit) -> Result<()> {
        self.select(Some((key, &self.selection.separator)), value)?;
        emit(&self.selected[0], &self.selected[1])
    }
}
