//! Makes the output directory appear whole or not at all.
//!
//! Attempts write into a hidden directory on the same file system, and sync what they wrote. The
//! driver gathers their files into one directory there, and publishes it with a single rename.

use std::io::{self, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use fs_err::File;
use howdah_io::output::rename_new;
use howdah_io::store::DRAFT_PREFIX;
use howdah_io::{Location, codec};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::Destination;
use crate::work_dir::PrivateDir;

const SUCCESS_MARKER: &str = "_SUCCESS";

/// An error in a job's input or output paths, for which Hadoop exits with status 5.
#[derive(Debug)]
pub struct PathRefusal(String);

impl From<anyhow::Error> for PathRefusal {
    fn from(error: anyhow::Error) -> Self {
        Self(format!("{error:#}"))
    }
}

impl std::fmt::Display for PathRefusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::error::Error for PathRefusal {}

/// Fails unless the output is absent, or may be replaced and holds none of `inputs`.
pub(super) fn ensure_free<'a>(
    destination: &Destination,
    inputs: impl Iterator<Item = &'a Location>,
) -> Result<()> {
    let output = &destination.directory;
    if output.symlink_metadata().is_err() {
        return Ok(());
    }
    ensure!(
        destination.overwrite,
        "output directory {output} already exists; remove it, choose another, or add --overwrite"
    );
    ensure_only_results(output, &destination.folders, destination.is_keyed)?;
    let real_output = fs_err::canonicalize(&**output)?;
    for input in inputs {
        ensure!(
            !fs_err::canonicalize(&**input)?.starts_with(&real_output),
            "will not overwrite {output}: this job reads {input}; choose another output"
        );
    }
    Ok(())
}

fn ensure_only_results(output: &Location, folders: &[String], is_keyed: bool) -> Result<()> {
    ensure!(
        fs_err::symlink_metadata(&**output)?.is_dir(),
        "will not overwrite {output}: it is a file or a link, not a job's output directory"
    );
    for entry in fs_err::read_dir(&**output)? {
        let entry = entry?;
        let name = entry.file_name();
        let name = name.to_string_lossy();
        if folders.iter().any(|folder| *folder == name) || is_keyed && entry.file_type()?.is_dir() {
            let inner = output.child(entry.file_name());
            ensure!(
                !inner.join(SUCCESS_MARKER).is_file(),
                "will not overwrite {output}: {inner} is another job's output; choose another"
            );
            ensure_only_results(&inner, &[], is_keyed)?;
            continue;
        }
        ensure!(
            entry.file_type()?.is_file() && (name == SUCCESS_MARKER || is_part_name(&name)),
            "will not overwrite {output}: it holds {name}, which is not a part file; \
             move that away, or choose another output"
        );
    }
    Ok(())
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

/// The hidden directory. Dropping it removes whatever was not published, and what was replaced.
pub(super) struct Staging<'a> {
    destination: &'a Destination,
    root: PrivateDir,
}

impl<'a> Staging<'a> {
    /// Stages in the nearest ancestor that exists, so that a failed job leaves no new parents.
    pub(super) fn create(destination: &'a Destination) -> Result<Self> {
        let output = &destination.directory;
        let ancestor = output.ancestors().skip(1).find(|ancestor| ancestor.exists());
        let root =
            PrivateDir::create_in(ancestor.unwrap_or(output), DRAFT_PREFIX).map_err(|error| {
                let reason = match ancestor.filter(|ancestor| !ancestor.is_dir()) {
                    Some(_) => anyhow!("a file stands in the place of a directory above it"),
                    None => error,
                };
                PathRefusal::from(
                    reason.context(format!("cannot create output directory {output}")),
                )
            })?;
        Ok(Self { destination, root })
    }

    /// Where the attempt `name` leaves its files.
    pub(super) fn attempt(&self, name: &str) -> Location {
        self.root.0.child(name)
    }

    /// Moves the contents of the accepted attempts' `directories` into the one to be published.
    pub(super) fn gather<'b>(&self, directories: impl Iterator<Item = &'b Location>) -> Result<()> {
        let result = self.result();
        fs_err::create_dir(&*result)?;
        for folder in &self.destination.folders {
            fs_err::create_dir(result.join(folder))?;
        }
        for directory in directories {
            self.move_contents(directory, &result)?;
        }
        let marker = result.join(SUCCESS_MARKER);
        if self.destination.mark_success && marker.symlink_metadata().is_err() {
            File::create_new(marker)?;
        }
        Ok(self.sync(&result)?)
    }

    /// Gives the gathered directory its real name.
    pub(super) fn publish(&self) -> Result<()> {
        let (result, output) = (self.result(), &self.destination.directory);
        let parent = output.parent().unwrap_or(output);
        fs_err::create_dir_all(parent)?;
        if self.destination.overwrite && output.symlink_metadata().is_ok() {
            // Something of value may have been put there while the job ran.
            ensure_only_results(output, &self.destination.folders, self.destination.is_keyed)?;
            replace(&result, output, &self.root.0.child("replaced"))
                .with_context(|| format!("cannot replace output directory {output}"))?;
        } else {
            match rename_new(&result, output) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => bail!(
                    "output directory {output} has appeared while the job ran; another job has \
                     written it, or a script that should write to $mapreduce_task_output_dir"
                ),
                result => {
                    result.with_context(|| format!("cannot create output directory {output}"))?
                }
            }
        }
        // The output is whole and visible. To fail now, say on an unreadable parent, would deny it.
        let _ = self.sync(parent);
        Ok(())
    }

    /// Merges the directory `from` into `to`. Two tasks may write one name only with the same
    /// bytes.
    fn move_contents(&self, from: &Path, to: &Path) -> Result<()> {
        for entry in fs_err::read_dir(from)? {
            let entry = entry?;
            let (source, target) = (entry.path(), to.join(entry.file_name()));
            match target.symlink_metadata() {
                Err(_) => fs_err::rename(source, target)?,
                Ok(existing) if existing.is_dir() && entry.file_type()?.is_dir() => {
                    self.move_contents(&source, &target)?;
                    self.sync(&target)?;
                }
                Ok(_) if have_same_bytes(&source, &target)? => {}
                Ok(_) => bail!(
                    "two tasks wrote different files named {} into their output directories; \
                 put $mapreduce_task_id into the name",
                    entry.file_name().display()
                ),
            }
        }
        Ok(())
    }

    fn sync(&self, directory: &Path) -> io::Result<()> {
        if self.destination.is_scratch { Ok(()) } else { File::open(directory)?.sync_all() }
    }

    fn result(&self) -> Location {
        self.root.0.child("result")
    }
}

/// Puts `from` in the place of `to`: in one step where the file system can, else by way of `aside`.
fn replace(from: &Path, to: &Path, aside: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::EXCHANGE) {
        Err(Errno::INVAL | Errno::NOSYS) => {
            std::fs::rename(to, aside)?;
            std::fs::rename(from, to).or_else(|error| std::fs::rename(aside, to).and(Err(error)))
        }
        result => Ok(result?),
    }
}

fn have_same_bytes(a: &Path, b: &Path) -> io::Result<bool> {
    let (mut a, mut b) =
        (BufReader::new(File::open(a)?).bytes(), BufReader::new(File::open(b)?).bytes());
    loop {
        match (a.next().transpose()?, b.next().transpose()?) {
            (None, None) => return Ok(true),
            (a, b) if a != b => return Ok(false),
            _ => {}
        }
    }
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
