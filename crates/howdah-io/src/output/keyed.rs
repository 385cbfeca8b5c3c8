//! A part that is spread over directories which its keys name.
//!
//! Keys may come in any order and number. So lines gather in memory, are appended to plain files
//! in bulk, and are compressed at the end: one file is open at a time, and each is one stream.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::{Lines, OutputFormat, PartTarget, PartWriter};
use crate::codec::Codec;

const MAX_PENDING_BYTES: usize = 4 << 20;

pub(super) struct KeyedParts {
    target: PartTarget,
    codec: Codec,
    /// The lines of each directory that are not in its file yet, and their size.
    pending: HashMap<PathBuf, Vec<u8>>,
    pending_bytes: usize,
    /// The directories that have a file.
    begun: BTreeSet<PathBuf>,
}

impl KeyedParts {
    pub(super) fn new(target: PartTarget, codec: Codec) -> Self {
        let (pending, pending_bytes, begun) = Default::default();
        Self { target, codec, pending, pending_bytes, begun }
    }

    pub(super) fn write(&mut self, key: &[u8], line: &[u8]) -> Result<()> {
        // As paths, `a//b/` and `a/b` are one key.
        let directory = Path::new(OsStr::from_bytes(key));
        match self.pending.get_mut(directory) {
            Some(lines) => lines.extend_from_slice(line),
            None => {
                ensure_inside(directory)?;
                self.pending_bytes += key.len() + size_of::<(PathBuf, Vec<u8>)>();
                self.pending.insert(directory.to_owned(), line.to_vec());
            }
        }
        self.pending_bytes += line.len();
        if self.pending_bytes >= MAX_PENDING_BYTES { self.append_pending() } else { Ok(()) }
    }

    /// Returns the size of the files.
    pub(super) fn finish(mut self) -> Result<u64> {
        self.append_pending()?;
        let mut size = 0;
        for directory in self.begun.iter().map(|key| self.target.directory.join(key)) {
            let plain = directory.join(&self.target.name);
            if self.codec == Codec::Plain {
                size += fs_err::metadata(plain)?.len();
                continue;
            }
            let format = OutputFormat::Text(Lines::tabbed(self.codec));
            let mut writer = PartWriter::create(
                &format,
                &PartTarget { directory, outlet: None, ..self.target.clone() },
            )?;
            let mut lines = BufReader::with_capacity(256 << 10, fs_err::File::open(&plain)?);
            while let bytes @ [_, ..] = lines.fill_buf()? {
                writer.write(bytes)?;
                lines.consume(lines.buffer().len());
            }
            size += writer.finish()?;
            fs_err::remove_file(plain)?;
        }
        Ok(size)
    }

    fn append_pending(&mut self) -> Result<()> {
        for (key, lines) in self.pending.drain() {
            let directory = self.target.directory.join(&key);
            let append = || {
                if !self.begun.contains(&key) {
                    std::fs::create_dir_all(&directory)?;
                }
                let path = directory.join(&self.target.name);
                std::fs::File::options().append(true).create(true).open(path)?.write_all(&lines)
            };
            append().with_context(|| {
                format!("cannot write the directory of the key `{}`", excerpt(&key))
            })?;
            self.begun.insert(key);
        }
        self.pending_bytes = 0;
        Ok(())
    }
}

fn ensure_inside(key: &Path) -> Result<()> {
    let reason = match key.components().next() {
        None => "is empty",
        Some(first) if first.as_os_str() == "_SUCCESS" => "is the name of the output's marker",
        _ if key.components().all(|part| matches!(part, Component::Normal(_))) => return Ok(()),
        _ => "starts with / or ./, or holds ..",
    };
    bail!(
        "the key `{}` cannot name a directory inside the output, since it {reason}; print another key",
        excerpt(key)
    )
}

fn excerpt(key: &Path) -> String {
    crate::text::excerpt(key.as_os_str().as_bytes())
}
