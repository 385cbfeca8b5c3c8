//! Inputs, before they have a mapper.

use std::marker::PhantomData;

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::{Flow, Origin, Pairs, Reading};
use crate::codec::Form;
use crate::stage::{Chain, TextFeed, read};
use crate::{Data, Dataset, Emitter, Input, Line, Mapper, Row, Table};

impl Flow<'_> {
    /// The lines of text files, plain or compressed. A line ends at LF, CR or CRLF.
    pub fn lines(&self, input: &Input) -> Lines<'_> {
        Lines(Source::new(self, input, Reading::Text), None)
    }

    /// The rows of tables, such as CSV or TSV.
    ///
    /// Titles, headers and blank rows are counted and left out. A quoted field may hold line
    /// breaks.
    pub fn rows(&self, input: &Input, table: Table) -> Rows<'_> {
        Rows(Source::new(self, input, Reading::Table(table)))
    }

    /// A `T` from each line of JSON. Blank lines are counted and left out, and any other must fit.
    ///
    /// To borrow from a line, or to skip those that do not fit, use [`Line::json`].
    pub fn json_lines<T: DeserializeOwned>(&self, input: &Input) -> JsonLines<'_, T> {
        JsonLines(Source::new(self, input, Reading::JsonLines), PhantomData)
    }

    /// The pairs that an earlier job has [saved](Pairs::save), in their order.
    pub fn load<K: Data, V: Data>(&self, dataset: &Dataset<K, V>) -> Pairs<'_, K, V> {
        let form = Form::of::<(K, V)>();
        let chain = Chain::of_text(move |feed, out| read::dataset(feed, form, out));
        Pairs::new(self, Origin::Dataset(dataset.location().clone()), chain)
    }
}

struct Source<'a> {
    flow: &'a Flow<'a>,
    origin: Origin,
}

impl<'a> Source<'a> {
    fn new(flow: &'a Flow<'a>, input: &Input, reading: Reading) -> Self {
        Self { flow, origin: Origin::Files(input.clone(), reading) }
    }

    fn read<K: Data, V: Data>(
        self,
        read: impl Fn(TextFeed<'_>, &mut Emitter<'_, K, V>) -> Result<()> + Sync + 'a,
    ) -> Pairs<'a, K, V> {
        Pairs::new(self.flow, self.origin, Chain::of_text(read))
    }
}

/// The lines of an input, from [`Flow::lines`].
#[must_use = "an input is read only once it has a mapper"]
pub struct Lines<'a>(Source<'a>, Option<Box<read::Finder<'a>>>);

impl<'a> Lines<'a> {
    /// Passes over the lines in which `find` finds nothing. They still count as input records.
    ///
    /// `find` gives the place of the first find in its bytes, as `|text| text.find("ERROR")` does.
    /// It gets many lines at once, which is several times faster than a test in the mapper if few
    /// are wanted. So what it looks for must not span lines, nor depend on where they begin.
    pub fn containing(self, find: impl Fn(&[u8]) -> Option<usize> + Sync + 'a) -> Self {
        Self(self.0, Some(Box::new(find)))
    }

    /// Calls `mapper` with each line.
    pub fn map<K: Data, V: Data>(
        self,
        mapper: impl Fn(Line<'_>, &mut Emitter<'_, K, V>) -> Result<()> + Sync + 'a,
    ) -> Pairs<'a, K, V> {
        self.0.read(move |feed, out| read::lines(feed, self.1.as_deref(), &mapper, out))
    }

    /// Gives the lines of each split to a [`Mapper`] that `make` returns.
    pub fn map_with<K: Data, V: Data, M: for<'r> Mapper<Line<'r>, K, V>>(
        self,
        make: impl Fn() -> M + Sync + 'a,
    ) -> Pairs<'a, K, V> {
        self.0.read(move |feed, out| read::lines(feed, self.1.as_deref(), make(), out))
    }
}

/// The rows of an input, from [`Flow::rows`].
#[must_use = "an input is read only once it has a mapper"]
pub struct Rows<'a>(Source<'a>);

impl<'a> Rows<'a> {
    /// Calls `mapper` with each row.
    pub fn map<K: Data, V: Data>(
        self,
        mapper: impl Fn(Row<'_>, &mut Emitter<'_, K, V>) -> Result<()> + Sync + 'a,
    ) -> Pairs<'a, K, V> {
        self.0.read(move |feed, out| read::rows(feed, &mapper, out))
    }

    /// Gives the rows of each split to a [`Mapper`] that `make` returns.
    pub fn map_with<K: Data, V: Data, M: for<'r> Mapper<Row<'r>, K, V>>(
        self,
        make: impl Fn() -> M + Sync + 'a,
    ) -> Pairs<'a, K, V> {
        self.0.read(move |feed, out| read::rows(feed, make(), out))
    }
}

/// The values of an input of JSON lines, from [`Flow::json_lines`].
#[must_use = "an input is read only once it has a mapper"]
pub struct JsonLines<'a, T>(Source<'a>, PhantomData<T>);

impl<'a, T: DeserializeOwned> JsonLines<'a, T> {
    /// Calls `mapper` with each value.
    pub fn map<K: Data, V: Data>(
        self,
        mapper: impl Fn(T, &mut Emitter<'_, K, V>) -> Result<()> + Sync + 'a,
    ) -> Pairs<'a, K, V> {
        self.0.read(move |feed, out| read::json_lines(feed, &mapper, out))
    }

    /// Gives the values of each split to a [`Mapper`] that `make` returns.
    pub fn map_with<K: Data, V: Data, M: Mapper<T, K, V>>(
        self,
        make: impl Fn() -> M + Sync + 'a,
    ) -> Pairs<'a, K, V> {
        self.0.read(move |feed, out| read::json_lines(feed, make(), out))
    }
}
