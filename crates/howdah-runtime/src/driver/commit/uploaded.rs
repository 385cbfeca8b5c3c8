//! The commit on S3, which cannot rename.
//!
//! 1. The driver claims the output with a conditional put, which only one job can win.
//! 2. Attempts upload their files under the final names, but leave the uploads open, and so unseen.
//! 3. The driver completes those of the accepted attempts, and writes `_SUCCESS` last.
//! 4. However the job ends, it aborts all other uploads, and gives up its claim.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use howdah_io::Location;
use howdah_io::store::{DRAFT_PREFIX, Existing, Ticket};

use super::{SUCCESS_MARKER, Staging, already_exists, clash, old_results};
use crate::attempt::Product;
use crate::{Destination, at_once, terminal};

const CLAIM: &str = "claim";

pub(super) fn is_claim(name: &str) -> bool {
    name.strip_prefix(DRAFT_PREFIX) == Some(CLAIM)
}

fn claim_of(output: &Location) -> Location {
    output.child([DRAFT_PREFIX, CLAIM].concat())
}

pub(super) fn ensure_unclaimed(output: &Location) -> Result<()> {
    ensure!(
        claim_of(output).status()?.is_none(),
        "another job is writing output directory {output}; if that job is dead, remove the directory"
    );
    Ok(())
}

pub(super) struct Uploaded<'a> {
    destination: &'a Destination,
    /// What its claim holds. Somebody may remove that, and another job make its own.
    token: String,
    /// Each file of the output, and the hash of its bytes.
    files: HashMap<Location, (u128, Ticket)>,
}

impl<'a> Uploaded<'a> {
    pub(super) fn claim(destination: &'a Destination) -> Result<Self> {
        let (output, token) = (&destination.directory, fastrand::u128(..).to_string());
        let claim = claim_of(output);
        // A put that was repeated may have met its own first try.
        if let Err(error) = claim.write(Existing::Refuse, |file| file.write_all(token.as_bytes()))
            && !claim.read().is_ok_and(|found| found == token.as_bytes())
        {
            return ensure_unclaimed(output).and(Err(error));
        }
        let own = Self { destination, token, files: HashMap::new() };
        // Another job may have come and gone since the driver looked.
        ensure!(destination.overwrite || output.entries()?.len() == 1, already_exists(output));
        Ok(own)
    }

    /// Whether the claim is its own, if there is one.
    fn owns_claim(&self) -> Result<Option<bool>> {
        let claim = claim_of(&self.destination.directory);
        claim.status()?.map(|_| Ok(claim.read()? == self.token.as_bytes())).transpose()
    }

    fn release(&self) -> Result<()> {
        let (output, owns_claim) = (&self.destination.directory, self.owns_claim()?);
        if owns_claim == Some(false) {
            return Ok(());
        }
        // Another job's output or work directory may lie inside.
        let is_anothers = |path: &Path| {
            let inside = path.strip_prefix(output.in_store()).unwrap_or(path);
            let mut directories =
                inside.ancestors().skip(1).filter(|name| !name.as_os_str().is_empty());
            inside.to_string_lossy().contains(DRAFT_PREFIX)
                || directories.any(|name| ensure_unclaimed(&output.child(name)).is_err())
        };
        let aborted = output.act("abort the open uploads in", |store, path| {
            store.uploads().map_or(Ok(()), |uploads| uploads.abort_all(path, &is_anothers))
        });
        owns_claim.iter().try_for_each(|_| claim_of(output).remove())?;
        if !self.destination.overwrite {
            // Some servers keep a directory that has become empty.
            let _ = output.act("remove", |store, path| store.remove(path, false));
        }
        aborted
    }
}

impl Staging for Uploaded<'_> {
    fn root(&self) -> &Location {
        &self.destination.directory
    }

    fn gather(&mut self, products: Vec<Product>) -> Result<()> {
        for product in products {
            let Product::Upload(name, hash, ticket) = product else {
                bail!("a task has written what it should have uploaded")
            };
            let file = self.destination.directory.child(&name);
            ensure!(
                self.files.entry(file).or_insert((hash, ticket)).0 == hash,
                clash(name.as_ref())
            );
        }
        Ok(())
    }

    fn publish(&mut self) -> Result<()> {
        let output = &self.destination.directory;
        let (marker, store) = (output.child(SUCCESS_MARKER), output.store()?);
        let uploads = store.uploads().context("this store takes no uploads")?;
        ensure!(
            self.owns_claim()? == Some(true),
            "output directory {output} has been removed while the job ran"
        );
        if let Some(status) = output.status()?.filter(|_| self.destination.overwrite) {
            let mut old = old_results(self.destination, status)?;
            // From here until the end, no reader may take the directory for a result.
            old.extract_if(.., |file| *file == marker).try_for_each(|file| file.remove())?;
            at_once::map(output, &old, Location::remove)?;
        }
        let last = self.files.remove(&marker).map(|(_, ticket)| ticket);
        let last = last.or(self.destination.mark_success.then(Ticket::default));
        let complete = |file: &Location, ticket: &Ticket| {
            file.act("complete", |_, path| uploads.complete(path, ticket))
        };
        let files: Vec<_> = self.files.iter().collect();
        at_once::map(output, &files, |(file, (_, ticket))| complete(file, ticket))
            .and_then(|_| last.iter().try_for_each(|ticket| complete(&marker, ticket)))
            .inspect_err(|_| drop(at_once::map(output, &files, |(file, _)| Ok(file.remove()))))
    }
}

impl Drop for Uploaded<'_> {
    fn drop(&mut self) {
        self.release().unwrap_or_else(|error| terminal::warn(format_args!("{error:#}")));
    }
}
