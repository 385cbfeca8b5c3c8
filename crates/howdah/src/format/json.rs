//! Writes JSON in which bytes are strings, where they can be.

use std::any::type_name;
use std::io;

use anyhow::Result;
use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter, Serializer};

use crate::Emit;

struct BytesAsText;

impl Formatter for BytesAsText {
    fn write_byte_array<W: io::Write + ?Sized>(
        &mut self,
        out: &mut W,
        bytes: &[u8],
    ) -> io::Result<()> {
        match str::from_utf8(bytes) {
            Ok(text) => Ok(serde_json::to_writer(out, text)?),
            Err(_) => CompactFormatter.write_byte_array(out, bytes),
        }
    }
}

fn write<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) -> Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, BytesAsText))?)
}

pub(super) fn write_line<K: Emit, V: Emit>(key: &K, value: &V, out: &mut Vec<u8>) -> Result<()> {
    #[derive(Serialize)]
    struct Pair<K, V> {
        key: K,
        value: V,
    }
    let (key, value) = (key.view(), value.view());
    match (type_name::<K::Owned>(), type_name::<V::Owned>()) {
        ("()", _) => write(&value, out)?,
        (_, "()") => write(&key, out)?,
        _ => write(&Pair { key, value }, out)?,
    }
    out.push(b'\n');
    Ok(())
}
