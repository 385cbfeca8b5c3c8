//! Compression. As in Hadoop, the suffix of a file's name picks its codec.

mod bzip2;
mod chunked;
mod crew;
mod deflate;
mod hadoop_blocks;
mod members;
mod read_ahead;
#[cfg(test)]
mod tests;
mod xz;
mod zstandard;

use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::MAX_RECORD_BYTES;
pub(crate) use bzip2::Bzip2Blocks;
use chunked::Chunked;
pub(crate) use crew::Crew;
use hadoop_blocks::{BlockReader, BlockWriter, Lz4, Snappy};
use read_ahead::read_ahead;

/// How data is compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Codec {
    /// Not at all.
    #[default]
    Plain,
    /// As one or more gzip members.
    Gzip,
    /// As a zlib stream, which is Hadoop's default.
    Deflate,
    /// As bzip2, in which reading can start at any block.
    Bzip2,
    /// As Zstandard frames.
    Zstd,
    /// As Snappy, in Hadoop's framing.
    Snappy,
    /// As LZ4, in Hadoop's framing.
    Lz4,
    /// As xz, which is only read.
    Xz,
}

/// Each codec that can be written: its short name, its suffix, and its class in Hadoop.
pub const WRITTEN: [(Codec, &str, &str, &str); 6] = [
    (Codec::Gzip, "gzip", ".gz", "GzipCodec"),
    (Codec::Deflate, "deflate", ".deflate", "DefaultCodec"),
    (Codec::Bzip2, "bzip2", ".bz2", "BZip2Codec"),
    (Codec::Zstd, "zstd", ".zst", "ZStandardCodec"),
    (Codec::Snappy, "snappy", ".snappy", "SnappyCodec"),
    (Codec::Lz4, "lz4", ".lz4", "Lz4Codec"),
];

const PACKAGE: &str = "org.apache.hadoop.io.compress.";

/// Turns one stream into the bytes of a file. They depend neither on the threads nor on how
/// the input arrives.
pub trait Encoder: Send {
    /// Takes `raw`, and writes whatever is ready to `out`.
    fn write(&mut self, raw: &[u8], out: &mut dyn Write) -> io::Result<()>;

    /// Writes the rest. Even a stream of nothing has an end.
    fn finish(self: Box<Self>, out: &mut dyn Write) -> io::Result<()>;
}

