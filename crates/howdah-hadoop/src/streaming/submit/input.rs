//! From `-input` to splits.

use anyhow::Result;
use howdah_config::{Configuration, input};
use howdah_io::{Location, split};
use howdah_runtime::TextSource;

use super::options::{CommandLine, Opt};

const DIRECTORIES: &str = "mapreduce.input.fileinputformat.inputdir";

/// Lists and cuts the input, and sets the properties that describe it to scripts.
pub(super) fn plan(
    line: &CommandLine,
    config: &mut Configuration,
    output: &Location,
) -> Result<TextSource> {
    let mut patterns = Vec::new();
    for list in config.get(DIRECTORIES)?.as_deref().into_iter().chain(line.all(Opt::Input)) {
        patterns.extend(input::patterns(config, list)?);
    }
    let files = input::list(config, &patterns, Some(output))?;
    let splits = split::cut(&files, input::split_sizing(config, input::LOCAL_BLOCK_BYTES)?)?;

    let uris =
        patterns.iter().map(|pattern| Ok(Location::new(pattern)?.uri().display().to_string()));
    config.set(DIRECTORIES, uris.collect::<Result<Vec<_>>>()?.join(","));
    config.set("mapreduce.input.fileinputformat.numinputfiles", files.len());
    config.set("mapreduce.job.maps", splits.len());
    Ok(TextSource { files, splits, delimiter: input::delimiter(config)? })
}
