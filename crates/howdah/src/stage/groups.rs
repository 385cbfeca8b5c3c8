//! Feeds the records of a shuffle to a reducer, a fold, or straight to an emitter.

use anyhow::{Error, Result};
use howdah_io::progress;
use howdah_io::text::excerpt;
use howdah_runtime::Sieve;
use howdah_shuffle::{Cuts, Stretches};
use serde::Serialize;

use super::Emitter;
use crate::codec::{self, Form, Stored};
use crate::failure;
use crate::format::describe;
use crate::{Data, Fold, Reducer, Values};

/// How the pairs of one shuffle are laid out in its records.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) values: Form,
    /// Whether the value follows the key in the part of a record that is sorted by.
    pub(crate) sorts_values: bool,
}

impl Layout {
    #[inline(always)]
    pub(super) fn encode_key(self, key: &impl Serialize, out: &mut Vec<u8>) -> Result<()> {
        if self.sorts_values { codec::encode_head(key, out) } else { Form::Key.encode(key, out) }
    }

    #[inline(always)]
    pub(crate) fn decode_key<K: Data>(self, key: &[u8]) -> Result<K> {
        if self.sorts_values { Ok(codec::decode_head(key)?.0) } else { Form::Key.decode(key) }
    }

    /// The cuts that keep each key's values together.
    pub(crate) fn cuts<K: Data>(self) -> Cuts {
        if self.sorts_values { Cuts::BetweenGroups(head_length::<K>) } else { Cuts::BetweenKeys }
    }
}

fn head_length<K: Data>(bytes: &[u8]) -> Result<usize> {
    Ok(codec::decode_head::<K>(bytes)?.1)
}

/// Calls `reducer` with each key of a stretch, between its `setup` and its `cleanup`.
pub(crate) fn reduce<K: Data, V: Data, K2, V2>(
    stretch: &mut Stretches<'_, '_>,
    layout: Layout,
    mut reducer: impl Reducer<K, V, K2, V2>,
    out: &mut Emitter<'_, K2, V2>,
) -> Result<()> {
    reducer.setup(&out.task())?;
    Cursor::new(stretch, layout)?.for_each::<K, _, _>(out, |group, out| {
        let key = layout.decode_key(&group.key)?;
        let mut failure = None;
        let mut next = || {
            let value = group
                .next_value()
                .and_then(|value| value.map(|value| layout.values.decode(value)).transpose());
            value.unwrap_or_else(|error| {
                failure.get_or_insert(error);
                None
            })
        };
        let result = reducer.reduce(&key, Values(&mut next), out);
        failure.map_or(result, Err)
    })?;
    reducer.cleanup(out)
}

/// Merges the states of each key of a stretch, and emits what `fold` makes of them.
pub(crate) fn fold<K: Data, V, F: Fold<V>>(
    stretch: &mut Stretches<'_, '_>,
    layout: Layout,
    fold: &F,
    out: &mut Emitter<'_, K, F::Output>,
) -> Result<()> {
    Cursor::new(stretch, layout)?.for_each::<K, _, _>(out, |group, out| {
        let mut state = layout.values.decode(group.next_value()?.unwrap_or_default())?;
        while let Some(later) = group.next_value()? {
            fold.merge(&mut state, layout.values.decode(later)?)?;
        }
        out.emit(Stored::new(&group.key, Form::Key)?, Stored::Value(fold.finish(state)?));
        Ok(())
    })
}

/// Emits the pairs of a stretch as they are. It may begin and end inside a group.
pub(crate) fn pass_on<K: Data, V: Data>(
    stretch: &mut Stretches<'_, '_>,
    layout: Layout,
    out: &mut Emitter<'_, K, V>,
) -> Result<()> {
    let mut first_key = None;
    let mut cursor = Cursor::new(stretch, layout)?;
    cursor.for_each::<K, _, _>(out, |group, out| {
        first_key.get_or_insert_with(|| group.key.clone());
        while group.next_value()?.is_some() {
            let key = match layout.sorts_values {
                true => Stored::Value(layout.decode_key(&group.key)?),
                false => Stored::new(&group.key, Form::Key)?,
            };
            out.emit(key, Stored::new(group.value(), layout.values)?);
        }
        Ok(())
    })?;
    let lane = out.lane();
    if let Some(first_key) = first_key
        && lane.outlet.continues_group(&first_key, &cursor.key)?
    {
        lane.groups.update(|groups| groups - 1);
    }
    Ok(())
}

