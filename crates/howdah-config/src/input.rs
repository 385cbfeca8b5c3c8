//! From the names of inputs to files, and how to cut them.

use anyhow::{Context, Result, anyhow};
use howdah_io::input::SplitSizing;
use howdah_io::listing::{self, InputFile, Listing, Subdirectories, UnexpectedSubdirectory};
use howdah_io::store::Place;
use howdah_io::text::{Delimiter, TextReader};
use howdah_io::{Location, glob};
use howdah_runtime::PathRefusal;

use crate::own::SAMPLE_PIECES;
use crate::{Configuration, paths};

const RECURSIVE: &str = "mapreduce.input.fileinputformat.input.dir.recursive";
const SKIP_SUBDIRECTORIES: &str =
    "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs";

/// The block size that Hadoop gives to local files.
pub const LOCAL_BLOCK_BYTES: u64 = 32 << 20;

/// The files that `patterns` match, for a job that writes to `output`.
pub fn list(
    config: &Configuration,
    patterns: &[Place],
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
                Err(error) => offer_local_twin(error, pattern),
            })
        })?;
    }
    Ok(listing.into_files())
}

/// Adds advice if `pattern` is missing on HDFS, but would be found as a local path.
fn offer_local_twin(error: anyhow::Error, pattern: &Place) -> anyhow::Error {
    let twin = Place::local(pattern.spelt());
    if !pattern.locate().is_ok_and(|location| location.is_in_stand_in())
        || listing::has_match(pattern)
    {
        return error;
    }
    if !listing::has_match(&twin) {
        return anyhow!(
            "{error:#} in the directory that stands in for HDFS, since no real one is set"
        );
    }
    anyhow!(
        "{error:#} in the directory that stands in for HDFS, but there is one on the local disk; \
         copy it there with `hadoop fs -put`, or make plain paths local with `-fs file:///` or the \
         property fs.defaultFS=file:///"
    )
}

/// The files that the lines of `manifests` name, each as one `-input` would.
pub fn list_from_manifests(
    config: &Configuration,
    manifests: &[InputFile],
    output: Option<&Location>,
) -> Result<Vec<InputFile>> {
    let (mut files, mut places) = (Vec::new(), Vec::new());
    for manifest in manifests {
        let (mut reader, mut number) = (TextReader::whole(manifest, &Delimiter::LineEnd)?, 0);
        while let Some(block) = reader.next_block()? {
            for line in block.records(&mut places) {
                number += 1;
                let name = String::from_utf8_lossy(line.bytes().trim_ascii());
                if !name.is_empty() {
                    let listed = paths::resolve(config, &name)
                        .and_then(|place| list(config, &[place], output));
                    files.extend(listed.with_context(|| {
                        format!("line {number} of the manifest {}", manifest.location)
                    })?);
                }
            }
        }
    }
    Ok(files)
}

/// The size of split that keeps many cores busy with `files`, for code that cannot tell.
///
/// It goes by the input alone, so that the output is the same on any machine.
pub fn fine_split_size(files: &[InputFile]) -> u64 {
    const WANTED_SPLITS: u64 = 16;
    const LEAST_BYTES: u64 = 2 << 20;
    files.iter().map(|file| file.length).sum::<u64>().div_ceil(WANTED_SPLITS).max(LEAST_BYTES)
}

/// What decides the size of a split. None is over `max_size`, unless the user asks for a size.
pub fn split_sizing(config: &Configuration, max_size: u64) -> Result<SplitSizing> {
    let min_size = config.count("mapreduce.input.fileinputformat.split.minsize")?;
    let block_size = config.number("fs.local.block.size", 1..=i64::MAX)?.map(i64::cast_unsigned);
    Ok(SplitSizing {
        wanted: config.count("mapreduce.job.maps")?.unwrap_or(1) as u64,
        min_size: min_size.unwrap_or(0) as u64,
        block_size: block_size.unwrap_or(LOCAL_BLOCK_BYTES),
        sample_pieces: config.count(SAMPLE_PIECES)?.map(|pieces| pieces.max(1) as u64),
        max_size: block_size.map_or(max_size, |_| u64::MAX),
    })
}

/// What ends a record of text.
pub fn delimiter(config: &Configuration) -> Result<Delimiter> {
    let mark = config.get("textinputformat.record.delimiter")?;
    Ok(mark.map_or(Delimiter::LineEnd, |mark| Delimiter::Custom(mark.into())))
}

/// The patterns in a comma list, or the list itself if only that names a file.
pub fn patterns(config: &Configuration, list: &str) -> Result<Vec<Place>> {
    let list = config.expand(list)?;
    let resolve =
        |name| paths::resolve(config, name).context("the input").map_err(PathRefusal::from);
    let items = glob::split_list(&list).into_iter().map(resolve).collect::<Result<Vec<_>, _>>()?;
    if items.len() > 1 && !items.iter().any(listing::has_match) {
        return Ok(resolve(&list)
            .ok()
            .filter(listing::has_match)
            .map_or(items, |whole| vec![whole]));
    }
    Ok(items)
}
