//! The directories of each unit, which never show a trace of the unit before.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use howdah_io::Location;
use walkdir::WalkDir;

use super::process;
use crate::{SideFile, side_files, work_dir};

/// The name of a unit's temporary directory, beside its working directory.
const TEMPORARY: &str = "howdah-tmp";

/// Everything in a tree by its relative path, with a link's target or a file's time of writing.
type Contents = Vec<(PathBuf, Option<PathBuf>, Option<SystemTime>)>;

/// Hands out the directories of one unit at a time.
///
/// Making and removing them costs a good part of starting a small script, so those that a unit left
/// untouched are renamed for the next.
pub(super) struct UnitDirectories<'a> {
    files: &'a [SideFile],
    /// Where their copies are.
    copies: &'a Location,
    /// The last root, and what it held when it was handed out.
    last: Option<(Location, Contents)>,
}

impl<'a> UnitDirectories<'a> {
    pub(super) fn new(files: &'a [SideFile], copies: &'a Location) -> Result<Self> {
        process::adopt_orphans()?;
        Ok(Self { files, copies, last: None })
    }

    /// Takes back the last directories, and returns a working and a temporary one under `root`.
    pub(super) fn next(&mut self, root: Location) -> Result<(PathBuf, Location)> {
        let working = side_files::working_directory(self.files, &root);
        let temporary = root.child(TEMPORARY);
        let fresh = match self.last.take() {
            Some((last, fresh))
                if !process::has_orphans() && contents(&last).is_ok_and(|now| now == fresh) =>
            {
                fs_err::rename(&*last, &*root)?;
                fresh
            }
            used => {
                // What cannot be removed now goes with the work directory.
                used.iter().for_each(|(last, _)| work_dir::discard(last));
                side_files::place_in(self.files, self.copies, &working)?;
                fs_err::create_dir(&*temporary)?;
                contents(&root)?
            }
        };
        self.last = Some((root, fresh));
        Ok((working, temporary))
    }
}

fn contents(root: &Path) -> Result<Contents> {
    let mut contents = Vec::new();
    for entry in WalkDir::new(root).min_depth(1) {
        let entry = entry?;
        let (path, kind) = (entry.path(), entry.file_type());
        let target = kind.is_symlink().then(|| path.read_link()).transpose()?;
        let written = kind.is_file().then(|| path.metadata()?.modified()).transpose()?;
        contents.push((path.strip_prefix(root)?.to_owned(), target, written));
    }
    Ok(contents)
}
