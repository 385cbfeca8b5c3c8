//! Feeds the records of a split to a mapper.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail};
use howdah_io::progress;
use howdah_io::table::{self, RowParser};
use howdah_io::text::{Block, Record};
use howdah_io::writable::Kinds;
use howdah_runtime::Sieve;
use serde::de::DeserializeOwned;

use super::{Emitter, TextFeed};
use crate::codec::{Form, Stored, saved};
use crate::failure::{self, NO_RECORD, OFFSET};
use crate::{Data, Line, Mapper, Row};

/// The counters of rows that are no records.
const TITLE: &str = "Title rows";
const HEADER: &str = "Header rows";
const BLANK: &str = "Blank rows";

/// Gives the place of the first find in the bytes of some lines.
pub(crate) type Finder<'a> = dyn Fn(&[u8]) -> Option<usize> + Sync + 'a;

pub(crate) fn lines<K, V>(
    feed: TextFeed<'_>,
    finder: Option<&Finder<'_>>,
    mut mapper: impl for<'r> Mapper<Line<'r>, K, V>,
    out: &mut Emitter<'_, K, V>,
) -> Result<()> {
    let file = feed.file();
    mapper.setup(&out.task())?;
    let mut map = |record: Record<'_>, out: &mut Emitter<'_, K, V>| {
        mapper.map(Line { record, file }, out).map(|()| true)
    };
    let mut places = Vec::new();
    match finder {
        None => for_each(feed, out, |_| (), |record, (), out| map(record, out))?,
        Some(find) => for_each_block(feed, out, |block, out| {
            let (found, others) = block.search(find, &mut places);
            Ok(take_each(found.into_iter(), out, &mut map)? + others as u64)
        })?,
    }
    mapper.cleanup(out)
}

pub(crate) fn json_lines<T: DeserializeOwned, K, V>(
    feed: TextFeed<'_>,
    mut mapper: impl Mapper<T, K, V>,
    out: &mut Emitter<'_, K, V>,
) -> Result<()> {
    let file = feed.file();
    mapper.setup(&out.task())?;
    for_each(
        feed,
        out,
        |_| (),
        |record, (), out| {
            if record.bytes().trim_ascii().is_empty() {
                return Ok(skip(BLANK, 1, out));
            }
            mapper.map(Line { record, file }.json()?, out).map(|()| true)
        },
    )?;
    mapper.cleanup(out)
}

pub(crate) fn rows<K, V>(
    feed: TextFeed<'_>,
    mut mapper: impl for<'r> Mapper<Row<'r>, K, V>,
    out: &mut Emitter<'_, K, V>,
) -> Result<()> {
    let (file, dialect) = (feed.file(), feed.dialect.context("this input is no table")?);
    if feed.is_first() {
        skip(TITLE, dialect.title_rows, out);
        skip(HEADER, dialect.header.is_some().into(), out);
    }
    let mut is_at_top = feed.is_first() && dialect.header.is_none();
    let is_sample = feed.is_sample;
    let mut parser = RowParser::new(dialect);
    mapper.setup(&out.task())?;
    let has_quotes =
        |block: Block<'_>| dialect.is_quoted && memchr::memchr(b'"', block.bytes()).is_some();
    for_each(feed, out, has_quotes, |line, has_quotes, out| {
        if dialect.is_preamble(line.offset) {
            let is_filler = |byte: &u8| byte.is_ascii_whitespace() || *byte == dialect.separator;
            return Ok(skip(BLANK, line.bytes().iter().all(is_filler).into(), out));
        }
        let offset = parser.row_offset(line);
        OFFSET.set(offset);
        let Some(fields) = parser.push(line, has_quotes)? else { return Ok(false) };
        if fields.is_blank() {
            return Ok(skip(BLANK, 1, out));
        }
        // Tables that were joined end to end have their header again.
        if dialect.header.as_ref().is_some_and(|names| fields.iter().eq(names)) {
            return Ok(skip(HEADER, 1, out));
        }
        let may_be_header = std::mem::take(&mut is_at_top) && !fields.iter().any(table::is_number);
        match mapper.map(Row { fields, dialect, offset, file }, out) {
            Err(error) if may_be_header => {
                bail!("{error:#}\n  hint: if this row is a header, add --header yes")
            }
            result => result.map(|()| true),
        }
    })?;
    if !is_sample {
        parser.finish().inspect_err(|_| OFFSET.set(parser.offset))?;
    }
    mapper.cleanup(out)
}

