//! Compression of input files. As in Hadoop, the name's suffix alone picks the codec.

use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Result, bail};
use flate2::bufread::MultiGzDecoder;
use serde::{Deserialize, Serialize};

const COMPRESSED_READ_BYTES: usize = 64 << 10;

/// Suffixes of codecs that we lack. Read as text, such a file would give a wrong answer.
const UNSUPPORTED_SUFFIXES: [&str; 7] = ["bz2", "deflate", "lz4", "lzo", "snappy", "xz", "zst"];

/// How a file is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Codec {
    /// Not at all.
    Plain,
    /// As one or more gzip members.
    Gzip,
}

impl Codec {
    /// The codec that `path`'s suffix names, in either letter case.
    pub fn of(path: &Path) -> Result<Self> {
        let suffix = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        if UNSUPPORTED_SUFFIXES.contains(&suffix.as_str()) {
            bail!(".{suffix} files are not supported; decompress it, or use gzip");
        }
        Ok(if suffix == "gz" { Self::Gzip } else { Self::Plain })
    }

    /// Whether reading can start in the middle of a file.
    pub fn is_splittable(self) -> bool {
        self == Self::Plain
    }

    /// About how many bytes of text a stored byte stands for.
    pub fn usual_expansion(self) -> u64 {
        if self == Self::Plain { 1 } else { 4 }
    }

    /// Decompresses `stored`. Damage, a cut and trailing garbage are all read errors.
    pub fn decode(self, stored: impl Read + Send + 'static) -> Box<dyn Read + Send> {
        match self {
            Self::Plain => Box::new(stored),
            Self::Gzip => Box::new(MultiGzDecoder::new(BufReader::with_capacity(
                COMPRESSED_READ_BYTES,
                stored,
            ))),
        }
    }
}

/// Refuses data whose first bytes show that lines cut from it would be garbage.
pub(crate) fn ensure_text(head: &[u8]) -> Result<()> {
    let (kind, advice) = match head {
        [0x1f, 0x8b, 8, ..] => ("gzip data", "name it *.gz, and compress it only once"),
        [b'P', b'K', 3, 4, ..] => ("a zip archive", "unpack it first"),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', b'&', b'S', b'Y', ..]
        | [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => ("compressed data", "decompress it first"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            ("UTF-16", "convert it with `iconv -f UTF-16 -t UTF-8`")
        }
        _ => return Ok(()),
    };
    bail!("it holds {kind}, not plain text; {advice}")
}
