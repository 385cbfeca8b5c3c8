//! Works out a file's separator and quoting from its first rows.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use super::{BLANKS, Dialect, RowParser, preamble};
use crate::listing::InputFile;
use crate::text::{Delimiter, Record, TextReader};

/// The sample ends after this many lines, or once it has some rows and this many bytes.
const SAMPLE_LINES: usize = 200;
const LEAST_SAMPLE_LINES: usize = 8;
const SAMPLE_BYTES: usize = 256 << 10;

/// It goes on up to this size while a quote seems to be open.
const MAX_SAMPLE_BYTES: usize = 4 << 20;

/// What the user has said of a table. The rest is detected.
#[derive(Clone, Copy, Default)]
pub struct Given {
    /// The byte between two fields, or [`BLANKS`].
    pub separator: Option<u8>,
    /// Whether fields may be quoted.
    pub is_quoted: Option<bool>,
    /// Whether a header names the columns.
    pub has_header: Option<bool>,
}

/// A row of the sample that is not blank.
pub(super) struct SampleRow {
    pub(super) fields: Vec<Vec<u8>>,
    /// The offset of its last line.
    pub(super) last_line: u64,
    pub(super) has_blank_below: bool,
}

/// The sample, as one dialect would have it.
struct Reading {
    dialect: Dialect,
    rows: Vec<SampleRow>,
    /// The usual number of fields, less any that end every row empty. The rows lack those too.
    width: usize,
    has_stray_quote: bool,
}

/// The dialect of `file`, unless its first rows fit two equally well.
pub fn detect(file: &InputFile, given: Given) -> Result<Dialect> {
    let sample = sample(file)?;
    let read = |separator| {
        let read = |is_quoted| Reading::new(&sample, separator, is_quoted, given);
        match given.is_quoted {
            _ if separator == BLANKS => read(false),
            Some(is_quoted) => read(is_quoted),
            None if separator == b'\t' => choose_quoting(read(false), read(true)),
            None => read(true),
        }
    };
    let Reading { mut dialect, rows, width, .. } = match given.separator {
        Some(separator) => read(separator),
        None => choose_separator([b'\t', b';', b',', b'|', BLANKS].map(read).into())?,
    };
    if dialect.separator == b';' {
        let numbers =
            || rows.iter().flat_map(|row| &row.fields).filter(|field| preamble::is_number(field));
        dialect.has_point = numbers().any(|number| number.contains(&b'.'));
        dialect.has_decimal_comma =
            !dialect.has_point && numbers().any(|number| has_decimal_comma(number));
    }
    preamble::find(&rows, width, given.has_header, &mut dialect);
    Ok(dialect)
}

/// Makes the files of one input agree: on the decimal mark, and on the order of named columns.
pub fn reconcile(dialects: &mut [Dialect]) {
    let has_decimal_comma = dialects.iter().any(|dialect| dialect.has_decimal_comma)
        && !dialects.iter().any(|dialect| dialect.has_point);
    let first = dialects.iter().find_map(|dialect| dialect.header.clone()).unwrap_or_default();
    for dialect in dialects {
        dialect.has_decimal_comma = has_decimal_comma && dialect.separator == b';';
        let is_same = |a: &Vec<u8>, b: &Vec<u8>| a.eq_ignore_ascii_case(b);
        let is_other = |own: &&mut Vec<Vec<u8>>| {
            own.len() == first.len() && !own.iter().zip(&first).all(|(a, b)| is_same(a, b))
        };
        let Some(own) = dialect.header.as_mut().filter(is_other) else { continue };
        let order: Vec<usize> = first
            .iter()
            .filter_map(|name| own.iter().position(|other| is_same(name, other)))
            .collect();
        if order.iter().collect::<BTreeSet<_>>().len() == own.len() {
            *own = order.iter().map(|&at| own[at].clone()).collect();
            dialect.order = Some(order);
        }
    }
}

/// The first lines, each after its offset.
fn sample(file: &InputFile) -> Result<Vec<(u64, Vec<u8>)>> {
    let mut reader = TextReader::whole(file, &Delimiter::LineEnd)?;
    let (mut lines, mut places, mut bytes, mut quotes) = (Vec::new(), Vec::new(), 0, 0);
    while let Some(block) = reader.next_block()? {
        for line in block.records(&mut places) {
            lines.push((line.offset, line.bytes().to_vec()));
            // Each line is taken to cost this much more, so that a run of empty ones ends too.
            bytes += line.bytes().len() + size_of::<Vec<u8>>();
            quotes += memchr::memchr_iter(b'"', line.bytes()).count();
            let is_enough = lines.len() >= SAMPLE_LINES
                || lines.len() >= LEAST_SAMPLE_LINES && bytes >= SAMPLE_BYTES;
            if is_enough && (quotes % 2 == 0 || bytes >= MAX_SAMPLE_BYTES) {
                return Ok(lines);
            }
        }
    }
    Ok(lines)
}

