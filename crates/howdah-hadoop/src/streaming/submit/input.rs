//! From `-input` to splits.

use anyhow::Result;
use howdah_io::listing::{self, Listing, Subdirectories, UnexpectedSubdirectory};
use howdah_io::split::{self, SplitSizing};
use howdah_io::text::Delimiter;
use howdah_io::{Location, glob, local_path};
use howdah_runtime::TextSource;

use super::PathRefusal;
use super::options::{CommandLine, Opt};
use crate::config::Configuration;

const DIRECTORIES: &str = "mapreduce.input.fileinputformat.inputdir";
const RECURSIVE: &str = "mapreduce.input.fileinputformat.input.dir.recursive";
const SKIP_SUBDIRECTORIES: &str =
    "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs";

/// The block size that Hadoop gives to local files.
const LOCAL_BLOCK_BYTES: i64 = 32 << 20;

/// Lists and cuts the input, and sets the properties that describe it to scripts.
pub(super) fn plan(
    line: &CommandLine,
    config: &mut Configuration,
    default_store: &str,
    output: &Location,
) -> Result<TextSource> {
    let mut patterns = Vec::new();
    for list in config
        .get(DIRECTORIES)?
        .into_iter()
        .map(Ok)
        .chain(line.all(Opt::Input).map(|list| config.expand(list)))
    {
        patterns.extend(split_patterns(&list?, default_store)?);
    }
    let subdirectories =
        match (config.flag(RECURSIVE, false)?, config.flag(SKIP_SUBDIRECTORIES, false)?) {
            (true, _) => Subdirectories::Descend,
            (false, true) => Subdirectories::Skip,
            (false, false) => Subdirectories::Refuse,
        };
    let mut listing = Listing::new(subdirectories, output);
    for pattern in &patterns {
        listing.add(pattern).map_err(|error| match error.downcast::<UnexpectedSubdirectory>() {
            Ok(error) => PathRefusal(format!("{error}; to read it add -D {RECURSIVE}=true, or to skip it -D {SKIP_SUBDIRECTORIES}=true")),
            Err(error) => PathRefusal::from(error),
        })?;
    }
    let files = listing.into_files();

    let sizing = SplitSizing {
        wanted: config.count("mapreduce.job.maps")?.unwrap_or(1) as u64,
        min_size: config.count("mapreduce.input.fileinputformat.split.minsize")?.unwrap_or(0)
            as u64,
        block_size: config.number("fs.local.block.size", 1..=i64::MAX)?.unwrap_or(LOCAL_BLOCK_BYTES)
            as u64,
    };
    let splits = split::cut(&files, sizing)?;
    let delimiter = config
        .get("textinputformat.record.delimiter")?
        .map_or(Delimiter::LineEnd, |mark| Delimiter::Custom(mark.into()));

    let uris =
        patterns.iter().map(|pattern| Ok(Location::new(pattern)?.uri().display().to_string()));
    config.set(DIRECTORIES, uris.collect::<Result<Vec<_>>>()?.join(","));
    config.set("mapreduce.input.fileinputformat.numinputfiles", files.len());
    config.set("mapreduce.job.maps", splits.len());
    Ok(TextSource { files, splits, delimiter })
}

/// The patterns in a comma list, or the list itself if only that names a file.
fn split_patterns(list: &str, default_store: &str) -> Result<Vec<String>> {
    let items = glob::split_list(list)
        .into_iter()
        .map(|item| Ok(local_path(item, default_store)?.to_owned()));
    let items = items.collect::<Result<Vec<_>>>()?;
    let whole = local_path(list, default_store)?;
    let is_one_name = items.len() > 1
        && listing::has_match(whole)
        && !items.iter().any(|item| listing::has_match(item));
    Ok(if is_one_name { vec![whole.to_owned()] } else { items })
}
