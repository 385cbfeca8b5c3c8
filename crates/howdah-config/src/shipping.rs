//! The files and archives that a job asks to have shipped.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use howdah_io::{Location, local_path};
use howdah_runtime::SideFile;
use percent_encoding::percent_decode_str;

/// The properties that list files and archives on the default file system.
pub const CACHE_PROPERTIES: [&str; 2] =
    ["mapreduce.job.cache.files", "mapreduce.job.cache.archives"];

/// Adds each `PATH[#NAME]` of a comma list, which the user gave as `option`, to `files`.
pub fn add_list(
    files: &mut Vec<SideFile>,
    option: impl std::fmt::Display,
    list: &str,
    default_store: &str,
    unpack: bool,
) -> Result<()> {
    for item in list.split(',').filter(|item| !item.is_empty()) {
        let (uri, alias) = item.rsplit_once('#').filter(|_| !Path::new(item).exists()).unzip();
        add(files, uri.unwrap_or(item), alias, default_store, unpack)
            .with_context(|| format!("{option} {item}"))?;
    }
    Ok(())
}

/// Adds the file at `uri` to `files`, under `alias` or else its base name.
pub fn add(
    files: &mut Vec<SideFile>,
    uri: &str,
    alias: Option<&str>,
    default_store: &str,
    unpack: bool,
) -> Result<()> {
    let path = local_path(uri, default_store)?;
    // To Hadoop this is a URI, in which a space is written %20.
    let path = if Path::new(path).exists() {
        path.into()
    } else {
        percent_decode_str(path).decode_utf8_lossy()
    };
    let source = Location::new(&*path)?;
    ensure!(source.try_exists()?, "no such file or directory");
    let name = alias.filter(|alias| !alias.is_empty()).map_or_else(|| base_name(&source), Ok)?;
    let name = tidy(name);
    ensure!(
        !name.as_os_str().is_empty()
            && name.components().all(|part| matches!(part, Component::Normal(_))),
        "the name after # must lead to a place inside the task's directory"
    );
    let file = SideFile { name: name.to_string_lossy().into_owned(), source, unpack };
    match files.iter().find(|other| overlaps(other, &name)) {
        None => files.push(file),
        Some(other) if *other == file => {}
        Some(other) => {
            bail!("{} is shipped as {} already; add #NAME to one of them", other.source, other.name)
        }
    }
    Ok(())
}

/// Whether `file` has the name `name`, or one of the two would lie inside the other.
pub fn overlaps(file: &SideFile, name: &Path) -> bool {
    name.starts_with(&file.name) || Path::new(&file.name).starts_with(name)
}

/// `path` without its `.` parts.
pub fn tidy(path: &str) -> PathBuf {
    Path::new(path).components().filter(|part| *part != Component::CurDir).collect()
}

/// The last part of `path`.
pub fn base_name(path: &Path) -> Result<&str> {
    path.file_name().and_then(|name| name.to_str()).context("it has no name of its own; add #NAME")
}
