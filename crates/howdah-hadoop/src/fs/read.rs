//! `-cat`, `-text`, `-head` and `-tail`.

use std::io::{Cursor, Read, Write};
use std::time::Duration;

use anyhow::Result;
use howdah_io::codec::Codec;
use howdah_io::sequence::{self, SequenceReader, View};
use howdah_io::store::{Place, Status};
use howdah_io::writable::PairSource;

use super::shell::{At, IS_DIRECTORY, MISSING, Misuse, Shell, fault, pour};

/// What `-head` and `-tail` show.
const EXCERPT_BYTES: u64 = 1024;

pub(super) fn open(place: &Place, status: Status, start: u64) -> Result<Box<dyn Read + Send>> {
    if status.is_directory() {
        return Err(fault(place, IS_DIRECTORY));
    }
    place.store().open(&place.path(), start).at(place)
}

fn show(shell: &mut Shell<'_>, place: &Place, source: impl Read) -> Result<u64> {
    pour(source, place, |bytes| Ok(shell.out.write_all(bytes)?))
}

pub(super) fn cat(shell: &mut Shell<'_>) -> Result<()> {
    shell
        .each_existing(|shell, place, status| show(shell, place, open(place, status, 0)?).map(drop))
}

pub(super) fn head(shell: &mut Shell<'_>) -> Result<()> {
    shell.each_existing(|shell, place, status| {
        show(shell, place, open(place, status, 0)?.take(EXCERPT_BYTES)).map(drop)
    })
}

pub(super) fn tail(shell: &mut Shell<'_>) -> Result<()> {
    let pause = shell.value("-s").unwrap_or("5000");
    let pause = pause.parse().map_err(|_| Misuse(format!("-s needs milliseconds, not {pause}")))?;
    shell.each_existing(|shell, place, mut status| {
        let mut start = status.length.saturating_sub(EXCERPT_BYTES);
        loop {
            start += show(shell, place, open(place, status, start)?)?;
            if !shell.has("-f") {
                return Ok(());
            }
            shell.out.flush()?;
            std::thread::sleep(Duration::from_millis(pause));
            status = place.status().at(place)?.ok_or_else(|| fault(place, MISSING))?;
            start = start.min(status.length);
        }
    })
}

/// A sequence file and gzip are known by their first bytes, and other codecs by their suffix.
pub(super) fn text(shell: &mut Shell<'_>) -> Result<()> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    shell.each_existing(|shell, place, status| {
        let (mut stored, mut head) = (open(place, status, 0)?, Vec::new());
        stored.by_ref().take(4).read_to_end(&mut head).at(place)?;
        let stored = Cursor::new(head.clone()).chain(stored);
        let codec = match head[..] {
            _ if sequence::is_header(&head) => return show_pairs(shell, place, stored),
            [] => Codec::Plain,
            [0x1f, 0x8b, ..] => Codec::Gzip,
            _ => Codec::of(place.spelt()).map_err(|error| fault(place, error))?,
        };
        show(shell, place, codec.decode(stored, threads).at(place)?).map(drop)
    })
}

fn show_pairs(shell: &mut Shell<'_>, place: &Place, stored: impl Read + Send) -> Result<()> {
    let mut reader = SequenceReader::new(stored, View::Text).at(place)?;
    while let Some((key, value)) = reader.next_pair().at(place)? {
        [key, b"\t", value, b"\n"].iter().try_for_each(|part| shell.out.write_all(part))?;
    }
    Ok(())
}
