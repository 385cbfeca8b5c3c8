//! The commit on S3, which cannot rename.
//!
//! 1. The driver claims the output with a conditional put, which only one job can win.
//! 2. Attempts upload their files under the final names, but leave the uploads open, and so unseen.
//! 3. The driver completes those of the accepted attempts, and writes `_SUCCESS` last.
//! 4. However the job ends, it aborts all other uploads, and gives up its claim.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};

use anyhow::{Context, Result, bail, ensure};
use howdah_io::store::{Existing, NewFile, Ticket};
use howdah_io::{Location, at_once};

use super::{SUCCESS_MARKER, Staging, already_exists, clash, old_results};
use crate::attempt::Product;
use crate::resume::Lease;
use crate::resume::claim::{Claim, claim_of, ensure_unclaimed, is_held, release};
use crate::{Destination, terminal};

pub(super) struct Uploaded<'a> {
    destination: &'a Destination,
    claim: Claim,
    lease: &'a Lease,
    /// Each file of the output, and the hash of its bytes.
    files: HashMap<OsString, (u128, Ticket)>,
}

impl<'a> Uploaded<'a> {
    pub(super) fn claim(destination: &'a Destination, lease: &'a Lease) -> Result<Self> {
        let (output, token) = (&destination.directory, fastrand::u128(..).to_string());
        let claim = Claim {
            output: output.clone(),
            token,
            is_new: !destination.overwrite,
            completing: Vec::new(),
        };
        let own = Self { destination, claim, lease, files: HashMap::new() };
        own.note(Some(&own.claim));
        let write = |file: &mut dyn NewFile| file.write_all(own.claim.token.as_bytes());
        // A put that was repeated may have met its own first try.
        if let Err(error) = claim_of(output).write(Existing::Refuse, write)
            && !is_held(&own.claim).is_ok_and(|own| own == Some(true))
        {
            return ensure_unclaimed(output).and(Err(error));
        }
        // Another job may have come and gone since the driver looked.
        ensure!(destination.overwrite || output.entries()?.len() == 1, already_exists(output));
        Ok(own)
    }

    /// Scratch goes with the work directory in any case.
    fn note(&self, claim: Option<&Claim>) {
        if !self.destination.is_scratch {
            self.lease.note_claim(&self.destination.directory, claim);
        }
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
            ensure!(
                self.files.entry(name.clone()).or_insert((hash, ticket)).0 == hash,
                clash(name.as_ref())
            );
        }
        Ok(())
    }

    fn gathered(&self) -> Option<Location> {
        None
    }

    fn publish(&mut self) -> Result<()> {
        let output = &self.destination.directory;
        let (marker, store) = (output.child(SUCCESS_MARKER), output.store()?);
        let uploads = store.uploads().context("this store takes no uploads")?;
        ensure!(
            is_held(&self.claim)? == Some(true),
            "output directory {output} has been removed while the job ran"
        );
        if let Some(status) = output.status()?.filter(|_| self.destination.overwrite) {
            let mut old = old_results(self.destination, status)?;
            // From here until the end, no reader may take the directory for a result.
            old.extract_if(.., |file| *file == marker).try_for_each(|file| file.remove())?;
            at_once::try_map(output, &old, Location::remove)?;
        }
        let last = self.files.remove(OsStr::new(SUCCESS_MARKER)).map(|(_, ticket)| ticket);
        let last = last.or(self.destination.mark_success.then(Ticket::default));
        let complete = |file: &Location, ticket: &Ticket| {
            file.act("complete", |_, path| uploads.complete(path, ticket))
        };
        self.claim.completing = self.files.keys().cloned().collect();
        self.note(Some(&self.claim));
        at_once::try_map(output, &self.claim.completing, |name| {
            complete(&output.child(name), &self.files[name].1)
        })?;
        last.iter().try_for_each(|ticket| complete(&marker, ticket))?;
        self.claim.completing.clear();
        self.note(Some(&self.claim));
        Ok(())
    }
}

impl Drop for Uploaded<'_> {
    fn drop(&mut self) {
        match release(&self.claim) {
            Ok(()) => self.note(None),
            Err(error) => terminal::warn(format_args!("{error:#}")),
        }
    }
}
