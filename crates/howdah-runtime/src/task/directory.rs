//! The working directory of each unit, which never shows a trace of the unit before.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use howdah_io::Location;
use walkdir::{FileType, WalkDir};

use crate::work_dir::{self, WorkDir};
use crate::{SideFile, side_files};

/// The depth, name, type and link target of everything in a tree.
type Contents = Vec<(usize, OsString, FileType, Option<PathBuf>)>;

/// Hands out one directory at a time.
///
/// Making and removing a directory costs a tenth as much as starting a small script, so one that a
/// unit left untouched is renamed for the next.
pub(super) struct UnitDirectories<'a> {
    files: &'a [SideFile],
    work: &'a WorkDir,
    /// The last root, and what it held when it was handed out.
    last: Option<(Location, Contents)>,
}

impl<'a> UnitDirectories<'a> {
    pub(super) fn new(files: &'a [SideFile], work: &'a WorkDir) -> Self {
        Self { files, work, last: None }
    }

    /// Takes back the last directory, and returns one under `root` with only the side files in it.
    pub(super) fn next(&mut self, root: Location) -> Result<PathBuf> {
        let directory = side_files::working_directory(self.files, &root);
        if let Some((last, fresh)) = self.last.take() {
            if contents(&last).is_ok_and(|now| now == fresh) {
                fs_err::rename(&*last, &*root)?;
                self.last = Some((root, fresh));
                return Ok(directory);
            }
            // What cannot be removed now goes with the work directory.
            let _ = work_dir::remove_tree(&last);
        }
        side_files::link_into(self.files, self.work, &directory)?;
        let fresh = contents(&root)?;
        self.last = Some((root, fresh));
        Ok(directory)
    }
}

fn contents(root: &Path) -> Result<Contents, walkdir::Error> {
    let describe = |entry: walkdir::DirEntry| {
        let target = entry.path_is_symlink().then(|| entry.path().read_link().unwrap_or_default());
        (entry.depth(), entry.file_name().to_owned(), entry.file_type(), target)
    };
    WalkDir::new(root).min_depth(1).into_iter().map(|entry| entry.map(describe)).collect()
}
