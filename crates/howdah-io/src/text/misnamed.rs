//! Tells compressed and other binary data that has been given as text.

use anyhow::{Result, bail};
use flate2::{Decompress, FlushDecompress};

/// Refuses data whose first bytes show that lines cut from it would be garbage.
pub(crate) fn ensure_text(head: &[u8]) -> Result<()> {
    let rename = |kind: &str, suffix: &str| {
        (format!("{kind} data"), format!("name it *.{suffix}, and compress it only once"))
    };
    let other = |kind: &str, advice: &str| (kind.to_owned(), advice.to_owned());
    let (kind, advice) = match head {
        [0x1f, 0x8b, 8, ..] => rename("gzip", "gz"),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', b'&', b'S', b'Y', ..] => {
            rename("bzip2", "bz2")
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => rename("zstd", "zst"),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => rename("xz", "xz"),
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] if is_deflated(head) => rename("deflate", "deflate"),
        _ if is_framed(head) => rename("Snappy or LZ4", "snappy or *.lz4"),
        [0x04, 0x22, 0x4d, 0x18, ..]
        | [0x02, 0x21, 0x4c, 0x18, ..]
        | [0xff, 6, 0, 0, b's', b'N', ..]
        | [0x5d, 0, 0, _, _, 0xff, 0xff, ..] => other("compressed data", "decompress it first"),
        [b'P', b'K', 3, 4, ..] => other("a zip archive", "unpack it first"),
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            other("UTF-32", "convert it with `iconv -f UTF-32 -t UTF-8`")
        }
        _ if crate::sequence::is_header(head) => other(
            "a sequence file",
            "read it as one, as with -inputformat SequenceFileAsTextInputFormat",
        ),
        _ => return Ok(()),
    };
    bail!("it holds {kind}, not plain text; {advice}")
}

/// Text may well start with the two bytes of its header.
fn is_deflated(head: &[u8]) -> bool {
    str::from_utf8(head).is_err()
        && Decompress::new(true).decompress(head, &mut [0; 16 << 10], FlushDecompress::None).is_ok()
}

/// Hadoop's framing has no mark. It starts with the size of a block, and that of its first chunk.
fn is_framed(head: &[u8]) -> bool {
    let ([plain, stored, ..], _) = head.as_chunks() else { return false };
    let [plain, stored] = [plain, stored].map(|size| u32::from_be_bytes(*size));
    (1..=1 << 20).contains(&plain) && (plain / 256 + 1..=plain + plain / 128 + 8).contains(&stored)
}
