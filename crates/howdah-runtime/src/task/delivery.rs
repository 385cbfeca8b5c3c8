//! Takes a unit's files to a remote destination.
//!
//! A part file goes there as it is written. Whatever else the unit leaves in its own output
//! directory, on the disk, follows at its end.

use std::collections::HashSet;
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use howdah_io::Location;
use howdah_io::store::{Existing, NewFile, Upload};
use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

use crate::attempt::Product;

pub(super) struct Delivery {
    /// The job's hidden directory, or on a store that cannot rename the output itself.
    root: Location,
    /// The unit's own directory in the former.
    own: Location,
    is_durable: bool,
    /// The directories that have been made, and the files that have been uploaded.
    state: Mutex<(HashSet<PathBuf>, Vec<Product>)>,
}

impl Delivery {
    pub(super) fn new(root: &Location, unit_name: &Path, is_durable: bool) -> Arc<Self> {
        Arc::new(Self {
            root: root.clone(),
            own: root.child(unit_name),
            is_durable,
            state: Mutex::default(),
        })
    }

    /// Begins the file that is to have the path `name` in the output.
    pub(super) fn create(self: &Arc<Self>, name: &Path) -> Result<Box<dyn NewFile>> {
        if let Some(uploads) = self.root.store()?.uploads() {
            let upload = self.root.child(name).act("write", |_, path| uploads.begin(path))?;
            return Ok(Box::new(Uploading {
                upload,
                hasher: Xxh3::new(),
                name: name.into(),
                delivery: self.clone(),
            }));
        }
        self.make_directory(name.parent().unwrap_or(name))?;
        self.own.child(name).act("write", |store, path| store.create(path, Existing::Impossible))
    }

    /// Sends and removes what is in the directory `local`, and returns all that the unit has made.
    pub(super) fn finish(self: &Arc<Self>, local: &Path) -> Result<Vec<Product>> {
        let has_directories = self.root.store()?.uploads().is_none();
        for entry in WalkDir::new(local).min_depth(1).into_iter().filter(|_| local.exists()) {
            let entry = entry?;
            let name = entry.path().strip_prefix(local)?;
            if !entry.file_type().is_dir() {
                let mut bytes =
                    BufReader::with_capacity(1 << 20, fs_err::File::open(entry.path())?);
                let mut file = self.create(name)?;
                io::copy(&mut bytes, &mut file)
                    .and_then(|_| file.close(self.is_durable))
                    .with_context(|| format!("cannot write {}", self.root.child(name)))?;
                fs_err::remove_file(entry.path())?;
            } else if has_directories {
                self.make_directory(name)?;
            }
        }
        let (made, mut products) =
            std::mem::take(&mut *self.state.lock().unwrap_or_else(PoisonError::into_inner));
        products.extend((!made.is_empty()).then(|| Product::Directory(self.own.clone(), 0)));
        Ok(products)
    }

    fn make_directory(&self, name: &Path) -> Result<()> {
        if self.state.lock().unwrap_or_else(PoisonError::into_inner).0.insert(name.into()) {
            // An attempt that outlives its job must not bring the job's directory back.
            self.root.status()?.context("the job has ended")?;
            self.own.child(name).create_directories()?;
        }
        Ok(())
    }
}

struct Uploading {
    upload: Box<dyn Upload>,
    hasher: Xxh3,
    name: PathBuf,
    delivery: Arc<Delivery>,
}

impl Write for Uploading {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.upload.write(bytes).inspect(|&count| self.hasher.update(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl NewFile for Uploading {
    fn close(self: Box<Self>, _: bool) -> io::Result<()> {
        let product =
            Product::Upload(self.name.into(), self.hasher.digest128(), self.upload.finish()?);
        self.delivery.state.lock().unwrap_or_else(PoisonError::into_inner).1.push(product);
        Ok(())
    }
}
