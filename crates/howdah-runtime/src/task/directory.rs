//! The directories of each unit, which never show a trace of the unit before.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use howdah_io::Location;
use walkdir::WalkDir;

use super::{live, process};
use crate::{SideFile, side_files, work_dir};

/// The name of a unit's temporary directory, beside its working directory.
const TEMPORARY: &str = "howdah-tmp";

/// Everything in a tree by its relative path, with its [`times`].
type Contents = Vec<(PathBuf, [i64; 4])>;

/// Hands out the directories of one unit at a time.
///
/// Making and removing them costs a good part of starting a small script, so those that a unit left
/// untouched serve the next. Scripts still see a new name each time.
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
        let (root, fresh) = match self.last.take() {
            Some((last, fresh)) if !process::has_orphans() && is_untouched(&last, &fresh) => {
                match live::has_scripts() {
                    true => fs_err::rename(&*last, &*root).map(|()| (root, fresh))?,
                    false => (last, fresh),
                }
            }
            used => {
                // What cannot be removed now goes with the work directory.
                used.iter().for_each(|(last, _)| work_dir::discard(last));
                let working = side_files::working_directory(self.files, &root);
                side_files::place_in(self.files, self.copies, &working)?;
                fs_err::create_dir(root.join(TEMPORARY))?;
                let fresh = seal(&root)?;
                (root, fresh)
            }
        };
        let (root, _) = self.last.insert((root, fresh));
        Ok((side_files::working_directory(self.files, root), root.child(TEMPORARY)))
    }
}

/// Dates each directory back, so that even a change within this tick of the clock shows.
fn seal(root: &Path) -> Result<Contents> {
    let (mut contents, earlier) = (Vec::new(), SystemTime::now() - Duration::from_secs(60));
    for entry in WalkDir::new(root) {
        let entry = entry?;
        if entry.file_type().is_dir() {
            fs_err::File::open(entry.path())?.file().set_modified(earlier)?;
        }
        let name = entry.path().strip_prefix(root)?;
        contents.push((name.to_owned(), times(root, name)?));
    }
    Ok(contents)
}

fn is_untouched(root: &Path, fresh: &Contents) -> bool {
    fresh.iter().all(|(name, before)| times(root, name).is_ok_and(|now| now == *before))
}

/// When `name` was last written, and last changed in any way. Our own renaming changes the root.
fn times(root: &Path, name: &Path) -> std::io::Result<[i64; 4]> {
    let (own, counts) = (root.join(name).symlink_metadata()?, i64::from(name != Path::new("")));
    Ok([own.mtime(), own.mtime_nsec(), counts * own.ctime(), counts * own.ctime_nsec()])
}
