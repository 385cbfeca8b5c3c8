//! Output formats: how pairs become part files.
//!
//! A record is first [prepared](OutputFormat::prepare), which any thread can do. A [`PartWriter`]
//! then takes the prepared records of one part in order.

mod direct;
mod early_sync;
mod file;
mod keyed;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use file::OutputFile;
use keyed::KeyedParts;

use crate::codec::{Codec, Encoder};
use crate::sequence::{Layout, SequenceWriter};
use crate::store::NewFile;
use crate::text::end_line;
use crate::writable::{Kind, Kinds, frame};

/// What a part file holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum OutputFormat {
    /// Lines. Any text counts as prepared.
    Text(Lines),
    /// The same, in a directory that each key names. Each line has its key only if the flag is set.
    ByKey(Lines, bool),
    /// A sequence file.
    Sequence(Layout),
    /// Nothing: there is no part file.
    Null,
}

/// Lines of a key and a value, each as Java would print it. One that is null is left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lines {
    /// The kinds of the pairs.
    pub kinds: Kinds,
    /// What stands between the two.
    pub separator: Vec<u8>,
    /// What compresses the file.
    pub codec: Codec,
}

impl Lines {
    /// Lines of text, with a tab.
    pub fn tabbed(codec: Codec) -> Self {
        Self { kinds: Kinds::TEXT, separator: b"\t".to_vec(), codec }
    }

    #[inline(always)]
    fn push(&self, kinds: Kinds, key: &[u8], value: &[u8], out: &mut Vec<u8>) {
        match kinds {
            Kinds::TEXT => {
                out.extend_from_slice(key);
                return end_line(out, &self.separator, value);
            }
            Kinds(Kind::Null, Kind::Null) => return,
            Kinds(Kind::Null, values) => values.show(value, out),
            Kinds(keys, Kind::Null) => keys.show(key, out),
            Kinds(keys, values) => {
                keys.show(key, out);
                out.extend_from_slice(&self.separator);
                values.show(value, out);
            }
        }
        out.push(b'\n');
    }
}

impl OutputFormat {
    /// Appends a record for a [`PartWriter`].
    #[inline(always)]
    pub fn prepare(&self, key: &[u8], value: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::Text(lines) => lines.push(lines.kinds, key, value, out),
            Self::ByKey(lines, keeps_key) => {
                let kinds = if *keeps_key { lines.kinds } else { Kinds(Kind::Null, lines.kinds.1) };
                let line = |out: &mut Vec<u8>| {
                    lines.push(kinds, key, value, out);
                    Ok(())
                };
                frame::push(out, |out| lines.kinds.0.show(key, out), line)?;
            }
            Self::Sequence(layout) => layout.prepare(key, value, out)?,
            Self::Null => {}
        }
        Ok(())
    }
}

/// Where and how the files of one part are written.
#[derive(Clone)]
pub struct PartTarget {
    /// A directory, which exists.
    pub directory: PathBuf,
    /// The name of a file, without a codec's suffix.
    pub name: String,
    /// Whether the files must reach the disk.
    pub is_durable: bool,
    /// Whether such a file may take 6 MiB and two threads to go there directly.
    pub may_bypass_cache: bool,
    /// How many threads may compress.
    pub threads: usize,
    /// If set, it takes a part of one file in the place of `directory`.
    pub outlet: Option<Outlet>,
}

/// Begins the file of a name on a remote store.
pub type Outlet = Arc<dyn Fn(&str) -> Result<Box<dyn NewFile>> + Send + Sync>;

/// The files of one part.
pub struct PartWriter(Files);

enum Files {
    One(Box<dyn Encoder>, OutputFile),
    Keyed(KeyedParts),
    None,
}

impl PartWriter {
    /// Begins a part.
    pub fn create(format: &OutputFormat, target: &PartTarget) -> Result<Self> {
        let one = |encoder, name: &str| {
            OutputFile::create(target, name).map(|file| Files::One(encoder, file))
        };
        Ok(Self(match format {
            OutputFormat::Text(Lines { codec, .. }) => {
                one(codec.encoder(target.threads)?, &(target.name.clone() + codec.suffix()))?
            }
            OutputFormat::Sequence(layout) => {
                one(Box::new(SequenceWriter::new(*layout, target.threads)), &target.name)?
            }
            OutputFormat::ByKey(lines, _) => {
                Files::Keyed(KeyedParts::new(target.clone(), lines.codec))
            }
            OutputFormat::Null => Files::None,
        }))
    }

    /// Appends whole prepared records.
    pub fn write(&mut self, records: &[u8]) -> Result<()> {
        match &mut self.0 {
            Files::One(encoder, file) => Ok(encoder.write(records, file)?),
            Files::Keyed(parts) => {
                frame::pairs(records).try_for_each(|(key, line)| parts.write(key, line))
            }
            Files::None => Ok(()),
        }
    }

    /// Writes what is left, and returns the size of the files.
    pub fn finish(self) -> Result<u64> {
        match self.0 {
            Files::One(encoder, mut file) => {
                Ok(encoder.finish(&mut file).and_then(|()| file.finish())?)
            }
            Files::Keyed(parts) => parts.finish(),
            Files::None => Ok(0),
        }
    }
}
