//! Finds blocks by their marks, so that reading can start anywhere and use several threads.
//!
//! A mark's bits can also occur inside a block. So each block must start just where the one before
//! has ended, and the first block of a split is the first whose checksum is right. If that passes
//! over a damaged block, the split before fails on it, since it reads on into that block.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;

use pbz2_core::{MAX_COMPRESSED_BLOCK_BYTES, Marker, MarkerKind, Scanner, native};

use super::{Decoded, decode_block};
use crate::codec::PieceSource;
use crate::codec::crew::Crew;
use crate::window::{Window, cut_short, damaged};

/// An end mark and the stream's checksum.
const END_BITS: u64 = 48 + 32;
const HEADER_BYTES: usize = 4;

/// The blocks whose marks start in a range of a file's bytes, and then those after it.
pub(crate) struct Bzip2Blocks<'a> {
    window: Window<'a>,
    own: Range<u64>,
    scanner: Scanner,
    /// The byte up to which marks have been looked for.
    scanned: u64,
    /// The marks still to come, by their bit in the file. The crew has a job for each of the first.
    marks: VecDeque<Marker>,
    crew: Crew<(Vec<u8>, u64), Decoded>,
    next: Next,
    /// The stream's checksum so far, if all its blocks have been seen.
    checksum: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Next {
    /// Any block will do.
    Unknown,
    /// A mark must start at this bit.
    At(u64),
    Nothing,
}

impl<'a> Bzip2Blocks<'a> {
    /// `stored` is about to be read from the start of `own`.
    pub(crate) fn new(
        stored: impl Read + Send + 'a,
        own: Range<u64>,
        threads: usize,
    ) -> io::Result<Self> {
        let mut blocks = Self {
            window: Window::new(stored, own.start),
            scanner: Scanner::new(),
            scanned: own.start,
            marks: VecDeque::new(),
            crew: Crew::new(|(stored, start)| decode_block(&stored, start), threads),
            next: Next::Unknown,
            checksum: None,
            own,
        };
        // To Hadoop, a file of no bytes is empty.
        if blocks.own.start == 0 && !blocks.window.peek(1)?.is_empty() {
            blocks.begin_stream(0)?;
        }
        Ok(blocks)
    }

    /// The next block, and whether it is in the range. A later range without any has no others.
    pub(crate) fn next_block(&mut self) -> io::Result<Option<(Vec<u8>, bool)>> {
        while self.next != Next::Nothing {
            self.hand_out()?;
            let (mark, decoded) = match (self.marks.pop_front().zip(self.crew.pop()), self.next) {
                (Some((mark, _)), Next::Unknown) if mark.bit / 8 >= self.own.end => break,
                (Some((mark, _)), Next::At(bit)) if mark.bit < bit => continue,
                (Some((mark, decoded)), next)
                    if next == Next::Unknown || next == Next::At(mark.bit) =>
                {
                    (mark, decoded)
                }
                (None, Next::Unknown) => break,
                (None, _) => return Err(cut_short()),
                _ => return Err(damaged("a bzip2 block is missing")),
            };
            self.window.take((mark.bit / 8 - self.window.offset()) as usize)?;
            if mark.kind == MarkerKind::End {
                self.end_stream(mark.bit)?;
                continue;
            }
            // A false mark may have cut the block's job short.
            let decoded = decoded.or_else(|_| {
                decode_block(self.window.peek(MAX_COMPRESSED_BLOCK_BYTES)?, mark.bit % 8)
            });
            if decoded.is_ok() || self.next != Next::Unknown {
                let Decoded { bytes, checksum, bits } = decoded?;
                self.next = Next::At(mark.bit + bits);
                self.checksum = self.checksum.map(|sum| sum.rotate_left(1) ^ checksum);
                return Ok(Some((bytes, mark.bit / 8 < self.own.end)));
            }
        }
        self.next = Next::Nothing;
        Ok(None)
    }

    /// Gives the crew the bytes from each mark to the next. It does not work ahead beyond the range.
    fn hand_out(&mut self) -> io::Result<()> {
        while !self.crew.is_full() {
            let index = self.crew.len();
            while self.marks.len() < index + 2 && self.scan()? {}
            let mark =
                self.marks.get(index).filter(|mark| index == 0 || mark.bit / 8 < self.own.end);
            let Some(&Marker { bit, kind }) = mark else { break };
            let end = self.marks.get(index + 1).map_or(self.scanned, |next| next.bit.div_ceil(8));
            let [start, end] = [bit / 8, end].map(|at| (at - self.window.offset()) as usize);
            let stored =
                if kind == MarkerKind::Block { &self.window.bytes()[start..end] } else { &[] };
            self.crew.push((stored.to_vec(), bit % 8));
        }
        Ok(())
    }

    /// Looks for marks in some more bytes. It gives up where no block could be that long.
    fn scan(&mut self) -> io::Result<bool> {
        let last_mark = self.marks.back().map_or(self.window.offset(), |mark| mark.bit / 8);
        if self.scanned - last_mark > 2 * MAX_COMPRESSED_BLOCK_BYTES as u64 {
            return Ok(false);
        }
        let seen = (self.scanned - self.window.offset()) as usize;
        let fresh = &self.window.peek(seen + 1)?[seen..];
        self.scanner.scan(native(), fresh, |mark| {
            self.marks.push_back(Marker { bit: 8 * self.own.start + mark.bit, ..mark });
        });
        self.scanned += fresh.len() as u64;
        Ok(!fresh.is_empty())
    }

    /// The window starts at the byte of the end mark at `bit`.
    fn end_stream(&mut self, bit: u64) -> io::Result<()> {
        if self.next == Next::Unknown {
            return Ok(());
        }
        let length = (bit % 8 + END_BITS).div_ceil(8) as usize;
        let bytes = self.window.peek(length + 1)?;
        let end = bytes.get(..length).ok_or_else(cut_short)?;
        let bits = end.iter().fold(0_u128, |bits, &byte| bits << 8 | u128::from(byte));
        let stored = (bits >> (8 * length as u64 - bit % 8 - END_BITS)) as u32;
        if self.checksum.is_some_and(|checksum| checksum != stored) {
            return Err(damaged("a bzip2 stream's checksum does not match"));
        }
        self.next = Next::Nothing;
        if bytes.len() > length { self.begin_stream(length) } else { Ok(()) }
    }

    /// Checks the header that is `at` bytes into the window.
    fn begin_stream(&mut self, at: usize) -> io::Result<()> {
        let [b'B', b'Z', b'h', b'1'..=b'9', ..] = self.window.peek(at + HEADER_BYTES)?[at..] else {
            let offset = self.window.offset() + at as u64;
            return Err(damaged(format_args!("no bzip2 stream starts at byte {offset}")));
        };
        self.next = Next::At(8 * (self.window.offset() + (at + HEADER_BYTES) as u64));
        self.checksum = Some(0);
        Ok(())
    }
}

impl PieceSource for Bzip2Blocks<'_> {
    fn next_piece(&mut self, piece: &mut Vec<u8>) -> io::Result<Option<usize>> {
        let Some((bytes, _)) = self.next_block()? else { return Ok(None) };
        *piece = bytes;
        Ok(Some(piece.len()))
    }
}
