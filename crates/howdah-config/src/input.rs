//! From the names of inputs to files, and how to cut them.

use anyhow::{Result, anyhow};
use howdah_io::listing::{self, InputFile, Listing, Subdirectories, UnexpectedSubdirectory};
use howdah_io::split::SplitSizing;
use howdah_io::text::Delimiter;
use howdah_io::{Location, glob, local_path};
use howdah_runtime::PathRefusal;

use crate::{Configuration, job};

const RECURSIVE: &str = "mapreduce.input.fileinputformat.input.dir.recursive";
const SKIP_SUBDIRECTORIES: &str =
    "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs";

/// The block size that Hadoop gives to local files.
pub const LOCAL_BLOCK_BYTES: u64 = 32 << 20;

/// The files that `patterns` match, for a job that writes to `output`.
pub fn list(
    config: &Configuration,
    patterns: &[String],
    output: Option<&Location>,
) -> Result<Vec<InputFile>> {
    let subdirectories =
        match (config.flag(RECURSIVE, false)?, config.flag(SKIP_SUBDIRECTORIES, false)?) {
            (true, _) => Subdirectories::Descend,
            (false, true) => Subdirectories::Skip,
            (false, false) => Subdirectories::Refuse,
        };
    let mut listing = Listing::new(subdirectories, output);
    for pattern in patterns {
        listing.add(pattern).map_err(|error| {
            PathRefusal::from(match error.downcast::<UnexpectedSubdirectory>() {
                Ok(error) => anyhow!(
                    "{error}; to read it add -D {RECURSIVE}=true, or to skip it -D {SKIP_SUBDIRECTORIES}=true"
                ),
                Err(error) => error,
            })
        })?;
    }
    Ok(listing.into_files())
}

/// What decides the size of a split, with `block_size` unless that is set.
pub fn split_sizing(config: &Configuration, block_size: u64) -> Result<SplitSizing> {
    let min_size = config.count("mapreduce.input.fileinputformat.split.minsize")?;
    let set_block_size = config.number("fs.local.block.size", 1..=i64::MAX)?;
    Ok(SplitSizing {
        wanted: config.count("mapreduce.job.maps")?.unwrap_or(1) as u64,
        min_size: min_size.unwrap_or(0) as u64,
        block_size: set_block_size.map_or(block_size, i64::cast_unsigned),
    })
}

/// What ends a record of text.
pub fn delimiter(config: &Configuration) -> Result<Delimiter> {
    let mark = config.get("textinputformat.record.delimiter")?;
    Ok(mark.map_or(Delimiter::LineEnd, |mark| Delimiter::Custom(mark.into())))
}

/// The patterns in a comma list, or the list itself if only that names a file.
pub fn patterns(config: &Configuration, list: &str) -> Result<Vec<String>> {
    let (list, default_store) = (config.expand(list)?, job::default_store(config)?);
    let items = glob::split_list(&list)
        .into_iter()
        .map(|item| Ok(local_path(item, &default_store)?.to_owned()));
    let items = items.collect::<Result<Vec<_>>>()?;
    let whole = local_path(&list, &default_store)?;
    let is_one_name = items.len() > 1
        && listing::has_match(whole)
        && !items.iter().any(|item| listing::has_match(item));
    Ok(if is_one_name { vec![whole.to_owned()] } else { items })
}
