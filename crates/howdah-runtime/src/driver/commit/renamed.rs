//! The commit on a file system and on HDFS.
//!
//! Attempts write into a hidden directory on the same store, and sync what they wrote. The driver
//! gathers their files into one directory there, and publishes it with a single rename.

use std::io::{self, BufReader, ErrorKind, Read};

use anyhow::{Context, Result, bail, ensure};
use howdah_io::store::{DRAFT_PREFIX, Existing};
use howdah_io::{Location, at_once};

use super::{SUCCESS_MARKER, Staging, clash, old_results};
use crate::attempt::Product;
use crate::fingerprint;
use crate::resume::Lease;
use crate::{Destination, work_dir};

pub(super) struct Renamed<'a> {
    destination: &'a Destination,
    /// What was replaced ends up in it too. The lease removes it.
    root: Location,
}

impl<'a> Renamed<'a> {
    /// Stages in the nearest ancestor that exists, so that a failed job leaves no new parents.
    pub(super) fn create(
        destination: &'a Destination,
        parking: Location,
        lease: &Lease,
    ) -> Result<Self> {
        let output = &destination.directory;
        let create = || {
            if destination.is_scratch {
                return parking.create_directories().map(|()| parking);
            }
            let ancestor = output.existing_ancestor()?;
            let is_directory = ancestor.status()?.is_some_and(|status| status.is_directory());
            ensure!(is_directory, "a file stands in the place of a directory above it");
            // A resumed job comes to the same name, which its receipts have.
            let root =
                ancestor.child(format!("{DRAFT_PREFIX}{:016x}", fingerprint::digest(&parking)?));
            lease.note_draft(&root, &parking);
            if lease.is_resumed && root.store_uri() == parking.store_uri() {
                // What is not there is made again.
                let _ = parking.act("move", |store, path| store.rename(path, root.in_store()));
            }
            work_dir::create_private(&root).map(|()| root)
        };
        Ok(Self {
            destination,
            root: create().with_context(|| format!("cannot create output directory {output}"))?,
        })
    }

    /// Merges the directory `from` into `to`.
    fn move_contents(&self, from: &Location, to: &Location) -> Result<()> {
        for (name, status) in from.entries()? {
            let (source, target) = (from.child(&name), to.child(&name));
            let is_moved =
                source.act("move", |store, path| match store.rename(path, target.in_store()) {
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
                    result => result.map(|()| true),
                })?;
            if is_moved {
                continue;
            }
            match [Some(status), target.status()?]
                .map(|own| own.is_some_and(|own| own.is_directory() && !own.is_linked))
            {
                [true, true] => {
                    self.move_contents(&source, &target).and_then(|()| self.sync(&target))?
                }
                [false, false] if have_same_bytes(&source, &target)? => {}
                _ => return Err(clash(&target)),
            }
        }
        Ok(())
    }

    fn sync(&self, directory: &Location) -> Result<()> {
        if self.destination.is_scratch {
            Ok(())
        } else {
            directory.act("sync", |store, path| store.sync(path))
        }
    }

    fn result(&self) -> Location {
        self.root.child("result")
    }
}

impl Staging for Renamed<'_> {
    fn root(&self) -> &Location {
        &self.root
    }

    fn gather(&mut self, products: Vec<Product>) -> Result<()> {
        let result = self.result();
        result.create_directories()?;
        self.destination
            .folders
            .iter()
            .try_for_each(|folder| result.child(folder).create_directories())?;
        let directory = |product| match product {
            Product::Directory(directory, _) => Ok(directory),
            Product::Upload(..) => bail!("a task has uploaded what it should have written"),
        };
        let directories = products.into_iter().map(directory).collect::<Result<Vec<_>>>()?;
        let move_in = |directory: &Location| self.move_contents(directory, &result);
        if result.is_remote() {
            at_once::try_map(at_once::Latency::High, &directories, move_in)?;
        } else {
            // One at a time, since on NFS a rename that refuses to replace takes two steps.
            directories.iter().try_for_each(move_in)?;
            // Thousands go sooner here than one by one, with the rest of the draft.
            at_once::map(&result, &directories, work_dir::discard);
        }
        let marker = result.child(SUCCESS_MARKER);
        if self.destination.mark_success && marker.status()?.is_none() {
            marker.write(Existing::Impossible, |_| Ok(()))?;
        }
        self.sync(&result)
    }

    fn gathered(&self) -> Option<Location> {
        Some(self.result())
    }

    fn publish(&mut self) -> Result<()> {
        let (result, output) = (self.result(), &self.destination.directory);
        let parent = output.directory().context("the output is a root")?;
        parent.create_directories()?;
        if let Some(status) = output.status()?.filter(|_| self.destination.overwrite) {
            // Something of value may have been put there while the job ran.
            old_results(self.destination, status)?;
            let aside = self.root.child("replaced");
            output.act("replace output directory", |store, path| {
                store.replace(result.in_store(), path, aside.in_store())
            })?;
        } else {
            match output.store()?.rename(result.in_store(), output.in_store()) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => bail!(
                    "output directory {output} has appeared while the job ran; another job has \
                     written it, or a script that should write to $mapreduce_task_output_dir"
                ),
                result => {
                    result.with_context(|| format!("cannot create output directory {output}"))?
                }
            }
        }
        // The output is whole and visible. To fail now, say on an unreadable parent, would deny it.
        let _ = self.sync(&parent);
        Ok(())
    }
}

fn have_same_bytes(a: &Location, b: &Location) -> io::Result<bool> {
    let open = |file: &Location| {
        io::Result::Ok(BufReader::new(file.store()?.open(file.in_store(), 0)?).bytes())
    };
    let (mut a, mut b) = (open(a)?, open(b)?);
    loop {
        match (a.next().transpose()?, b.next().transpose()?) {
            (None, None) => return Ok(true),
            (a, b) if a != b => return Ok(false),
            _ => {}
        }
    }
}
