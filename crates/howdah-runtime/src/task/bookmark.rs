//! How far an attempt has come, kept where that outlasts its process.
//!
//! ```text
//! file = begun:u64 began_at:i64 checksum:u64          in the machine's own byte order
//! ```

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use memmap2::MmapMut;
use xxhash_rust::xxh3::xxh3_64;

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
        file.write_all(&[0; 24])?;
        // SAFETY: the file is in a private directory, and is read only once this process has ended.
        Ok(Self(unsafe { MmapMut::map_mut(file.file())? }))
    }

    /// Notes that the attempt's unit `count`, from 1, begins now.
    pub(super) fn begin(&mut self, count: u64) {
        let [count, time] = [count.to_ne_bytes(), history::now().to_ne_bytes()];
        self.0.copy_from_slice([count, time, checksum(count, time)].as_flattened());
    }

    /// How many units the attempt in `directory` has begun and when it began the last, unless it
    /// has begun none or the file is damaged.
    pub(crate) fn read(directory: &Path) -> Option<(u64, i64)> {
        let bytes = std::fs::read(directory.join(NAME)).ok()?;
        let (&[count, time, sum], []) = bytes.as_chunks() else { return None };
        (sum == checksum(count, time))
            .then_some((u64::from_ne_bytes(count), i64::from_ne_bytes(time)))
    }
}

fn checksum(count: [u8; 8], time: [u8; 8]) -> [u8; 8] {
    xxh3_64([count, time].as_flattened()).to_ne_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_tells_the_latest_unit_or_else_nothing() {
        let directory = tempfile::tempdir().unwrap();
        let read = || Bookmark::read(directory.path()).map(|(begun, _)| begun);
        let mut bookmark = Bookmark::create(directory.path()).unwrap();
        assert_eq!(read(), None);
        for at in 0..bookmark.0.len() {
            bookmark.begin(at as u64 + 1);
            assert_eq!(read(), Some(at as u64 + 1));
            bookmark.0[at] ^= 2;
            assert_eq!(read(), None);
        }
    }
}
