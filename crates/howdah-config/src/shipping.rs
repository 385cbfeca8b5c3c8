//! The files and archives that a job asks to have shipped.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use howdah_io::store::Place;
use howdah_runtime::SideFile;

use crate::{Configuration, paths};

/// The properties that list files and archives on the default file system.
pub const CACHE_PROPERTIES: [&str; 2] =
    ["mapreduce.job.cache.files", "mapreduce.job.cache.archives"];

/// Where the plain paths of an option are. Either may also take a URI.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// On the disk.
    Local(&'a Configuration),
    /// On the default file system.
    Default(&'a Configuration),
}

impl Origin<'_> {
    fn resolve(self, name: &str) -> Result<Place> {
        match self {
            Self::Local(config) => paths::resolve_local(config, name),
            Self::Default(config) => paths::resolve(config, name),
        }
    }
}

/// Adds each `PATH[#NAME]` of a comma list, which the user gave as `option`, to `files`.
pub fn add_list(
    files: &mut Vec<SideFile>,
    option: impl std::fmt::Display,
    list: &str,
    origin: Origin<'_>,
    unpack: bool,
) -> Result<()> {
    for item in list.split(',').filter(|item| !item.is_empty()) {
        let (uri, alias) = item.rsplit_once('#').filter(|_| !Path::new(item).exists()).unzip();
        add(files, uri.unwrap_or(item), alias, origin, unpack)
            .with_context(|| format!("{option} {item}"))?;
    }
    Ok(())
}

/// Adds the file at `uri` to `files`, under `alias` or else its base name.
pub fn add(
    files: &mut Vec<SideFile>,
    uri: &str,
    alias: Option<&str>,
    origin: Origin<'_>,
    unpack: bool,
) -> Result<()> {
    let source = paths::resolve_escaped(uri, |uri| origin.resolve(uri))?.locate()?;
    ensure!(source.status()?.is_some(), "no such file or directory");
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
