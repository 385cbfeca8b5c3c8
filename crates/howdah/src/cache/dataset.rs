//! Pairs between jobs.
//!
//! A dataset is a directory of part files. Each record is a mark, an encoded pair and 32 bits of
//! its XXH3, escaped so that a zero ends it. So it can be split, and read, just as text is.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::Arc;

use anyhow::{Result, ensure};
use howdah_io::Location;
use howdah_io::listing::{InputFile, Listing, Subdirectories};
use howdah_io::text::{Delimiter, Record, TextReader};
use howdah_shuffle::{Damaged, key};
use serde::{Deserialize, Serialize};

use crate::codec::Form;
use crate::flow::Target;
use crate::{Data, Format};

/// With this first, no file looks like compressed data or starts with a byte order mark.
const MARK: u8 = b'#';

/// Pairs that one job [saves](crate::Pairs::save), for the driver to [read](Self::read) or for
/// later jobs to [load](crate::Flow::load). They are never turned into text.
///
/// It comes from [`Session::dataset`](crate::Session::dataset), and is written once. Its files go
/// when a job starts after its last clone has been dropped.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Dataset<K, V> {
    directory: Location,
    #[serde(skip)]
    owner: Option<Arc<Location>>,
    types: PhantomData<fn() -> (K, V)>,
}

impl<K: Data, V: Data> Dataset<K, V> {
    /// The pairs, in the order of their part files. Only a few are held in memory at a time.
    pub fn read(&self) -> Result<impl Iterator<Item = Result<(K, V)>> + '_> {
        howdah_runtime::note_read(self.location());
        let mut files = list(self.location())?.into_iter();
        let (form, mut reader, mut ready) = (Form::of::<(K, V)>(), None, VecDeque::new());
        let mut next = move || loop {
            if let Some(pair) = ready.pop_front() {
                return Result::map(pair, Some);
            }
            match reader.as_mut().map(TextReader::next_block).transpose()?.flatten() {
                Some(block) => {
                    ready.extend(
                        block
                            .records(&mut Vec::new())
                            .map(|record| read_record(record, form, self.location())),
                    );
                }
                None => {
                    let Some(file) = files.next() else { return Ok(None) };
                    reader = Some(TextReader::whole(&file, &delimiter())?);
                }
            }
        };
        Ok(std::iter::from_fn(move || next().transpose()))
    }

    pub(crate) fn new(directory: Arc<Location>) -> Self {
        Self { directory: (*directory).clone(), owner: Some(directory), types: PhantomData }
    }

    pub(crate) fn location(&self) -> &Location {
        &self.directory
    }

    pub(crate) fn target(&self) -> Target {
        Target::Dataset(self.location().clone())
    }

    pub(crate) fn format(&self) -> Format {
        Format::dataset(Form::of::<(K, V)>())
    }
}

impl<K, V> Clone for Dataset<K, V> {
    fn clone(&self) -> Self {
        Self { directory: self.directory.clone(), owner: self.owner.clone(), types: PhantomData }
    }
}

pub(crate) fn delimiter() -> Delimiter {
    Delimiter::Custom(vec![0])
}

/// The part files of the dataset in `directory`, in order.
pub(crate) fn list(directory: &Location) -> Result<Vec<InputFile>> {
    howdah_runtime::ensure_intact(directory)?;
    ensure!(directory.status()?.is_some(), "a dataset is read before any job has saved it");
    let mut listing = Listing::new(Subdirectories::Refuse, None);
    listing.add_directory(&directory.place()?)?;
    let mut files = listing.into_files();
    // Numbers of six digits come after those of five.
    files.sort_by_key(|file| file.location.as_os_str().len());
    Ok(files)
}

pub(crate) fn write_record(pair: &impl Serialize, form: Form, out: &mut Vec<u8>) -> Result<()> {
    thread_local!(static ENCODED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
    ENCODED.with_borrow_mut(|encoded| {
        encoded.clear();
        form.encode(pair, encoded)?;
        encoded.extend(checksum(encoded));
        out.push(MARK);
        key::push_bytes(out, encoded);
        Ok(())
    })
}

/// The pair in `record`, which is one of `source`.
pub(crate) fn read_record<K: Data, V: Data>(
    record: Record<'_>,
    form: Form,
    source: &Location,
) -> Result<(K, V)> {
    let escaped = record.with_rest().strip_prefix(&[MARK]);
    let checked = escaped.and_then(|mut escaped| key::take_bytes(&mut escaped, 0));
    match checked.as_ref().and_then(|own| own.split_last_chunk()) {
        Some((encoded, sum)) if checksum(encoded) == *sum => form.decode(encoded),
        _ => Err(Damaged(source.to_string()).into()),
    }
}

fn checksum(encoded: &[u8]) -> [u8; 4] {
    (xxhash_rust::xxh3::xxh3_64(encoded) as u32).to_le_bytes()
}
