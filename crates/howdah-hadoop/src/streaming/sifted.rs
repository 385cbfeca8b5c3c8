//! Feeds a script only the records that `howdah debug` asks for, and in step with its reading, so
//! that it shows which it has failed at.

use anyhow::{Result, ensure};
use howdah_io::writable::Kinds;
use howdah_runtime::Sieve;

use super::collector::BATCH_BYTES;
use super::pipe::ScriptInput;
use super::wire::Feeding;

pub(super) struct Sifted<'a, 'pipe> {
    pub(super) sieve: &'a Sieve,
    pub(super) feeding: &'a Feeding,
    pub(super) script: &'a mut ScriptInput<'pipe>,
    pub(super) waiting: Vec<u8>,
}

/// What stops the reading once no further record is wanted.
#[derive(Debug)]
struct Spent;

impl std::fmt::Display for Spent {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("no further record is wanted")
    }
}

impl Sifted<'_, '_> {
    #[inline]
    pub(super) fn offer(&mut self, kinds: Kinds, key: &[u8], value: &[u8]) -> Result<()> {
        ensure!(!self.sieve.is_spent(), Spent);
        let (feeding, mut result) = (self.feeding, Ok(()));
        let text = || {
            let mut text = Vec::new();
            feeding.write(kinds, key, value, &mut text);
            text
        };
        let settle = || {
            result = self.script.write(&std::mem::take(&mut self.waiting));
            self.script.settle();
            self.script.is_open()
        };
        if self.sieve.admits(text, settle) {
            feeding.write(kinds, key, value, &mut self.waiting);
        }
        if self.waiting.len() >= BATCH_BYTES { result.and_then(|()| self.flush()) } else { result }
    }

    /// Ends the feeding, given how the reading has ended.
    pub(super) fn finish<T>(mut self, reading: Result<T>) -> Result<()> {
        reading.err().filter(|error| !error.is::<Spent>()).map_or_else(|| self.flush(), Err)
    }

    fn flush(&mut self) -> Result<()> {
        self.script.write(&self.waiting).map(|()| self.waiting.clear())
    }
}
