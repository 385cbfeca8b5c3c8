//! Clears away what a driver has left, or all of it that a resumed job could not use.

use std::collections::HashSet;

use anyhow::Result;
use howdah_io::Location;

use super::card::{Card, CardFile};
use super::claim;
use crate::work_dir::{self, JobDir, PARCELS, RUN};

/// A disk is short if less than this is free, and less than this fraction of it.
const LEAST_FREE_BYTES: u64 = 1 << 30;
const LEAST_FREE_FRACTION: u64 = 20;

impl Card {
    /// Keeps only the work that has receipts, and that only if there is room.
    pub(super) fn settle(&mut self) -> Result<()> {
        self.release_claims()?;
        work_dir::remove(&self.local.child(RUN))?;
        work_dir::remove(&self.shared().child(PARCELS))?;
        let (mut finished, mut has_whole_job) = (HashSet::new(), false);
        for job in JobDir::all_in(self.shared())?.values() {
            has_whole_job |= job.receipt().status()?.is_some();
            for (stage, pass) in job.passes()? {
                if stage.is_none() {
                    work_dir::remove(&pass.0)?;
                }
                finished.extend(pass.finished()?);
                work_dir::keep_only(&pass.runs(), |name| finished.contains(name))?;
            }
        }
        for (draft, parking) in &self.drafts {
            work_dir::keep_only(draft, |name| finished.contains(name))?;
            // Where it cannot be moved it stays, hidden, unless it is empty.
            if work_dir::entries(draft)?.is_empty() {
                work_dir::remove(draft)?;
            } else if draft.store_uri() == parking.store_uri() {
                let _ = draft.act("move", |store, path| store.rename(path, parking.in_store()));
            }
        }
        if finished.is_empty() && !has_whole_job || self.is_short_of_room() {
            return self.empty();
        }
        self.kept = Some(self.size()?);
        Ok(())
    }

    /// Removes all its directories. The job can still be resumed, from its start.
    pub(super) fn empty(&mut self) -> Result<()> {
        let results: Vec<_> = self.places().map(work_dir::remove).collect();
        results.into_iter().try_for_each(|result| result).and(self.release_claims())?;
        (self.drafts, self.kept) = (Vec::new(), Some(0));
        Ok(())
    }

    pub(super) fn size(&self) -> Result<u64> {
        self.places().map(work_dir::size).sum()
    }

    /// Whether it lies on a disk that is nearly full.
    pub(super) fn is_short_of_room(&self) -> bool {
        let on_disk = self.places().filter(|place| !place.is_remote());
        on_disk.filter_map(|place| rustix::fs::statvfs(&**place).ok()).any(|disk| {
            let [free, whole] = [disk.f_bavail, disk.f_blocks].map(|blocks| blocks * disk.f_frsize);
            free < LEAST_FREE_BYTES.min(whole / LEAST_FREE_FRACTION)
        })
    }

    pub(super) fn release_claims(&mut self) -> Result<()> {
        self.claims.iter().try_for_each(claim::release).map(|()| self.claims.clear())
    }
}

impl CardFile {
    /// Removes all that it lists, and then itself.
    pub(super) fn remove(&mut self) -> Result<()> {
        self.card.empty()?;
        work_dir::remove(&Location::new(&self.path)?)
    }
}
