//! Runs one mapper or reducer in the caller's own process, for a unit test.

use anyhow::Result;
use howdah_io::Location;
use howdah_io::input::{InputFormat, UnitInput};
use howdah_io::listing::InputFile;
use howdah_io::split::Split;
use howdah_io::table;
use howdah_io::text::Delimiter;

use crate::stage::{Emitter, Lane, NoOutlet, TextFeed, read};
use crate::{Counters, Data, Line, Mapper, Reducer, Row, Settings, Table, Task, Values};

/// Runs one mapper or reducer on a few records, with its `setup` and `cleanup`, and no job around
/// it.
///
/// ```
/// use howdah::prelude::*;
///
/// fn lengths(line: Line, out: &mut Emitter<String, usize>) -> Result<()> {
///     out.emit(line.text()?, line.len());
///     Ok(())
/// }
///
/// fn longest(key: &String, lengths: Values<usize>, out: &mut Emitter<String, usize>) -> Result<()> {
///     out.emit(key, lengths.max().unwrap_or(0));
///     Ok(())
/// }
///
/// assert_eq!(Trial::new().map_lines(lengths, "ab\n")?.pairs, [("ab".into(), 2)]);
/// assert_eq!(Trial::new().reduce(longest, [("a".into(), [1, 5])])?.pairs, [("a".into(), 5)]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Default)]
pub struct Trial {
    settings: Settings,
}

/// What a mapper or reducer did in a [`Trial`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome<K, V> {
    /// What it emitted, in that order.
    pub pairs: Vec<(K, V)>,
    /// What it counted through its emitter.
    pub counters: Counters,
}

impl Trial {
    /// A trial without settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a setting, as `-D` would.
    #[must_use]
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.settings.0.set(name, value);
        self
    }

    /// Maps the lines of `text`.
    pub fn map_lines<K: Data, V: Data>(
        &self,
        mapper: impl for<'r> Mapper<Line<'r>, K, V>,
        text: impl AsRef<[u8]>,
    ) -> Result<Outcome<K, V>> {
        self.run_on(text.as_ref(), None, |feed, out| read::lines(feed, None, mapper, out))
    }

    /// Maps the rows of the table in `text`.
    pub fn map_rows<K: Data, V: Data>(
        &self,
        mapper: impl for<'r> Mapper<Row<'r>, K, V>,
        table: Table,
        text: impl AsRef<[u8]>,
    ) -> Result<Outcome<K, V>> {
        self.run_on(text.as_ref(), Some(table), |feed, out| read::rows(feed, mapper, out))
    }

    /// Maps `records`, such as pairs or values of JSON lines.
    pub fn map<R, K: Data, V: Data>(
        &self,
        mut mapper: impl Mapper<R, K, V>,
        records: impl IntoIterator<Item = R>,
    ) -> Result<Outcome<K, V>> {
        self.run(None, |out| {
            mapper.setup(&out.task())?;
            records.into_iter().try_for_each(|record| mapper.map(record, out))?;
            mapper.cleanup(out)
        })
    }

    /// Reduces each key with its values, in the order given.
    pub fn reduce<K, V, K2: Data, V2: Data>(
        &self,
        mut reducer: impl Reducer<K, V, K2, V2>,
        groups: impl IntoIterator<Item = (K, impl IntoIterator<Item = V>)>,
    ) -> Result<Outcome<K2, V2>> {
        self.run(None, |out| {
            reducer.setup(&out.task())?;
            for (key, values) in groups {
                let mut values = values.into_iter();
                reducer.reduce(&key, Values(&mut || values.next()), out)?;
            }
            reducer.cleanup(out)
        })
    }

    /// Reads `text` from a file, just as a task would.
    fn run_on<K: Data, V: Data>(
        &self,
        text: &[u8],
        table: Option<Table>,
        step: impl FnOnce(TextFeed<'_>, &mut Emitter<K, V>) -> Result<()>,
    ) -> Result<Outcome<K, V>> {
        let temporary = tempfile::NamedTempFile::new()?;
        fs_err::write(temporary.path(), text)?;
        let file = InputFile::at(Location::new(&temporary)?)?;
        let dialect = table.map(|table| table::detect(&file, table.given())).transpose()?;
        let (splits, format) = (&[Split::whole(&file)], &InputFormat::Text(Delimiter::LineEnd));
        let input = UnitInput { files: std::slice::from_ref(&file), splits, format, threads: 1 };
        let feed = TextFeed { input, dialect: dialect.as_ref(), is_sample: false };
        self.run(Some(&file.location), |out| step(feed, out))
    }

    fn run<K: Data, V: Data>(
        &self,
        file: Option<&std::path::Path>,
        step: impl FnOnce(&mut Emitter<K, V>) -> Result<()>,
    ) -> Result<Outcome<K, V>> {
        let lane = Lane::new(Task { number: 0, file, settings: &self.settings }, &NoOutlet, 0);
        let mut pairs = Vec::new();
        let mut collect = |key, value| {
            pairs.push((key, value));
            Ok(())
        };
        let mut out = Emitter::feeding(&lane, &mut collect);
        step(&mut out)?;
        out.check()?;
        drop(out);
        Ok(Outcome { pairs, counters: Counters(lane.into_counters()?) })
    }
}
