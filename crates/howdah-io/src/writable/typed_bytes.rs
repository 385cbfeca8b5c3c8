//! Hadoop's typed bytes: a code, and then a number, a length and bytes, or other values.

use std::cmp::Ordering;

use anyhow::{Result, bail, ensure};

use super::{Kind, java};
use crate::MAX_RECORD_BYTES;

const BYTES: u8 = 0;
const STRING: u8 = 7;
const VECTOR: u8 = 8;
const LIST: u8 = 9;
const MAP: u8 = 10;
/// A class's name and a serialized value. It is the first of the codes that applications may use.
const WRITABLE: u8 = 50;
const LAST_APPLICATION: u8 = 200;
const END_OF_LIST: u8 = 255;

/// The kinds that the codes from 1 up stand for.
const NUMBERS: [Kind; 6] =
    [Kind::Byte, Kind::Boolean, Kind::Int, Kind::Long, Kind::Float, Kind::Double];

const MAX_DEPTH: usize = 500;

/// Appends `field`, which is of this `kind`.
pub fn write(kind: Kind, field: &[u8], out: &mut Vec<u8>) {
    let kind = match kind {
        Kind::VInt => Kind::Int,
        Kind::VLong => Kind::Long,
        kind => kind,
    };
    let mut counted = |code, bytes: &[u8]| {
        out.push(code);
        Kind::Bytes.serialize(bytes, out);
    };
    match (kind, NUMBERS.iter().position(|&number| number == kind)) {
        (Kind::TypedBytes, _) => out.extend_from_slice(field),
        (Kind::Text, _) => counted(STRING, field),
        (Kind::Bytes, _) => counted(BYTES, field),
        (_, Some(index)) => {
            out.push(index as u8 + 1);
            kind.serialize(field, out);
        }
        (_, None) => {
            let mut named = Vec::new();
            Kind::Bytes.serialize(kind.class().as_bytes(), &mut named);
            kind.serialize(field, &mut named);
            counted(WRITABLE, &named);
        }
    }
}

/// The length of the value that `bytes` start with, unless it is cut off.
pub fn length(bytes: &[u8]) -> Result<Option<usize>> {
    end_of_value(bytes, 0, 0)
}

fn end_of_value(bytes: &[u8], start: usize, depth: usize) -> Result<Option<usize>> {
    ensure!(depth <= MAX_DEPTH, "typed bytes are nested past the limit of {MAX_DEPTH} levels");
    let Some(&code) = bytes.get(start) else { return Ok(None) };
    let mut end = start + 1;
    match code {
        1..=6 => end += NUMBERS[usize::from(code) - 1].width(),
        LIST => {
            while bytes.get(end) != Some(&END_OF_LIST) {
                let Some(item_end) = end_of_value(bytes, end, depth + 1)? else { return Ok(None) };
                end = item_end;
            }
            end += 1;
        }
        BYTES | STRING | VECTOR | MAP | WRITABLE..=LAST_APPLICATION => {
            let Some(count) = bytes[end..].first_chunk() else { return Ok(None) };
            let count = u32::from_be_bytes(*count) as usize;
            ensure!(
                count <= MAX_RECORD_BYTES,
                "a length of {count} in typed bytes is past the limit of 1 GiB"
            );
            let (skipped, items) = match code {
                VECTOR => (0, count),
                MAP => (0, 2 * count),
                _ => (count, 0),
            };
            end += 4 + skipped;
            for _ in 0..items {
                let Some(item_end) = end_of_value(bytes, end, depth + 1)? else { return Ok(None) };
                end = item_end;
            }
        }
        _ => bail!("{code} is no code of typed bytes"),
    }
    Ok((end <= bytes.len()).then_some(end))
}

/// Whether `bytes` are one whole value.
pub(crate) fn is_value(bytes: &[u8]) -> bool {
    length(bytes).is_ok_and(|length| length == Some(bytes.len()))
}

