//! Unpacks archives, within limits, and never outside their directory.

use std::cell::Cell;
use std::fs::Permissions;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path};

use anyhow::{Result, bail, ensure};
use flate2::bufread::MultiGzDecoder;
use fs_err::File;

use crate::work_dir::OWNER_ONLY;

/// An archive may unpack to this much, and this many times its own size.
const FREE_BYTES: u64 = 1 << 30;
const MAX_EXPANSION: u64 = 100;

const MAX_ENTRIES: u64 = 1_000_000;

/// What a tar file may have between two entries' contents. The library holds that in memory.
const MAX_HEADER_BYTES: u64 = 16 << 20;

/// Unpacks `archive`, whose kind its `name` gives, into the new `directory`.
pub(crate) fn unpack(archive: &Path, name: &str, directory: &Path) -> Result<()> {
    let (file, name) = (File::open(archive)?, name.to_ascii_lowercase());
    let most_bytes = FREE_BYTES + MAX_EXPANSION * file.metadata()?.len();
    let (file, mut budget) = (BufReader::new(file), Budget { most_bytes, bytes: 0, entries: 0 });
    fs_err::create_dir(directory)?;
    if name.ends_with(".zip") || name.ends_with(".jar") {
        let mut zip = zip::ZipArchive::new(file)?;
        // The library holds each entry to the size that it declares.
        for index in 0..zip.len() {
            budget.spend(zip.by_index_raw(index)?.size())?;
        }
        Ok(zip.extract(directory)?)
    } else if name.ends_with(".tgz") || name.ends_with(".tar.gz") {
        unpack_tar(MultiGzDecoder::new(file), directory, budget).map(drop)
    } else if name.ends_with(".tar") {
        // Only the second of its two closing blocks shows that it was not cut between entries.
        ensure!(unpack_tar(file, directory, budget)? > 0, "it is cut short; copy it again");
        Ok(())
    } else {
        bail!("an archive's name must end in .zip, .jar, .tar, .tgz or .tar.gz")
    }
}

struct Budget {
    most_bytes: u64,
    bytes: u64,
    entries: u64,
}

impl Budget {
    /// Counts an entry of this `size`, before it is written.
    fn spend(&mut self, size: u64) -> Result<()> {
        (self.bytes, self.entries) = (self.bytes.saturating_add(size), self.entries + 1);
        ensure!(
            self.entries <= MAX_ENTRIES,
            "it is past the limit of {MAX_ENTRIES} entries; ship fewer files"
        );
        ensure!(
            self.bytes <= self.most_bytes,
            "it unpacks to more than the limit of 1 GiB plus {MAX_EXPANSION} times its own size; \
             if that is meant, unpack it and ship the directory with -files"
        );
        Ok(())
    }
}

/// Returns how many bytes follow the first empty block.
fn unpack_tar(stream: impl Read, directory: &Path, mut budget: Budget) -> Result<u64> {
    let ration = Cell::new(MAX_HEADER_BYTES);
    let mut tar = tar::Archive::new(Rationed(stream, &ration));
    for entry in tar.entries()? {
        let mut entry = entry?;
        budget.spend(entry.size())?;
        ration.set(entry.size() + MAX_HEADER_BYTES);
        let name = entry.path()?.into_owned();
        ensure!(
            entry.unpack_in(directory)?,
            "its entry {} would land outside its directory; pack it without `..`",
            name.display()
        );
        // A read-only directory must still take its files.
        let mut path = directory.to_owned();
        path.extend(name.components().filter(|part| matches!(part, Component::Normal(_))));
        if entry.header().entry_type().is_dir() && fs_err::symlink_metadata(&path)?.is_dir() {
            fs_err::set_permissions(path, Permissions::from_mode(OWNER_ONLY))?;
        }
    }
    // A checksum lies past the end of the entries.
    Ok(io::copy(&mut tar.into_inner(), &mut io::sink())?)
}

/// A stream that fails once it has given its ration of bytes.
struct Rationed<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(out)?;
        let left = self.1.get().checked_sub(count as u64);
        self.1.set(left.ok_or_else(|| io::Error::other("it has a header of over 16 MiB"))?);
        Ok(count)
    }
}