impl Codec {
    /// The codec that `path`'s suffix names, in either letter case.
    pub fn of(path: &Path) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        ensure!(
            !name.ends_with(".lzo") && !name.ends_with(".lzo_deflate"),
            "LZO is not supported; decompress it with lzop, or use another codec"
        );
        let suffixes = WRITTEN.iter().map(|entry| (entry.0, entry.2));
        let mut suffixes = suffixes.chain([(Self::Xz, ".xz")]);
        Ok(suffixes.find(|(_, suffix)| name.ends_with(suffix)).map_or(Self::Plain, |found| found.0))
    }

    /// The codec with this short name, suffix or class, in either letter case.
    pub fn named(name: &str) -> Result<Self> {
        let short = name.trim().trim_start_matches(PACKAGE).replace("DeflateCodec", "deflate");
        for (codec, own, suffix, class) in WRITTEN {
            if [own, &suffix[1..], class].iter().any(|known| known.eq_ignore_ascii_case(&short)) {
                return Ok(codec);
            }
        }
        bail!(
            "the codec {name} is not supported; there are {}",
            WRITTEN.map(|entry| entry.1).join(", ")
        )
    }

    /// What it adds to the name of a file that it writes.
    pub fn suffix(self) -> &'static str {
        WRITTEN.iter().find(|entry| entry.0 == self).map_or("", |entry| entry.2)
    }

    /// Its class, by which a sequence file names it.
    pub(crate) fn class(self) -> String {
        [PACKAGE, WRITTEN.iter().find(|entry| entry.0 == self).map_or("", |entry| entry.3)].concat()
    }

    /// About how many bytes of text a stored byte stands for.
    pub(crate) fn usual_expansion(self) -> u64 {
        if self == Self::Plain { 1 } else { 4 }
    }

    /// Decompresses `stored` on up to `threads`. Damage, a cut and trailing garbage are all errors.
    pub fn decode(
        self,
        stored: impl Read + Send + 'static,
        threads: usize,
    ) -> io::Result<Box<dyn Read + Send>> {
        let decoded = self.decoder(stored, threads)?;
        Ok(if matches!(self, Self::Plain | Self::Bzip2) {
            decoded
        } else {
            read_ahead(decoded, threads)
        })
    }

    fn decoder<'a>(
        self,
        stored: impl Read + Send + 'a,
        threads: usize,
    ) -> io::Result<Box<dyn Read + Send + 'a>> {
        Ok(match self {
            Self::Plain => Box::new(stored),
            Self::Gzip => Box::new(deflate::decode(sirocco::Format::Gzip, stored)?),
            Self::Deflate => Box::new(deflate::decode(sirocco::Format::Zlib, stored)?),
            Self::Bzip2 => Box::new(Pieces::new(Bzip2Blocks::new(stored, 0..u64::MAX, threads)?)),
            Self::Zstd => Box::new(zstandard::decode(stored)?),
            Self::Snappy => Box::new(Pieces::new(BlockReader::<Snappy>::new(stored))),
            Self::Lz4 => Box::new(Pieces::new(BlockReader::<Lz4>::new(stored))),
            Self::Xz => Box::new(xz::decode(stored, threads)?),
        })
    }

    /// Begins a stream, which up to `threads` compress.
    pub fn encoder(self, threads: usize) -> io::Result<Box<dyn Encoder>> {
        Ok(match self {
            Self::Plain => Box::new(Unchanged),
            Self::Gzip => Box::new(Chunked::new(deflate::Stream::gzip(), threads)),
            Self::Deflate => Box::new(Chunked::new(deflate::Stream::zlib(), threads)),
            Self::Bzip2 => Box::new(Chunked::new(bzip2::Stream::default(), threads)),
            Self::Zstd => Box::new(zstandard::Stream::new(threads)?),
            Self::Snappy => Box::new(Chunked::new(BlockWriter::<Snappy>::default(), threads)),
            Self::Lz4 => Box::new(Chunked::new(BlockWriter::<Lz4>::default(), threads)),
            Self::Xz => return Err(io::Error::other("xz is read, but not written")),
        })
    }

    /// Appends `raw` to `out` as a stream of its own.
    pub(crate) fn compress(self, raw: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        if self == Self::Zstd {
            return zstandard::compress(raw, out);
        }
        let mut encoder = self.encoder(1)?;
        encoder.write(raw, out)?;
        encoder.finish(out)
    }

    /// Replaces `out` with what the whole stream `stored` holds, which a record's limit bounds.
    pub(crate) fn decompress(self, stored: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        out.clear();
        // Many streams are one short value, for which a reader's buffers would cost the most.
        let is_inflated = match self {
            Self::Gzip => deflate::inflate_short(sirocco::Format::Gzip, stored, out),
            Self::Deflate => deflate::inflate_short(sirocco::Format::Zlib, stored, out),
            _ => false,
        };
        if !is_inflated {
            out.clear();
            self.decoder(stored, 1)?.take(MAX_RECORD_BYTES as u64 + 1).read_to_end(out)?;
        }
        if out.len() > MAX_RECORD_BYTES {
            return Err(io::Error::other("it holds a record or a block past the limit of 1 GiB"));
        }
        Ok(())
    }
}

struct Unchanged;

impl Encoder for Unchanged {
    fn write(&mut self, raw: &[u8], out: &mut dyn Write) -> io::Result<()> {
        out.write_all(raw)
    }

    fn finish(self: Box<Self>, _: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }
}

/// Something that decodes a block at a time.
pub(crate) trait PieceSource {
    /// Puts the next bytes into `piece`, and returns how many of its first they are.
    fn next_piece(&mut self, piece: &mut Vec<u8>) -> io::Result<Option<usize>>;
}

/// Such a source as a stream.
pub(crate) struct Pieces<S> {
    source: S,
    piece: Vec<u8>,
    unread: std::ops::Range<usize>,
}

impl<S> Pieces<S> {
    pub(crate) fn new(source: S) -> Self {
        Self { source, piece: Vec::new(), unread: 0..0 }
    }
}

impl<S: PieceSource> Read for Pieces<S> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            let Some(length) = self.source.next_piece(&mut self.piece)? else { return Ok(0) };
            self.unread = 0..length;
        }
        let count = (&self.piece[self.unread.clone()]).read(out)?;
        self.unread.start += count;
        Ok(count)
    }
}
