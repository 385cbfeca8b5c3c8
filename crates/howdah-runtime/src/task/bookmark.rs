//! How far an attempt has come, kept where that outlasts its process.
//!
//! ```text
//! file = begun:u64 began_at:i64          in the machine's own byte order
//! ```

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use memmap2::MmapMut;

use crate::history;

/// Its name in the attempt's directory.
const NAME: &str = "bookmark";

/// It is mapped, since even one system call is a good part of what a small unit costs.
pub(crate) struct Bookmark(MmapMut);

impl Bookmark {
    #[allow(unsafe_code)]
    pub(super) fn create(directory: &Path) -> Result<Self> {
        let mut file = fs_err::File::options()
            .read(true)
            .write(true)
            .create_new(true)
            .open(directory.join(NAME))?;
        // A full disk is an error here, where it would be a signal later.
        file.write_all(&[0; 16])?;
        // SAFETY: the file is in a private directory, and is read only once this process has ended.
        Ok(Self(unsafe { MmapMut::map_mut(file.file())? }))
    }

    /// Notes that the attempt's unit `count`, from 1, begins now.
    pub(super) fn begin(&mut self, count: u64) {
        self.0.copy_from_slice([count.to_ne_bytes(), history::now().to_ne_bytes()].as_flattened());
    }

    /// How many units the attempt in `directory` has begun, if any, and when it began the last.
    pub(crate) fn read(directory: &Path) -> Option<(u64, i64)> {
        let bytes = std::fs::read(directory.join(NAME)).ok()?;
        let ([count, time], []) = bytes.as_chunks() else { return None };
        Some((u64::from_ne_bytes(*count), i64::from_ne_bytes(*time))).filter(|own| own.0 > 0)
    }
}
