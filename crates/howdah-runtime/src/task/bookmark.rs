//! How far an attempt has come, kept where that outlasts its process.
//!
//! ```text
//! file = begun:u64 began_at:i64 checksum:u64          in the machine's own byte order
//! ```

use std::io;
use std::path::Path;

use fs_err::os::unix::fs::FileExt;
use xxhash_rust::xxh3::xxh3_64;

use crate::history;

/// Its name in the attempt's directory.
const NAME: &str = "bookmark";

/// It is a file, since waking the driver for each unit would cost more than the smallest do.
pub(crate) struct Bookmark(fs_err::File);

impl Bookmark {
    pub(super) fn create(directory: &Path) -> io::Result<Self> {
        fs_err::File::create_new(directory.join(NAME)).map(Self)
    }

    /// Notes that the attempt's unit `count`, from 1, begins now.
    pub(super) fn begin(&self, count: u64) -> io::Result<()> {
        let [count, time] = [count.to_ne_bytes(), history::now().to_ne_bytes()];
        self.0.write_all_at([count, time, checksum(count, time)].as_flattened(), 0)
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
        let bookmark = Bookmark::create(directory.path()).unwrap();
        assert_eq!(read(), None);
        for at in 0..24 {
            bookmark.begin(at as u64 + 1).unwrap();
            assert_eq!(read(), Some(at as u64 + 1));
            let mut bytes = std::fs::read(bookmark.0.path()).unwrap();
            bytes[at] ^= 2;
            std::fs::write(bookmark.0.path(), bytes).unwrap();
            assert_eq!(read(), None);
        }
    }
}