pub(crate) fn dataset<K: Data, V: Data>(
    feed: TextFeed<'_>,
    form: Form,
    out: &mut Emitter<'_, K, V>,
) -> Result<()> {
    let source = &feed.input.first().0.location;
    failure::begin_dataset();
    for_each(
        feed,
        out,
        |_| (),
        |record, (), out| {
            let (key, value) = saved::read_record(record, form, source)?;
            out.emit(Stored::Value(key), Stored::Value(value));
            Ok(true)
        },
    )
}

/// Calls `take` with the fields of each pair, in any of Hadoop's formats.
pub(crate) fn pairs<K, V>(
    feed: TextFeed<'_>,
    out: &mut Emitter<'_, K, V>,
    take: impl Fn(Kinds, &[u8], &[u8], &mut Emitter<'_, K, V>) -> Result<()>,
) -> Result<()> {
    for (reader, split) in feed.input.readers().zip(feed.input.splits) {
        let reader = reader?;
        failure::begin_file(reader.file, None);
        let (kinds, mut number, sieve) = (reader.kinds(), 0, Sieve::of_maps());
        let records = reader.for_each(|key, value| {
            number += 1;
            progress::note();
            if sieve.is_some_and(|own| {
                !own.admits(|| kinds.1.text(value, &mut Vec::new()).to_vec(), || true)
            }) {
                return Ok(());
            }
            let result = take(kinds, key, value, out);
            out.check().and(result).with_context(|| match split.start {
                0 => format!("record {number}"),
                start => format!("record {number} of the split at byte {start}"),
            })
        })?;
        out.lane().records.update(|before| before + records);
    }
    Ok(())
}

/// Calls `take` with each record, and with what `examine` has found in its block.
///
/// `take` returns whether that counts as a record of input.
#[inline(always)]
fn for_each<K, V, B: Copy>(
    feed: TextFeed<'_>,
    out: &mut Emitter<'_, K, V>,
    examine: impl Fn(Block<'_>) -> B,
    mut take: impl FnMut(Record<'_>, B, &mut Emitter<'_, K, V>) -> Result<bool>,
) -> Result<()> {
    let mut places = Vec::new();
    for_each_block(
        feed,
        out,
        #[inline(always)]
        |block, out| {
            let finding = examine(block);
            take_each(
                block.records(&mut places),
                out,
                #[inline(always)]
                |record, out| take(record, finding, out),
            )
        },
    )
}

/// Calls `take` with each block. That returns how many records of input it has.
#[inline(always)]
fn for_each_block<K, V>(
    feed: TextFeed<'_>,
    out: &mut Emitter<'_, K, V>,
    mut take: impl FnMut(Block<'_>, &mut Emitter<'_, K, V>) -> Result<u64>,
) -> Result<()> {
    let (mut reader, mut records) = (feed.text()?, 0);
    while !Sieve::of_maps().is_some_and(Sieve::is_spent)
        && let Some(block) = reader.next_block()?
    {
        records += take(block, out)?;
        OFFSET.set(NO_RECORD);
    }
    out.lane().records.set(records);
    Ok(())
}

#[inline(always)]
fn take_each<'a, K, V>(
    records: impl Iterator<Item = Record<'a>>,
    out: &mut Emitter<'_, K, V>,
    mut take: impl FnMut(Record<'_>, &mut Emitter<'_, K, V>) -> Result<bool>,
) -> Result<u64> {
    // One test for each record serves both the watchdog and the sieve.
    let (sieve, never, mut count) = (Sieve::of_maps(), AtomicBool::new(false), 0);
    let is_routine = if sieve.is_some() { &never } else { progress::has_moved() };
    for record in records {
        if !is_routine.load(Ordering::Relaxed) && !attend(sieve, record.bytes()) {
            continue;
        }
        OFFSET.set(record.offset);
        let result = take(record, out);
        // What failed in the emitter came first.
        out.check()?;
        count += u64::from(result?);
    }
    Ok(count)
}

/// Notes progress, and returns whether `record` is to be mapped.
#[cold]
#[inline(never)]
fn attend(sieve: Option<&Sieve>, record: &[u8]) -> bool {
    progress::note();
    sieve.is_none_or(|own| own.admits(|| record.to_vec(), || true))
}

/// Counts `rows` that are no records, and returns false.
fn skip<K, V>(kind: &str, rows: usize, out: &mut Emitter<'_, K, V>) -> bool {
    if rows > 0 {
        out.count_named("Rows without data", kind, rows as i64);
    }
    false
}
