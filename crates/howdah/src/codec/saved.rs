//! The records of a dataset.
//!
//! Each is a mark, an encoded pair and 32 bits of its XXH3, escaped so that a zero ends it. So a
//! dataset can be split, and read, just as text is.

use std::cell::RefCell;

use anyhow::Result;
use howdah_io::Location;
use howdah_io::text::{Delimiter, Record};
use howdah_shuffle::{Damaged, key};
use serde::Serialize;

use super::{Data, Form};

/// With this first, no file looks like compressed data or starts with a byte order mark.
const MARK: u8 = b'#';

pub(crate) fn delimiter() -> Delimiter {
    Delimiter::Custom(vec![0])
}

pub(crate) fn write_record(pair: &impl Serialize, form: Form, out: &mut Vec<u8>) -> Result<()> {
    thread_local!(static ENCODED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
    ENCODED.with_borrow_mut(|encoded| {
        encoded.clear();
        form.encode(pair, encoded)?;
        encoded.extend(checksum(encoded));
        out.push(MARK);
        key::push_bytes(out, encoded);
        Ok(())
    })
}

/// The pair in `record`, which is one of `source`.
pub(crate) fn read_record<K: Data, V: Data>(
    record: Record<'_>,
    form: Form,
    source: &Location,
) -> Result<(K, V)> {
    let escaped = record.with_rest().strip_prefix(&[MARK]);
    let checked = escaped.and_then(|mut escaped| key::take_bytes(&mut escaped, 0));
    match checked.as_ref().and_then(|own| own.split_last_chunk()) {
        Some((encoded, sum)) if checksum(encoded) == *sum => form.decode(encoded),
        _ => Err(Damaged(source.to_string()).into()),
    }
}

fn checksum(encoded: &[u8]) -> [u8; 4] {
    (xxhash_rust::xxh3::xxh3_64(encoded) as u32).to_le_bytes()
}
