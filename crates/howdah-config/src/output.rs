//! Where a job's output goes, and how it is written.

use anyhow::{Context, Result, bail};
use howdah_io::codec::Codec;
use howdah_io::output::Lines;
use howdah_io::sequence::Layout;
use howdah_io::writable::Kinds;
use howdah_runtime::Destination;

use crate::own::{COMPRESS, HAS_NEW_PART_NAMES, OVERWRITE};
use crate::{Configuration, paths};

const IS_COMPRESSED: &str = "mapreduce.output.fileoutputformat.compress";
const CODEC: &str = "mapreduce.output.fileoutputformat.compress.codec";
const TYPE: &str = "mapreduce.output.fileoutputformat.compress.type";

/// The output directory `name`.
pub fn destination(config: &Configuration, name: &str) -> Result<Destination> {
    let directory = paths::resolve(config, &config.expand(name)?).and_then(|place| place.locate());
    Ok(Destination {
        directory: directory.context("the output")?,
        folders: Vec::new(),
        is_keyed: false,
        part_prefix: if config.flag(HAS_NEW_PART_NAMES, false)? { "part-r-" } else { "part-" }
            .to_owned(),
        overwrite: config.flag(OVERWRITE, false)?,
        mark_success: config.flag("mapreduce.fileoutputcommitter.marksuccessfuljobs", true)?,
        is_scratch: false,
    })
}

/// What stands between a key and its value in a part file of text.
pub fn separator(config: &Configuration) -> Result<String> {
    config.get_or("mapreduce.output.textoutputformat.separator", "\t")
}

/// How pairs of these `kinds` are written as text.
pub fn lines(config: &Configuration, kinds: Kinds) -> Result<Lines> {
    Ok(Lines { kinds, separator: separator(config)?.into_bytes(), codec: codec(config)? })
}

/// How they are written as a sequence file.
pub fn sequence_layout(config: &Configuration, kinds: Kinds) -> Result<Layout> {
    let codec = codec(config)?;
    let usual = if config.get(COMPRESS)?.is_some() { "BLOCK" } else { "RECORD" };
    let (codec, has_blocks) = match &*config.get_or(TYPE, usual)?.trim().to_ascii_uppercase() {
        _ if codec == Codec::Plain => (codec, false),
        "NONE" => (Codec::Plain, false),
        "RECORD" => (codec, false),
        "BLOCK" => (codec, true),
        other => bail!("{TYPE} must be NONE, RECORD or BLOCK, not `{other}`"),
    };
    Ok(Layout { kinds, codec, has_blocks })
}

/// What compresses the output.
pub fn codec(config: &Configuration) -> Result<Codec> {
    match config.get(COMPRESS)? {
        Some(name) => Codec::named(&name).with_context(|| format!("--compress ({COMPRESS})")),
        None if config.flag(IS_COMPRESSED, false)? => {
            Codec::named(&config.get_or(CODEC, "deflate")?).context(CODEC)
        }
        None => Ok(Codec::Plain),
    }
}