/// Where a cursor's stretch stands.
#[derive(PartialEq)]
enum Place {
    /// At the group's first record, which has not been handed out.
    First,
    /// At a record that has.
    Inside,
    /// At the first record of the next group.
    Beyond,
    End,
}

/// Walks the groups of a stretch.
struct Cursor<'a, 'b, 'c> {
    stretch: &'a mut Stretches<'b, 'c>,
    layout: Layout,
    /// The current group's encoded key.
    key: Vec<u8>,
    place: Place,
    /// How many values of the group have been handed out.
    values: u64,
}

impl<'a, 'b, 'c> Cursor<'a, 'b, 'c> {
    fn new(stretch: &'a mut Stretches<'b, 'c>, layout: Layout) -> Result<Self> {
        let place = if stretch.advance()? { Place::Beyond } else { Place::End };
        Ok(Self { stretch, layout, key: Vec::new(), place, values: 0 })
    }

    /// Calls `take` at each group. A failure gets the group's key added to it.
    #[inline(always)]
    fn for_each<K: Data, K2, V2>(
        &mut self,
        out: &mut Emitter<'_, K2, V2>,
        mut take: impl FnMut(&mut Self, &mut Emitter<'_, K2, V2>) -> Result<()>,
    ) -> Result<()> {
        let (mut groups, sieve, lane) = (0, Sieve::of_reducers(), out.lane());
        let heaviest = &mut *lane.heaviest.borrow_mut();
        let result = failure::catch(|| {
            while self.place == Place::Beyond {
                let key = self.stretch.record().key;
                let length =
                    if self.layout.sorts_values { head_length::<K>(key)? } else { key.len() };
                self.key.clear();
                self.key.extend_from_slice(&key[..length]);
                (self.place, groups) = (Place::First, groups + 1);
                if sieve.is_none_or(|own| {
                    own.admits(|| format!("the key {}", self.key_name::<K>()).into(), || true)
                }) {
                    let result = take(self, out);
                    // What failed in the emitter came first.
                    out.check().and(result)?;
                }
                while self.next_value()?.is_some() {}
                heaviest
                    .offer(std::mem::take(&mut self.values), &self.key, || self.key_name::<K>());
            }
            Ok(())
        });
        lane.groups.update(|before| before + groups);
        result.map_err(|error| self.name_key::<K>(error))
    }

    /// Moves to the group's next value, unless it has no more.
    #[inline(always)]
    fn next_value(&mut self) -> Result<Option<&[u8]>> {
        progress::note();
        self.place = match self.place {
            Place::First => Place::Inside,
            Place::Inside if !self.stretch.advance()? => Place::End,
            Place::Inside if self.is_in_group() => Place::Inside,
            Place::Inside => Place::Beyond,
            Place::Beyond | Place::End => return Ok(None),
        };
        self.values += u64::from(self.place == Place::Inside);
        Ok((self.place == Place::Inside).then(|| self.value()))
    }

    #[inline(always)]
    fn is_in_group(&self) -> bool {
        let record = self.stretch.record();
        match self.layout.sorts_values {
            true => record.key.starts_with(&self.key),
            false => record.repeats_key.unwrap_or_else(|| record.key == self.key),
        }
    }

    #[inline(always)]
    fn value(&self) -> &[u8] {
        let record = self.stretch.record();
        if self.layout.sorts_values { &record.key[self.key.len()..] } else { record.value }
    }

    #[cold]
    fn key_name<K: Data>(&self) -> String {
        self.layout
            .decode_key::<K>(&self.key)
            .map(|key| excerpt(describe(&key).as_bytes()))
            .unwrap_or_default()
    }

    #[cold]
    fn name_key<K: Data>(&self, error: Error) -> Error {
        match self.layout.decode_key::<K>(&self.key) {
            Ok(key) => failure::at_key(error, &describe(&key)),
            Err(_) => error,
        }
    }
}
