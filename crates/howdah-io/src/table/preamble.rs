//! Tells a title and a header from rows of data.

use super::Dialect;
use super::detect::SampleRow;

/// More rows than this above a header are not a title.
const MAX_TITLE_ROWS: usize = 10;

/// What a table's first column is often called. Where all is text, nothing else gives a header
/// away.
const USUAL_NAMES: [&str; 15] = [
    "code", "from", "id", "key", "label", "name", "node", "node1", "page", "source", "src",
    "target", "url", "user", "word",
];

/// How people write that a number is missing.
const MISSING: [&str; 10] = ["", "-", "?", "#n/a", "inf", "n/a", "na", "nan", "none", "null"];

/// Sets the header and the title of `dialect`, whose rows usually have `width` fields.
pub(super) fn find(
    rows: &[SampleRow],
    width: usize,
    has_header: Option<bool>,
    dialect: &mut Dialect,
) {
    if has_header == Some(false) {
        return;
    }
    let comments = (0..rows.len()).take_while(|&at| is_comment(&rows[at..], width)).count();
    let is_title = |row: &&SampleRow| {
        let filled = row.fields.iter().filter(|field| !field.is_empty()).count();
        row.fields.iter().flatten().any(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
            && (filled != width
                || row.has_blank_below && !row.fields.iter().any(|field| is_number(field)))
    };
    let titles =
        comments + rows[comments..].iter().take(MAX_TITLE_ROWS).take_while(is_title).count();

    let is_complete = |at: &usize| rows.get(*at).is_some_and(|row| is_complete(row, width));
    let mut candidates = (comments..=titles).rev().filter(is_complete);
    let header = match (candidates.clone().find(|&at| is_header(&rows[at..])), has_header) {
        (None, Some(true)) => {
            candidates.next_back().or((comments < rows.len()).then_some(comments))
        }
        (header, _) => header,
    };
    // Without a header, only a blank row above a regular table marks a title off from a short row.
    let is_set_off = titles > comments
        && titles < rows.len()
        && rows[titles - 1].has_blank_below
        && rows[comments..titles].iter().all(|row| row.fields.len() < width)
        && rows[titles..].iter().all(|row| row.fields.len() == width);
    dialect.title_rows = header.unwrap_or(if is_set_off { titles } else { comments });
    dialect.header = header.map(|at| rows[at].fields.clone());
    let last = header.or(dialect.title_rows.checked_sub(1));
    dialect.preamble_end = last.map(|at| rows[at].last_line);
}

/// Whether `field` is a number, with a point or a comma.
pub fn is_number(field: &[u8]) -> bool {
    let text = String::from_utf8_lossy(field.trim_ascii()).replacen(',', ".", 1);
    has_digit(field) && text.parse::<f64>().is_ok()
}

/// Whether the first of `rows` starts with `#` and could not be a row like the others.
fn is_comment(rows: &[SampleRow], width: usize) -> bool {
    let fields = &rows[0].fields;
    let lacks_number = |column: usize| {
        !is_number(&fields[column])
            && rows
                .last()
                .and_then(|row| row.fields.get(column))
                .is_some_and(|last| is_number(last))
    };
    // Excel reads such a line as the name of the separator.
    fields[0].starts_with(b"sep=") && fields.concat().len() <= 5
        || fields[0].starts_with(b"#")
            && (fields.len() != width
                || fields[0].starts_with(b"# ") && !fields.iter().any(|field| is_number(field))
                || (1..width).any(lacks_number))
}

/// Whether `row` could name every column. pandas leaves its index column without a name.
fn is_complete(row: &SampleRow, width: usize) -> bool {
    row.fields.len() == width && row.fields.iter().skip(1).all(|field| !field.is_empty())
}

/// Whether the first of `rows` names the columns of the others.
fn is_header(rows: &[SampleRow]) -> bool {
    let names = &rows[0].fields;
    let body = || rows.iter().filter(|row| row.fields != *names);
    let values = |column: usize| {
        let fields = body().filter_map(move |row| row.fields.get(column));
        fields.filter(|field| !is_one_of(field, &MISSING))
    };
    let all = |column, least, test: fn(&[u8]) -> bool| {
        values(column).count() >= least && values(column).all(|value| test(value))
    };
    let mut columns = 0..names.len();

    // pandas numbers the columns that have no names.
    let numbered = names.strip_prefix(&[Vec::new()]).unwrap_or(names);
    if numbered.len() > 1
        && numbered.iter().zip(0..).all(|(name, n)| *name == n.to_string().as_bytes())
    {
        return numbered.len() < names.len()
            || columns.all(|column| all(column, 2, |value| value.contains(&b'.')));
    }
    let recurs =
        |row: &SampleRow| row.fields.iter().any(|field| !field.is_empty() && names.contains(field));
    if names.iter().any(|name| resembles_number(name)) || body().any(recurs) {
        return false;
    }
    let tops_numbers =
        |column: usize| !is_one_of(&names[column], &MISSING) && all(column, 1, is_number);
    let is_unlike_the_rest = is_one_of(&names[0], &USUAL_NAMES)
        || names[0].to_ascii_lowercase().ends_with(b"_id")
        || !names.iter().any(|name| has_digit(name))
            && columns.clone().any(|column| all(column, 3, has_digit));
    columns.any(tops_numbers) || is_unlike_the_rest
}

/// Whether `field` is more likely a number, sound or not, than a name: `12x`, `$5`, `ca. 1.5`,
/// `#REF!`.
fn resembles_number(field: &[u8]) -> bool {
    let text = String::from_utf8_lossy(field.trim_ascii());
    let has_fraction =
        field.array_windows().any(|bytes| matches!(bytes, [b'0'..=b'9', b'.', b'0'..=b'9']));
    has_fraction
        || text.contains(char::is_numeric)
            && !text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        || text.starts_with('#') && text.ends_with(['!', '?'])
}

pub(super) fn has_digit(field: &[u8]) -> bool {
    field.iter().any(u8::is_ascii_digit)
}

fn is_one_of(field: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(field.trim_ascii()))
}
