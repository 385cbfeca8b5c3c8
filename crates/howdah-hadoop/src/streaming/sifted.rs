//! Feeds a script only the records that `howdah debug` asks for, and in step with its reading, so
//! that it shows which it has failed at.

use anyhow::{Result, ensure};
use howdah_io::writable::Kinds;
use howdah_runtime::Sieve;

use super::collector::BATCH_BYTES;
use super::pipe::ScriptInput;
use super::wire::Feeding;

pub(super) struct Sifted<'a, 'pipe> {
    sieve: &'a Sieve,
    feeding: &'a Feeding,
    script: &'a mut ScriptInput<'pipe>,
    waiting: Vec<u8>,
    /// How many groups have begun, the latest one's name, and whether it is let through.
    groups: u64,
    group: Vec<u8>,
    is_wanted: bool,
}

/// What stops the reading once no further record is wanted.
#[derive(Debug)]
struct Spent;

impl std::fmt::Display for Spent {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("no further record is wanted")
    }
}

/// What a script most likely groups by. Under a secondary sort that is less than the key.
pub(super) fn first_field(key: &[u8]) -> &[u8] {
    &key[..memchr::memchr(b'\t', key).unwrap_or(key.len())]
}

impl<'a, 'pipe> Sifted<'a, 'pipe> {
    pub(super) fn new(
        sieve: &'a Sieve,
        feeding: &'a Feeding,
        script: &'a mut ScriptInput<'pipe>,
    ) -> Self {
        Self {
            sieve,
            feeding,
            script,
            waiting: Vec::new(),
            groups: 0,
            group: Vec::new(),
            is_wanted: false,
        }
    }

    /// Takes a record that is sifted by itself, and returns whether it was let through.
    #[inline]
    pub(super) fn offer(&mut self, kinds: Kinds, key: &[u8], value: &[u8]) -> Result<bool> {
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
        let is_admitted = self.sieve.admits(text, settle);
        result
            .and_then(|()| if is_admitted { self.feed(kinds, key, value) } else { Ok(()) })
            .map(|()| is_admitted)
    }

    /// Takes a reducer's record.
    #[inline]
    pub(super) fn offer_sorted(&mut self, kinds: Kinds, key: &[u8], value: &[u8]) -> Result<()> {
        let is_first = self.groups == 0 || self.group != first_field(key);
        if is_first {
            first_field(key).clone_into(&mut self.group);
            self.groups += 1;
        }
        match self.sieve.groups() {
            Some(groups) if groups.iter().any(|own| own.contains(&(self.groups - 1))) => {
                self.offer(kinds, key, value).map(drop)
            }
            Some(groups) if groups.iter().all(|own| own.end < self.groups) => {
                Err(anyhow::Error::msg(Spent))
            }
            None if is_first => {
                self.offer(kinds, key, value).map(|is_admitted| self.is_wanted = is_admitted)
            }
            None if self.is_wanted => self.feed(kinds, key, value),
            _ => Ok(()),
        }
    }

    /// Ends the feeding, given how the reading has ended.
    pub(super) fn finish<T>(mut self, reading: Result<T>) -> Result<()> {
        reading.err().filter(|error| !error.is::<Spent>()).map_or_else(|| self.flush(), Err)
    }

    fn feed(&mut self, kinds: Kinds, key: &[u8], value: &[u8]) -> Result<()> {
        self.feeding.write(kinds, key, value, &mut self.waiting);
        if self.waiting.len() >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.script.write(&self.waiting).map(|()| self.waiting.clear())
    }
}
