//! The directories of each unit, which never show a trace of the unit before.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fs_err::File;
use howdah_io::Location;
use rustix::fs::{AtFlags, fstat, statat};
use walkdir::WalkDir;

use super::process;
use crate::{SideFile, side_files, work_dir};

/// The name of a unit's temporary directory, beside its working directory.
const TEMPORARY: &str = "howdah-tmp";

/// Hands out the directories of one unit at a time.
///
/// Making and removing them costs a good part of starting a small script, so those that a unit left
/// untouched serve the next. Scripts still see a new name each time.
pub(super) struct UnitDirectories<'a> {
    files: &'a [SideFile],
    /// Where their copies are.
    copies: &'a Location,
    /// Scripts get a temporary directory too, and new names. Other code runs in this process.
    has_scripts: bool,
    last: Option<Tree>,
}

/// The directories of one unit.
struct Tree {
    root: Location,
    /// The open root, from which a look has few names to follow.
    handle: File,
    working: File,
    /// Everything in it by its relative path, with its [`times`] when it was made.
    contents: Vec<(PathBuf, [i64; 4])>,
}

impl<'a> UnitDirectories<'a> {
    pub(super) fn new(
        files: &'a [SideFile],
        copies: &'a Location,
        has_scripts: bool,
    ) -> Result<Self> {
        howdah_os::adopt_orphans()?;
        Ok(Self { files, copies, has_scripts, last: None })
    }

    /// Takes back the last directories, and returns a working and a temporary one under `root`.
    /// Without scripts, this process enters the former.
    pub(super) fn next(&mut self, root: Location) -> Result<(PathBuf, Location)> {
        let is_clean =
            self.last.as_ref().is_some_and(|last| !process::has_orphans() && last.is_untouched());
        let tree = match self.last.take() {
            Some(last) if is_clean && !self.has_scripts => last,
            Some(last) if is_clean && fs_err::rename(&*last.root, &*root).is_ok() => {
                Tree { root, ..last }
            }
            used => {
                // What cannot be removed now goes with the work directory.
                used.iter().for_each(|last| work_dir::discard(&last.root));
                let working = side_files::working_directory(self.files, &root);
                side_files::place_in(self.files, self.copies, &working)?;
                if self.has_scripts {
                    fs_err::create_dir(root.join(TEMPORARY))?;
                }
                Tree::seal(root, &working)?
            }
        };
        if !self.has_scripts {
            rustix::process::fchdir(&tree.working)?;
        }
        let root = &self.last.insert(tree).root;
        Ok((side_files::working_directory(self.files, root), root.child(TEMPORARY)))
    }
}

impl Tree {
    /// Dates each directory back, so that even a change within this tick of the clock shows.
    fn seal(root: Location, working: &Path) -> Result<Self> {
        let (mut contents, earlier) = (Vec::new(), SystemTime::now() - Duration::from_secs(60));
        let handle = File::open(&*root)?;
        for entry in WalkDir::new(&root) {
            let entry = entry?;
            if entry.file_type().is_dir() {
                File::open(entry.path())?.file().set_modified(earlier)?;
            }
            let name = entry.path().strip_prefix(&root)?;
            contents.push((name.to_owned(), times(&handle, name)?));
        }
        Ok(Self { root, handle, working: File::open(working)?, contents })
    }

    fn is_untouched(&self) -> bool {
        self.contents.iter().all(|(name, before)| times(&self.handle, name) == Ok(*before))
    }
}

/// When `name` was last written, and last changed in any way. Our own renaming changes the root.
fn times(root: &File, name: &Path) -> rustix::io::Result<[i64; 4]> {
    let is_root = name.as_os_str().is_empty();
    let own = if is_root { fstat(root)? } else { statat(root, name, AtFlags::SYMLINK_NOFOLLOW)? };
    let changed = if is_root { [0, 0] } else { [own.st_ctime, own.st_ctime_nsec as _] };
    Ok([own.st_mtime, own.st_mtime_nsec as _, changed[0], changed[1]])
}
