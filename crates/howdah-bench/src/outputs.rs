//! Holds outputs to the first one.

use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use bstr::io::BufReadExt;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::case::Agreement;

/// How far two numbers may differ, beside their size.
const TOLERANCE: f64 = 1e-6;

/// What is kept of an output, which may be larger than the memory.
#[derive(Default)]
pub(crate) struct Digest {
    lines: u64,
    keys: u64,
    any_order: u64,
    /// Each field, as a number or else as a hash, if it is to be compared with a tolerance.
    fields: Vec<Result<f64, u64>>,
}

impl Digest {
    /// The tab that Hadoop puts after a line that is all key does not count.
    pub(crate) fn of(output: &Path, has_floats: bool) -> Result<Self> {
        let mut digest = Self::default();
        for part in parts(output)? {
            BufReader::with_capacity(1 << 20, fs_err::File::open(part)?).for_byte_line(|line| {
                let line = line.strip_suffix(b"\t").unwrap_or(line);
                let key = &line[..line.find_byte(b'\t').unwrap_or(line.len())];
                digest.lines = xxh3_64_with_seed(line, digest.lines);
                digest.keys = xxh3_64_with_seed(key, digest.keys);
                digest.any_order = digest.any_order.wrapping_add(xxh3_64(line));
                let field = |field: &[u8]| field.to_str_lossy().parse().map_err(|_| xxh3_64(field));
                digest.fields.extend(line.split_str("\t").take_while(|_| has_floats).map(field));
                Ok(true)
            })?;
        }
        Ok(digest)
    }

    pub(crate) fn agrees(&self, other: &Self, agreement: Agreement) -> bool {
        let has_same_lines = self.any_order == other.any_order;
        let is_close = |pair: (&Result<f64, u64>, &Result<f64, u64>)| match pair {
            (Ok(a), Ok(b)) => (a - b).abs() <= TOLERANCE * (a.abs() + TOLERANCE.sqrt()),
            (a, b) => a == b,
        };
        match agreement {
            Agreement::Same => has_same_lines && self.lines == other.lines,
            Agreement::SameKeys => has_same_lines && self.keys == other.keys,
            Agreement::AnyOrder => has_same_lines,
            Agreement::Close => {
                self.fields.len() == other.fields.len()
                    && self.fields.iter().zip(&other.fields).all(is_close)
            }
            Agreement::None => true,
        }
    }
}

fn parts(output: &Path) -> Result<Vec<PathBuf>> {
    let mut parts = Vec::new();
    for entry in fs_err::read_dir(output)? {
        let entry = entry?;
        if entry.file_name().as_encoded_bytes().starts_with(b"part-") {
            parts.push(entry.path());
        }
    }
    ensure!(!parts.is_empty(), "{} has no part file", output.display());
    parts.sort();
    Ok(parts)
}

#[cfg(test)]
mod tests {
    use super::Agreement::*;
    use super::*;

    #[test]
    fn each_agreement_forgives_only_what_it_names() {
        let digest = |text: &str| {
            let output = tempfile::tempdir().unwrap();
            fs_err::write(output.path().join("part-00000"), text).unwrap();
            Digest::of(output.path(), true).unwrap()
        };
        let expected = digest("a\t1\na\t2\nb\t\n");
        for (text, agreed) in [
            ("a\t1\na\t2\nb\n", [true, true, true, true]),
            ("a\t2\na\t1\nb\n", [false, true, true, false]),
            ("b\na\t1\na\t2\n", [false, false, true, false]),
            ("a\t1.0000001\na\t2\nb\n", [false, false, false, true]),
            ("a\t1.001\na\t2\nb\n", [false; 4]),
            ("a\t1\na\t2\n", [false; 4]),
        ] {
            let found =
                [Same, SameKeys, AnyOrder, Close].map(|own| expected.agrees(&digest(text), own));
            assert_eq!(found, agreed, "{text:?}");
        }
    }
}
