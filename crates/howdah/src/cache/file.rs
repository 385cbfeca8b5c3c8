use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use memmap2::Mmap;

/// The bytes of a file in the cache, from [`Flow::cache_file`](crate::Flow::cache_file).
///
/// They start at the edge of a page, so they can be [cast](bytemuck::cast_slice) to numbers.
pub struct CachedFile {
    path: PathBuf,
    bytes: Mmap,
}

impl CachedFile {
    #[allow(unsafe_code)]
    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        let file = fs_err::File::open(&path)?;
        ensure!(file.metadata()?.is_file(), "it is a directory; pack it, and use `cache_archive`");
        // SAFETY: this is the session's own copy, in a private directory, and nothing writes to it.
        let bytes = unsafe { Mmap::map(file.file())? };
        Ok(Self { path, bytes })
    }

    /// Where the read-only copy is, for a library that opens files itself.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Deref for CachedFile {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}
