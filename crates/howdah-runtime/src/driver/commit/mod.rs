//! Makes the output directory appear whole or not at all.

mod renamed;
mod uploaded;

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use howdah_io::store::{EntryKind, Status};
use howdah_io::{Location, codec};

use crate::attempt::Product;
use crate::plan::SUCCESS_MARKER;
use crate::resume::{Lease, claim};
use crate::{Destination, PathRefusal, work_dir};

/// An output while its job runs.
pub(super) trait Staging {
    /// Where attempts deliver their files. It exists.
    fn root(&self) -> &Location;

    /// Does all that can be done with the accepted attempts' `products` before anyone sees them.
    fn gather(&mut self, products: Vec<Product>) -> Result<()>;

    /// Where they then are, if that is anywhere.
    fn gathered(&self) -> Option<Location>;

    /// Makes them visible.
    fn publish(&mut self) -> Result<()>;
}

/// Begins the output `destination`, in the way that its store allows.
///
/// `parking` is the place for its files in the work directory.
pub(super) fn stage<'a>(
    destination: &'a Destination,
    parking: Location,
    lease: &'a Lease,
) -> Result<Box<dyn Staging + 'a>> {
    if destination.is_scratch && lease.is_resumed {
        work_dir::remove(&destination.directory)?;
    }
    let staging: Result<Box<dyn Staging>> = match destination.directory.store()?.uploads() {
        Some(_) => uploaded::Uploaded::claim(destination, lease).map(|own| Box::new(own) as _),
        None => renamed::Renamed::create(destination, parking, lease).map(|own| Box::new(own) as _),
    };
    Ok(staging.map_err(PathRefusal::from)?)
}

/// Fails unless the output is absent, or may be replaced and holds none of `inputs`.
pub(super) fn ensure_free<'a>(
    destination: &Destination,
    inputs: impl Iterator<Item = &'a Location>,
) -> Result<()> {
    let output = &destination.directory;
    let Some(status) = output.status()? else { return Ok(()) };
    if output.store()?.uploads().is_some() {
        claim::ensure_unclaimed(output)?;
    }
    ensure!(destination.overwrite, already_exists(output));
    old_results(destination, status)?;
    let real_output = output.identity();
    for input in inputs {
        ensure!(
            !input.identity().starts_with(&real_output),
            "will not overwrite {output}: this job reads {input}; choose another output"
        );
    }
    Ok(())
}

fn already_exists(output: &Location) -> anyhow::Error {
    anyhow!(
        "output directory {output} already exists; remove it, choose another, or add --overwrite"
    )
}

/// The files of an output that has this `status`. It fails unless a job has written them all.
fn old_results(destination: &Destination, status: Status) -> Result<Vec<Location>> {
    let (output, mut files) = (&destination.directory, Vec::new());
    ensure!(
        status.is_directory() && !status.is_linked,
        "will not overwrite {output}: it is a file or a link, not a job's output directory"
    );
    let mut directories = vec![output.clone()];
    while let Some(directory) = directories.pop() {
        let is_top = directory == *output;
        for (name, status) in directory.entries()? {
            let (entry, name) = (directory.child(&name), name.to_string_lossy());
            let is_folder = is_top && destination.folders.iter().any(|folder| *folder == name);
            match status.kind {
                _ if is_top && claim::is_claim(&name) => {}
                EntryKind::Directory
                    if !status.is_linked && (is_folder || destination.is_keyed) =>
                {
                    directories.push(entry)
                }
                kind => {
                    ensure!(
                        is_top || name != SUCCESS_MARKER,
                        "will not overwrite {output}: {directory} is another job's output; choose another"
                    );
                    ensure!(
                        kind == EntryKind::File
                            && !status.is_linked
                            && (name == SUCCESS_MARKER || is_part_name(&name)),
                        "will not overwrite {directory}: it holds {name}, which is not a part file; \
                         move that away, or choose another output"
                    );
                    files.push(entry);
                }
            }
        }
    }
    Ok(files)
}

/// Two tasks may write one name only with the same bytes.
fn clash(name: &Path) -> anyhow::Error {
    anyhow!(
        "two tasks wrote different files named {} into their output directories; \
         put $mapreduce_task_id into the name",
        name.file_name().unwrap_or_default().display()
    )
}

fn is_part_name(name: &str) -> bool {
    let prefixes = ["part-m-", "part-r-", "part-"];
    let Some(numbered) = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)) else {
        return false;
    };
    let suffix = numbered.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_known = suffix.is_empty() || codec::WRITTEN.iter().any(|entry| entry.2 == suffix);
    numbered.len() - suffix.len() >= 5 && is_known
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_that_a_job_writes_are_parts() {
        for name in ["part-00000", "part-r-00012", "part-m-123456.gz"] {
            assert!(is_part_name(name), "{name}");
        }
        for name in ["part-1", "part-00000.bak", "part-notes", "parts", ".part-00000.crc"] {
            assert!(!is_part_name(name), "{name}");
        }
    }
}
