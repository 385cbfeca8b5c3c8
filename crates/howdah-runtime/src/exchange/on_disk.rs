//! Run files on the disk, of which a task may read more than it can keep open.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use anyhow::Result;
use fs_err::File;
use fs_err::os::unix::fs::FileExt;
use howdah_io::{Location, progress};
use howdah_shuffle::{Damaged, RunFile, Stored};
use rustix::process::{Resource, getrlimit};

/// What is left to a task for its pipes, its output and its temporary files.
const OTHER_OPEN_FILES: u64 = 64;

pub(super) fn open(files: &[Location]) -> Result<Vec<RunFile>> {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let open = |(file, number): (&Location, u64)| {
        let mut own = OnDisk { path: file.to_path_buf(), held: None };
        if number + OTHER_OPEN_FILES < limit {
            own.held = Some(own.act(File::try_clone)?);
        }
        RunFile::over(own)
    };
    files.iter().zip(0..).map(open).collect()
}

struct OnDisk {
    path: PathBuf,
    /// If absent, it is opened for each read.
    held: Option<File>,
}

impl OnDisk {
    fn act<T>(&self, action: impl FnOnce(&File) -> io::Result<T>) -> Result<T> {
        let result = match &self.held {
            Some(file) => action(file),
            None => File::open(&self.path).and_then(|file| action(&file)),
        };
        result.map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::UnexpectedEof => Damaged(self.name()).into(),
            _ => error.into(),
        })
    }
}

impl Stored for OnDisk {
    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn length(&self) -> Result<u64> {
        self.act(|file| Ok(file.metadata()?.len()))
    }

    fn fill(&self, out: &mut [u8], offset: u64) -> Result<()> {
        progress::add_read(out.len());
        self.act(|file| file.read_exact_at(out, offset))
    }
}