/// The kind and the field of a whole `value`. One with items stays typed bytes.
pub fn unwrap<'a>(value: &'a [u8], number: &'a mut [u8; 8]) -> (Kind, &'a [u8]) {
    match value[0] {
        code @ 1..=6 => {
            let kind = NUMBERS[usize::from(code) - 1];
            (kind, kind.deserialize(&value[1..], number).unwrap_or_default())
        }
        VECTOR | LIST | MAP => (Kind::TypedBytes, value),
        STRING => (Kind::Text, &value[5..]),
        _ => (Kind::Bytes, &value[5..]),
    }
}

/// Appends a whole `value` as Java prints it: `[1, x]`, `{k=1.0E10}`.
pub(super) fn show(value: &[u8], out: &mut Vec<u8>) {
    match unwrap(value, &mut [0; 8]) {
        (Kind::Bytes, bytes) => java::push_hex(out, bytes, b""),
        (Kind::TypedBytes, _) if value[0] == MAP => {
            // A `TreeMap`: in the order of the keys, and with the last value of each.
            let items = items(value);
            let mut entries: Vec<_> = items.as_chunks::<2>().0.iter().rev().collect();
            entries.sort_by(|a, b| compare(a[0], b[0]));
            entries.dedup_by_key(|entry| entry[0]);
            show_list(entries.into_iter().map(|entry| &entry[..]), *b"{}", out);
        }
        (Kind::TypedBytes, _) => show_list(items(value).chunks(1), *b"[]", out),
        (kind, field) => kind.show(field, out),
    }
}

/// Each entry is an item, or a key and its value.
fn show_list<'a>(
    entries: impl IntoIterator<Item = &'a [&'a [u8]]>,
    [open, close]: [u8; 2],
    out: &mut Vec<u8>,
) {
    out.push(open);
    for (index, entry) in entries.into_iter().enumerate() {
        for (item, before) in entry.iter().zip([if index > 0 { ", " } else { "" }, "="]) {
            out.extend(before.bytes());
            show(item, out);
        }
    }
    out.push(close);
}

fn items(value: &[u8]) -> Vec<&[u8]> {
    let mut rest = if value[0] == LIST { &value[1..value.len() - 1] } else { &value[5..] };
    std::iter::from_fn(|| rest.split_off(..length(rest).ok()??)).collect()
}

fn compare(a: &[u8], b: &[u8]) -> Ordering {
    let (mut x, mut y) = ([0; 8], [0; 8]);
    a[0].cmp(&b[0]).then_with(|| match (unwrap(a, &mut x), unwrap(b, &mut y)) {
        ((Kind::Text, a), (_, b)) => java::compare_strings(a, b),
        ((_, a), (_, b)) => a.cmp(b),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::writable::from_long;

    const NESTED: &[u8] = b"\x09\x0a\0\0\0\x02\x03\0\0\0\x05\x02\x01\x03\xff\xff\xff\xff\x08\0\0\0\x01\0\0\0\0\x02\x0a\xff\x07\0\0\0\x01x\xff";

    #[test]
    fn a_value_is_measured_only_once_it_is_whole() {
        assert!((0..NESTED.len()).all(|cut| length(&NESTED[..cut]).unwrap().is_none()));
        assert_eq!(length(&NESTED.repeat(2)).unwrap(), Some(NESTED.len()));
        for bad in [&b"\x0b"[..], b"\xff", b"\x07\xff\xff\xff\xff", &[LIST; 100_000]] {
            assert!(length(bad).is_err());
        }
    }

    #[test]
    fn a_map_is_shown_in_the_order_of_its_keys() {
        let mut out = Vec::new();
        show(NESTED, &mut out);
        assert_eq!(out, b"[{-1=[0aff], 5=true}, x]");
    }

    #[test]
    fn a_kind_without_a_code_is_written_with_its_class() {
        let mut out = Vec::new();
        write(Kind::Short, &from_long(7), &mut out);
        assert_eq!(out, b"\x32\0\0\0\x28\0\0\0\x22org.apache.hadoop.io.ShortWritable\0\x07");
    }
}
