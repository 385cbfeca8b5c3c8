//! A driver's directories, and what it puts there for all its jobs.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use howdah_io::Location;

use super::Setup;
use crate::fingerprint::{self, Stamp};
use crate::resume::{Lease, Shipped};
use crate::signals::Watch;
use crate::work_dir::{PARCELS, RUN};
use crate::{Parcel, side_files, terminal};

pub(super) struct Workplace {
    pub(super) lease: Lease,
    /// For what no later run needs, on the driver's disk.
    pub(super) run: Location,
    /// Where parcels go, if the engine has other machines.
    depot: Option<Location>,
    pub(super) side_copies: Parcel,
    /// The copies that are single files, and how they stood. Scripts may add caches to directories.
    stamps: Vec<(Location, Stamp)>,
    /// What those hold, if the jobs can be resumed.
    pub(super) shipped: Shipped,
    /// The single files in a typed job's cache, and how they stood. Each goes with its last handle.
    cached: HashMap<Location, Stamp>,
}

impl Workplace {
    pub(super) fn create(setup: &mut Setup, watch: &Watch) -> Result<Self> {
        let lease = Lease::take(&setup.scratch, setup.shared.as_ref(), setup.keeping.take())?;
        let own = lease.clone();
        watch.on_signal(move || own.end(false).into_iter().for_each(terminal::tell));
        let run = lease.local.child(RUN);
        let depot = setup.engine.has_nodes.then(|| lease.shared.child(PARCELS));
        depot.iter().try_for_each(Location::create_directories)?;
        let copies = side_files::copy_in(&setup.side_files, &run)?;
        let shipped = lease.is_resumable().then(|| Shipped::read(&setup.side_files, &copies));
        let directory = Location::new(side_files::working_directory(&setup.side_files, &copies))?;
        let files = setup
            .side_files
            .iter()
            .map(|file| directory.child(&file.name))
            .filter(|own| own.is_file());
        let stamps =
            files.map(|own| Ok((own.clone(), fingerprint::stamp(&own)?))).collect::<Result<_>>()?;
        let shipped = shipped.transpose()?.unwrap_or_default();
        Ok(Self {
            side_copies: Parcel::new(copies, depot.as_ref())?,
            lease,
            run,
            depot,
            stamps,
            shipped,
            cached: HashMap::new(),
        })
    }

    /// Puts a file or a tree of the driver's within reach of all tasks.
    pub(super) fn parcel(&self, file: Location) -> Result<Parcel> {
        Parcel::new(file, self.depot.as_ref())
    }

    /// Notes how a `file` of the cache stands, now that it is complete.
    pub(super) fn seal(&mut self, file: &Location) -> Result<()> {
        if file.is_file() {
            self.cached.insert(file.clone(), fingerprint::stamp(file)?);
        }
        Ok(())
    }

    /// Forgets the files that have left the cache.
    pub(super) fn tidy(&mut self) {
        self.cached.retain(|file, _| file.is_file());
    }

    /// Fails if anything has written to the copy of a shipped file, or to a file of the cache.
    pub(super) fn ensure_copies_intact(&self) -> Result<()> {
        for (copy, stamp) in &self.stamps {
            ensure!(
                fingerprint::stamp(copy)? == *stamp,
                "{copy}, the copy of a shipped file, has been changed while the job ran; let a script change only a copy of its own"
            );
        }
        for (file, stamp) in &self.cached {
            ensure!(
                fingerprint::stamp(file)? == *stamp || !file.is_file(),
                "{file}, a cached file or a shared value, is damaged: something has written to it; run the job again"
            );
        }
        Ok(())
    }

    /// Whether a task's read of a run file crosses the network.
    pub(super) fn has_dear_reads(&self) -> bool {
        self.depot.is_some() || self.lease.shared.is_remote()
    }
}
