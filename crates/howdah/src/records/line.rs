use std::fmt;
use std::ops::Deref;
use std::path::Path;

use anyhow::{Context, Result};
use bstr::{BStr, ByteSlice};
use howdah_io::text::Record;
use serde::Deserialize;

/// A line of input, without its line end.
///
/// It is bytes, which need not be UTF-8. It dereferences to [`BStr`], so it has the methods of a
/// slice, of [`ByteSlice`] and of [`Parse`](crate::Parse).
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub(crate) record: Record<'a>,
    pub(crate) file: &'a Path,
}

impl<'a> Line<'a> {
    /// The line as bytes.
    #[inline(always)]
    pub fn as_bstr(self) -> &'a BStr {
        BStr::new(self.record.bytes())
    }

    /// The line as text, if it is UTF-8.
    #[inline]
    pub fn text(self) -> Result<&'a str> {
        str::from_utf8(self.record.bytes())
            .context("this line is not UTF-8; convert the file, or read the line as bytes")
    }

    /// The runs of bytes between ASCII white space, however much of it there is.
    #[inline(always)]
    pub fn words(self) -> impl Iterator<Item = &'a BStr> + Clone {
        self.record.words().map(BStr::new)
    }

    /// The bytes between `separator`s. For CSV, which may have quotes, see
    /// [`Flow::rows`](crate::Flow::rows).
    #[inline]
    pub fn split(self, separator: char) -> impl Iterator<Item = &'a BStr> + Clone {
        let (mut mark, mut rest) = ([0; 4], Some(self.record.bytes()));
        let length = separator.encode_utf8(&mut mark).len();
        std::iter::from_fn(move || {
            let text = rest?;
            let end = match mark[..length] {
                [byte] => text.find_byte(byte),
                _ => text.find(&mark[..length]),
            };
            rest = end.map(|end| &text[end + length..]);
            Some(text[..end.unwrap_or(text.len())].as_bstr())
        })
    }

    /// The first `N` [words](Self::words), if the line has that many.
    #[inline(always)]
    pub fn first_words<const N: usize>(self) -> Option<[&'a BStr; N]> {
        let (mut first, mut words) = ([BStr::new(""); N], self.words());
        for word in &mut first {
            *word = words.next()?;
        }
        Some(first)
    }

    /// The line as JSON. `T` may borrow from it.
    pub fn json<T: Deserialize<'a>>(self) -> Result<T> {
        // One check of the whole line spares that of each string.
        let parsed = match super::parse::as_text(self.record.bytes()) {
            Some(text) => serde_json::from_str(text),
            None => serde_json::from_slice(self.record.bytes()),
        };
        parsed.map_err(|error| {
            // serde counts lines within the record.
            let message = error.to_string().replace(" at line 1 column ", " at column ");
            anyhow::anyhow!("this line is not the JSON that the job expects: {message}")
        })
    }

    /// Where the line starts in its file, in bytes. In a compressed file, once it is decompressed.
    #[inline(always)]
    pub fn offset(self) -> u64 {
        self.record.offset
    }

    /// The absolute path of its file, or on HDFS and S3 its URI.
    #[inline(always)]
    pub fn file(self) -> &'a Path {
        self.file
    }
}

impl Deref for Line<'_> {
    type Target = BStr;

    #[inline(always)]
    fn deref(&self) -> &BStr {
        self.as_bstr()
    }
}

impl fmt::Display for Line<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.as_bstr(), formatter)
    }
}

impl fmt::Debug for Line<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_bstr(), formatter)
    }
}
