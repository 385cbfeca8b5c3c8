//! Hashes by which a later look tells whether files or values have changed.

use anyhow::Result;
use howdah_io::Location;
use howdah_io::store::DRAFT_PREFIX;
use xxhash_rust::xxh3::Xxh3;

use crate::work_dir;

/// Changes whenever a file is written, added or removed.
pub(crate) type Stamp = u128;

/// That of the files in `directory`, wherever that has been moved.
pub(crate) fn stamp(directory: &Location) -> Result<Stamp> {
    let mut hasher = Xxh3::new();
    for (file, status) in work_dir::files_in(directory)? {
        let name = file.strip_prefix(directory)?.as_os_str().as_encoded_bytes();
        if !name.starts_with(DRAFT_PREFIX.as_bytes()) {
            hasher.update(&postcard::to_vec(&(name, status.length, status.version))?);
        }
    }
    Ok(hasher.digest128())
}

/// A hash of `value`.
pub(crate) fn digest(value: &impl serde::Serialize) -> Result<u64> {
    Ok(xxhash_rust::xxh3::xxh3_64(&postcard::to_vec(value)?))
}
