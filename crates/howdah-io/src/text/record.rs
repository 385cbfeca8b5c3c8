//! One record of a block, and its words and fields.

use std::ops::Range;

use super::scan::{self, LANES};

/// A record. It knows what follows it, so that it can be searched in whole chunks.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// The record, its delimiter, and the rest of the block.
    pub(super) padded: &'a [u8],
    pub(super) length: usize,
    /// Where it starts in the (decompressed) file.
    pub offset: u64,
}

impl<'a> Record<'a> {
    /// A record that stands alone.
    pub fn new(bytes: &'a [u8], offset: u64) -> Self {
        Self { padded: bytes, length: bytes.len(), offset }
    }

    /// The record without its delimiter.
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.padded[..self.length]
    }

    /// The record, its delimiter, and the rest of its block.
    pub fn with_rest(self) -> &'a [u8] {
        self.padded
    }

    /// The runs of bytes between ASCII white space.
    #[inline(always)]
    pub fn words(self) -> Words<'a> {
        Words { record: self, edges: 0, next_chunk: 0, is_in_word: false }
    }

    /// The LF, CR or CRLF that ends the record.
    pub(crate) fn line_end(self) -> &'a [u8] {
        let rest = &self.padded[self.length..];
        &rest[..line_end_length(rest).min(rest.len())]
    }

    /// Calls `field` with the place of each stretch between `separator`s.
    #[inline(always)]
    pub(crate) fn for_each_field(self, separator: u8, mut field: impl FnMut(Range<usize>)) {
        let mut start = 0;
        for base in (0..self.length).step_by(LANES) {
            let found = scan::leading_mask(&self.padded[base..], scan::equals(separator));
            let mut found = found & self.own_bytes(base);
            while found != 0 {
                let end = base + found.trailing_zeros() as usize;
                field(start..end);
                start = end + 1;
                found &= found - 1;
            }
        }
        field(start..self.length);
    }

    /// The bytes of the chunk at `base` that belong to the record.
    #[inline(always)]
    fn own_bytes(self, base: usize) -> u64 {
        !u64::MAX.unbounded_shl((self.length - base).min(LANES) as u32)
    }
}

/// The length of the line end that `bytes` start with.
#[inline(always)]
pub(super) fn line_end_length(bytes: &[u8]) -> usize {
    if bytes.starts_with(b"\r\n") { 2 } else { 1 }
}

/// The words of a record.
#[derive(Clone)]
pub struct Words<'a> {
    record: Record<'a>,
    /// The places in the chunk before `next_chunk` where a word still to come starts or ends.
    edges: u64,
    next_chunk: usize,
    /// Whether that chunk's last byte is part of a word.
    is_in_word: bool,
}

impl Words<'_> {
    /// The place of the next word.
    #[inline(always)]
    pub(crate) fn next_place(&mut self) -> Option<Range<usize>> {
        Some(self.next_edge()?..self.next_edge()?)
    }

    #[inline(always)]
    fn next_edge(&mut self) -> Option<usize> {
        while self.edges == 0 {
            let base = self.next_chunk;
            if base > self.record.length {
                return None;
            }
            let blanks = scan::leading_mask(&self.record.padded[base..], scan::is_blank);
            let letters = !blanks & self.record.own_bytes(base);
            self.edges = letters ^ (letters << 1 | u64::from(self.is_in_word));
            self.is_in_word = letters >> (LANES - 1) != 0;
            self.next_chunk += LANES;
        }
        let edge = self.next_chunk - LANES + self.edges.trailing_zeros() as usize;
        self.edges &= self.edges - 1;
        Some(edge)
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        Some(&self.record.padded[self.next_place()?])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_and_fields_are_those_of_a_plain_split() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..20_000 {
            let alphabet: &[u8] = random
                .choice([&b"a \t,\0\x08\x0b\x0c\r\x0e\xa0"[..], b"aaaaaaaaaaaaaaaaaaaa ,"])
                .unwrap();
            let padded: Vec<u8> =
                (0..random.usize(..260)).map(|_| *random.choice(alphabet).unwrap()).collect();
            let record =
                Record { padded: &padded, length: random.usize(..=padded.len()), offset: 0 };
            let words = record.bytes().split(|byte| b" \t\n\x0b\x0c\r".contains(byte));
            assert!(record.words().eq(words.filter(|word| !word.is_empty())));

            let separator = random.choice([b',', 0]).unwrap();
            let mut fields = Vec::new();
            record.for_each_field(separator, |field| fields.push(&padded[field]));
            assert!(fields.into_iter().eq(record.bytes().split(|&byte| byte == separator)));
        }
    }
}
