//! Reads compressed streams that were joined end to end, as `cat a.gz b.gz` joins them.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use crate::window::{cut_short, damaged};

const STORED_READ_BYTES: usize = 128 << 10;

/// `D` decodes one stream, and reads no further than its end.
pub(super) struct Members<R, D, B> {
    /// Absent after the last stream.
    decoder: Option<D>,
    begin: B,
    end: fn(D) -> BufReader<R>,
}

impl<R: Read, D, B: Fn(BufReader<R>) -> io::Result<D>> Members<R, D, B> {
    /// `begin` makes the decoder of the next stream, and `end` takes the source back from it.
    pub(super) fn new(stored: R, begin: B, end: fn(D) -> BufReader<R>) -> io::Result<Self> {
        let decoder = Some(begin(BufReader::with_capacity(STORED_READ_BYTES, stored))?);
        Ok(Self { decoder, begin, end })
    }
}

impl<R: Read, D: Read, B: Fn(BufReader<R>) -> io::Result<D>> Read for Members<R, D, B> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder {
            match decoder.read(out) {
                Ok(0) if !out.is_empty() => {}
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Err(cut_short()),
                Err(error) if error.raw_os_error().is_none() => return Err(damaged(error)),
                result => return result,
            }
            if let Some(mut stored) = self.decoder.take().map(self.end)
                && !stored.fill_buf()?.is_empty()
            {
                self.decoder = Some((self.begin)(stored)?);
            }
        }
        Ok(0)
    }
}
