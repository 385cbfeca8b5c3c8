//! `dumptb` and `loadtb`, through which Dumbo and rmr2 read and write their files.

use std::io::{BufRead, Write};

use anyhow::{Context, Result};
use howdah_config::{Configuration, input, paths};
use howdah_io::codec::{Codec, Encoder};
use howdah_io::input::{Auto, Cutting, FileInput, InputFormat};
use howdah_io::sequence::{Layout, SequenceWriter};
use howdah_io::store::Existing;

use super::collector::BATCH_BYTES;
use super::wire::{Binary, Feeding, Hearing, Listener};

/// Writes the pairs of the text and sequence files that `pattern` matches to `out`, as typed bytes.
pub fn dump(config: &Configuration, pattern: &str, mut out: impl Write) -> Result<()> {
    let files = input::list(config, &input::patterns(config, pattern)?, None)?;
    let (format, sizing) = (
        InputFormat::Auto(Auto(input::delimiter(config)?)),
        input::split_sizing(config, u64::MAX)?,
    );
    let input = FileInput::new(files, format, Cutting::Combined(u64::MAX), sizing)?;
    let mut bytes = Vec::new();
    for reader in
        input.units(std::thread::available_parallelism()?.get()).flat_map(|unit| unit.readers())
    {
        let reader = reader?;
        let kinds = reader.kinds();
        reader.for_each(|key, value| {
            Feeding::TypedBytes.write(kinds, key, value, &mut bytes);
            if bytes.len() >= BATCH_BYTES {
                Ok(out.write_all(&bytes).map(|()| bytes.clear())?)
            } else {
                Ok(())
            }
        })?;
    }
    Ok(out.write_all(&bytes).and_then(|()| out.flush())?)
}

/// Stores the typed bytes of `source` as the new sequence file `name`.
pub fn load(config: &Configuration, name: &str, mut source: impl BufRead) -> Result<()> {
    let (place, hearing) = (paths::resolve(config, name)?, Hearing::Binary(Binary::TypedBytes));
    let created = place.store().create_directories(&place.parent().path());
    let mut file = created
        .and_then(|()| place.store().create(&place.path(), Existing::Refuse))
        .with_context(|| format!("cannot create {place}"))?;
    let layout = Layout { kinds: hearing.kinds(), codec: Codec::Deflate, has_blocks: true };
    let mut writer =
        Box::new(SequenceWriter::new(layout, std::thread::available_parallelism()?.get()));
    let (mut listener, mut record) = (Listener::new(&hearing), Vec::new());
    let mut store = |key: &[u8], value: &[u8]| {
        record.clear();
        layout.prepare(key, value, &mut record)?;
        Ok(writer.write(&record, &mut file)?)
    };
    while let bytes @ [_, ..] = source.fill_buf()? {
        let length = bytes.len();
        listener.take(bytes, &mut store).context("standard input")?;
        source.consume(length);
    }
    listener.finish(store).context("standard input")?;
    writer.finish(&mut file)?;
    file.close(true).with_context(|| format!("cannot create {place}"))
}