impl Reading {
    fn new(sample: &[(u64, Vec<u8>)], separator: u8, is_quoted: bool, given: Given) -> Self {
        let trims = given.separator.is_none();
        let mut dialect = Dialect { separator, is_quoted, trims, ..Dialect::default() };
        let mut parser = RowParser::new(&dialect);
        let (mut rows, mut has_stray_quote) = (Vec::<SampleRow>::new(), false);
        for (offset, line) in sample {
            let fields = match parser.push(Record::new(line, *offset), true) {
                Ok(None) => continue,
                Ok(Some(fields)) if fields.is_blank() => {
                    rows.last_mut().into_iter().for_each(|row| row.has_blank_below = true);
                    continue;
                }
                Ok(Some(fields)) => fields.iter().map(<[u8]>::to_vec).collect(),
                Err(_) => {
                    has_stray_quote = true;
                    vec![line.clone()]
                }
            };
            rows.push(SampleRow { fields, last_line: *offset, has_blank_below: false });
        }
        dialect.width = usual_width(&rows);
        let filled = |row: &SampleRow| row.fields.iter().rposition(|field| !field.is_empty());
        let widest = rows.iter().filter_map(filled).max().map_or(0, |last| last + 1);
        let width = dialect.width.min(widest.max(2));
        dialect.doubts_quotes = separator == b'\t' && !is_quoted && given.is_quoted.is_none();
        for row in &mut rows {
            while row.fields.len() > width && row.fields.pop_if(|last| last.is_empty()).is_some() {}
        }
        Self { dialect, rows, width, has_stray_quote }
    }

    /// The share of the rows that pass `test`.
    fn share(&self, test: impl Fn(&[Vec<u8>]) -> bool) -> f64 {
        self.rows.iter().filter(|row| test(&row.fields)).count() as f64
            / self.rows.len().max(1) as f64
    }

    fn regularity(&self) -> f64 {
        self.share(|fields| fields.len() == self.width)
    }

    fn share_of_numbers(&self) -> f64 {
        let fields = || self.rows.iter().flat_map(|row| &row.fields);
        fields().filter(|field| preamble::is_number(field)).count() as f64 / fields().count() as f64
    }
}

/// The most frequent number of fields.
fn usual_width(rows: &[SampleRow]) -> usize {
    let mut counts = BTreeMap::new();
    for (index, row) in rows.iter().enumerate() {
        // A tie goes to the later row, since titles come first.
        let (count, latest) = counts.entry(row.fields.len()).or_insert((0, 0));
        (*count, *latest) = (*count + 1, index);
    }
    counts.into_iter().max_by_key(|&(_, votes)| votes).map_or(1, |(width, _)| width)
}

/// Hadoop writes quotes between tabs as plain text, so it takes evidence to read them otherwise.
fn choose_quoting(plain: Reading, quoted: Reading) -> Reading {
    let is_enclosed = |field: &Vec<u8>| matches!(field[..], [b'"', .., b'"']);
    let has_doubled_quote = |field: &Vec<u8>| {
        is_enclosed(field) && memchr::memmem::find(&field[1..field.len() - 1], b"\"\"").is_some()
    };
    let first_row = plain.rows.iter().find(|row| row.fields.len() > 1);
    let is_quoted = quoted.regularity() > plain.regularity()
        || first_row.is_some_and(|row| row.fields.iter().all(is_enclosed))
        || plain.share(|fields| fields.iter().any(has_doubled_quote)) > 0.0;
    if is_quoted && !quoted.has_stray_quote { quoted } else { plain }
}

/// Picks among readings at tabs, then at several marks, then at blanks.
fn choose_separator(mut readings: Vec<Reading>) -> Result<Reading> {
    let cuts = |reading: &Reading| reading.share(|fields| fields.len() > 1);
    // Titles, and the rows of a sparse matrix, may have only one field.
    let enough = readings[..4].iter().map(cuts).fold(0.0, f64::max).min(0.5);
    let blanks_cut_more = cuts(&readings[4]) > 0.5 && enough < 0.25 || enough == 0.0;
    if blanks_cut_more {
        // A few blanks in a column of text are part of it.
        let is_sparse =
            readings[4].share(|fields| fields.iter().all(|field| preamble::has_digit(field))) > 0.5;
        let has_columns = cuts(&readings[4]) > if is_sparse { 0.0 } else { 0.5 };
        return Ok(readings.swap_remove(if has_columns { 4 } else { 0 }));
    }
    readings.retain(|reading| reading.dialect.separator != BLANKS && cuts(reading) >= enough);
    if readings[0].dialect.separator != b'\t' {
        let score = |reading: &Reading| (reading.regularity(), reading.share_of_numbers());
        readings
            .sort_by(|a, b| score(b).partial_cmp(&score(a)).unwrap_or(std::cmp::Ordering::Equal));
        if let [best, second, ..] = &readings[..]
            && score(best) == score(second)
        {
            let [one, other] = [best, second].map(|reading| char::from(reading.dialect.separator));
            bail!("its fields could end at `{one}` or at `{other}`; say which with --separator");
        }
    }
    Ok(readings.swap_remove(0))
}

/// Whether `number` has a comma that cannot be one that sets off thousands.
fn has_decimal_comma(number: &[u8]) -> bool {
    let digits = number.strip_prefix(b"-").unwrap_or(number);
    digits.iter().position(|&byte| byte == b',').is_some_and(|comma| {
        digits.len() - comma != 4 || !(1..=3).contains(&comma) || digits[0] == b'0'
    })
}
