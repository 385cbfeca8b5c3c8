//! Keys and values, one pair at a time.

use std::io;

use super::Kinds;

/// The fields of a key and of its value.
pub type Pair<'a> = (&'a [u8], &'a [u8]);

/// Something that gives pairs one at a time.
pub trait PairSource {
    /// Their kinds.
    fn kinds(&self) -> Kinds;

    /// The next pair, or `None` after the last.
    fn next_pair(&mut self) -> io::Result<Option<Pair<'_>>>;
}
