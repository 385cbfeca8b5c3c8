//! Takes the pairs of a mapper or of a command, and counts them.

use std::collections::HashSet;

use anyhow::Result;
use howdah_io::output::OutputFormat;
use howdah_io::text::PairSplitter;
use howdah_io::writable::Kinds;
use howdah_runtime::PartOutput;

use crate::keys::Route;
use crate::stock::Prefold;

/// How many bytes of records gather before they move on. They stay in a core's own cache.
pub(super) const BATCH_BYTES: usize = 256 << 10;

/// Where pairs go.
pub(super) trait Collector: Send {
    fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()>;

    /// Takes the pairs of whole lines.
    fn push_lines(&mut self, splitter: &PairSplitter, lines: &[u8]) -> Result<()> {
        splitter.for_each(lines, |key, value| self.push(key, value))
    }
}

/// A part file.
pub(super) struct ToPart<'a, 'unit> {
    part: &'a mut PartOutput<'unit>,
    prepared: Vec<u8>,
    records: u64,
}

impl<'a, 'unit> ToPart<'a, 'unit> {
    pub(super) fn new(part: &'a mut PartOutput<'unit>) -> Self {
        Self { part, prepared: Vec::new(), records: 0 }
    }

    /// Returns the number of records.
    pub(super) fn finish(mut self) -> Result<u64> {
        self.flush().map(|()| self.records)
    }

    fn flush(&mut self) -> Result<()> {
        self.part.write_all(&self.prepared).map(|()| self.prepared.clear())
    }
}

impl Collector for ToPart<'_, '_> {
    #[inline]
    fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.records += 1;
        self.part.format().prepare(key, value, &mut self.prepared)?;
        if self.prepared.len() >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn push_lines(&mut self, splitter: &PairSplitter, lines: &[u8]) -> Result<()> {
        let OutputFormat::Text(format) = self.part.format() else {
            return splitter.for_each(lines, |key, value| self.push(key, value));
        };
        // Split and joined again, which is how a line without a tab gains one.
        self.records += splitter.rejoin(lines, &format.separator, &mut self.prepared);
        self.flush()
    }
}

/// The shuffle, by way of `next`.
pub(super) struct ToShuffle<C> {
    pub(super) next: C,
    pub(super) kinds: Kinds,
    pub(super) records: u64,
    /// Their size as Hadoop would serialize them.
    pub(super) bytes: u64,
}

impl<C: Collector> Collector for ToShuffle<C> {
    #[inline(always)]
    fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.count(self.kinds, key, value)
    }

    fn push_lines(&mut self, splitter: &PairSplitter, lines: &[u8]) -> Result<()> {
        splitter.for_each(
            lines,
            #[inline(always)]
            |key, value| self.count(Kinds::TEXT, key, value),
        )
    }
}

impl<C: Collector> ToShuffle<C> {
    #[inline(always)]
    fn count(&mut self, Kinds(keys, values): Kinds, key: &[u8], value: &[u8]) -> Result<()> {
        self.records += 1;
        self.bytes += (keys.serialized_size(key) + values.serialized_size(value)) as u64;
        self.next.push(key, value)
    }
}

impl Collector for Route<'_, '_> {
    #[inline(always)]
    fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.send(key, value)
    }
}

impl Collector for Prefold<'_, '_> {
    #[inline(always)]
    fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        Prefold::push(self, key, value)
    }
}

/// The partition that a combiner's input came from.
pub(super) struct ToPartition<'a, 'unit> {
    pub(super) route: Route<'a, 'unit>,
    pub(super) partition: u32,
    /// If set, each pair is ordered by the key that this finds in its line.
    pub(super) map_order: Option<&'a PairSplitter>,
    pub(super) line: Vec<u8>,
    /// In a rehearsal, the keys that the combiner has printed.
    pub(super) keys: Option<HashSet<Vec<u8>>>,
    pub(super) records: u64,
}

impl Collector for ToPartition<'_, '_> {
    fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.records += 1;
        self.keys.iter_mut().for_each(|keys| drop(keys.replace(key.to_vec())));
        let ordered_as = self.map_order.map_or(key, |splitter| {
            self.line.clear();
            [key, splitter.separator(), value]
                .iter()
                .for_each(|part| self.line.extend_from_slice(part));
            splitter.key_of(&self.line)
        });
        self.route.send_combined(self.partition, ordered_as, (key, value))
    }
}
