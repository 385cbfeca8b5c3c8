//! Pairs between jobs: a directory of part files that hold [saved](crate::codec::saved) records.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::Arc;

use anyhow::{Result, ensure};
use howdah_io::Location;
use howdah_io::listing::{InputFile, Listing, Subdirectories};
use howdah_io::text::TextReader;
use serde::{Deserialize, Serialize};

use crate::Data;
use crate::codec::Form;
use crate::codec::saved::{delimiter, read_record};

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
}

impl<K, V> Clone for Dataset<K, V> {
    fn clone(&self) -> Self {
        Self { directory: self.directory.clone(), owner: self.owner.clone(), types: PhantomData }
    }
}

/// The part files of the dataset in `directory`, in order.
pub(crate) fn list(directory: &Location) -> Result<Vec<InputFile>> {
    let mut listing = Listing::new(Subdirectories::Refuse, None);
    let listed = listing.add_directory(&directory.place()?);
    // After the listing, which would else overlook a part that is lost in between.
    howdah_runtime::ensure_intact(directory)?;
    ensure!(directory.status()?.is_some(), "a dataset is read before any job has saved it");
    listed?;
    let mut files = listing.into_files();
    // Numbers of six digits come after those of five.
    files.sort_by_key(|file| file.location.as_os_str().len());
    Ok(files)
}
