//! A running driver's hold on its directories.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use howdah_io::Location;
use howdah_io::store::{DRAFT_PREFIX, registry};

use super::card::{Card, CardFile, Culprit, VERSION};
use super::claim::Claim;
use super::{Inquiry, Invocation, Keeping, sweep};
use crate::failure::Resumable;
use crate::fingerprint::Stamp;
use crate::work_dir::{self, CARD, PARCELS, PREFIX, RUN};
use crate::{PathRefusal, plan, terminal};

const ADVICE: &str = "cannot make a work directory; choose another place with --work-dir";

/// A clone is the same lease. When the last goes, it [ends](Self::end) as after a failure.
#[derive(Clone)]
pub(crate) struct Lease {
    pub(crate) id: String,
    /// The driver's directory on its own disk, and the one that all tasks can reach.
    pub(crate) local: Location,
    pub(crate) shared: Location,
    /// Whether an earlier run has had them.
    pub(crate) is_resumed: bool,
    /// The directory of all cards, if its jobs can be resumed.
    cards: Option<PathBuf>,
    inquiry: Option<Inquiry>,
    state: Arc<Mutex<State>>,
}

struct State {
    file: CardFile,
    /// The lock on the local directory, which saves that if its card is lost.
    _lock: Option<File>,
    /// Whether a job has begun, in this run or before.
    has_begun: bool,
    has_ended: bool,
}

impl Lease {
    /// Makes the directories in `scratch` and in `shared`, or takes over those of an earlier run.
    pub(crate) fn take(
        scratch: &Location,
        shared: Option<&Location>,
        keeping: Option<Keeping>,
    ) -> Result<Self> {
        let (mut cards, invocation, resumed, inquiry) = match keeping {
            Some(own) => (Some(own.cards), own.invocation, own.resumed, own.inquiry),
            None => Default::default(),
        };
        sweep::sweep(cards.as_deref(), scratch);
        scratch.create_directories().context(ADVICE)?;
        let is_resumed = resumed.is_some();
        let mut file = match resumed {
            Some(file) => file,
            None => new_card(scratch, &mut cards, invocation)?,
        };
        let card = &mut file.card;
        if card.local.directory().as_ref() != Some(scratch)
            || card.shared.as_ref().and_then(Location::directory).as_ref() != shared
        {
            if is_resumed {
                card.empty()?;
                card.local = work_dir::fresh_name(scratch, PREFIX);
            }
            card.shared = shared.map(|parent| work_dir::fresh_name(parent, DRAFT_PREFIX));
        }
        card.kept = None;
        let lease = Self {
            id: card.id.clone(),
            local: card.local.clone(),
            shared: card.shared().clone(),
            is_resumed,
            cards,
            inquiry,
            state: Arc::new(Mutex::new(State {
                file,
                _lock: None,
                has_begun: is_resumed,
                has_ended: false,
            })),
        };
        // The card comes first, so that no directory is ever without one.
        lease.note(&lease.shared, |_| ());
        lease.move_in().context(ADVICE)?;
        if let Some(parent) = shared {
            let created =
                parent.create_directories().and_then(|()| work_dir::create_private(&lease.shared));
            let purpose = || format!("{parent} is to hold the shuffle, and perhaps the output");
            created.context(ADVICE).with_context(purpose).map_err(PathRefusal::from)?;
        }
        if is_resumed {
            work_dir::remove(&lease.shared.child(PARCELS))?;
        }
        Ok(lease)
    }

    pub(crate) fn is_resumable(&self) -> bool {
        self.cards.is_some()
    }

    /// Notes that a job begins, which is to write `outputs`.
    pub(crate) fn begin<'a>(&self, outputs: impl Iterator<Item = &'a Location>) {
        let mut state = self.state();
        state.has_begun = true;
        outputs.for_each(|output| add_once(&mut state.file.card.outputs, output.clone()));
    }

    /// What is to be looked into at `stage` of the driver's `job`, in the place of running it.
    pub(crate) fn inquiry(&self, job: usize, stage: usize) -> Option<Inquiry> {
        self.inquiry.clone().filter(|own| (own.culprit.job, own.culprit.stage) == (job, stage))
    }

    pub(crate) fn note_culprit(&self, culprit: Culprit) {
        self.note(&self.local, |card| card.culprit = Some(culprit));
    }

    /// Notes a hidden directory that is about to be made, and where it may wait to be resumed.
    pub(crate) fn note_draft(&self, draft: &Location, parking: &Location) {
        self.note(draft, |card| add_once(&mut card.drafts, (draft.clone(), parking.clone())));
    }

    /// Notes what is about to be done to the claim on `output`, or that it has been given up.
    pub(crate) fn note_claim(&self, output: &Location, claim: Option<&Claim>) {
        self.note(output, |card| {
            card.claims.retain(|own| own.output != *output);
            card.claims.extend(claim.cloned());
        });
    }

    /// Notes that `output` is this job's to replace, for as long as it has this `stamp`.
    pub(crate) fn note_published(&self, output: &Location, stamp: Stamp) {
        self.note(output, |card| card.published.push((output.clone(), stamp)));
    }

    /// The outputs that are still as they were published.
    pub(crate) fn own_outputs(&self) -> Vec<Location> {
        self.state().file.card.own_outputs()
    }

    /// Removes the drafts that belong to the job whose directory is `job`.
    pub(crate) fn drop_drafts(&self, job: &Location) {
        let is_removed = |(draft, parking): &(Location, Location)| {
            parking.starts_with(job) && work_dir::remove(draft).is_ok()
        };
        self.state().file.card.drafts.retain(|own| !is_removed(own));
    }

    /// Removes what other jobs keep on the disks that this one uses, and returns whether there was
    /// anything.
    pub(crate) fn make_room(&self) -> bool {
        let disks = |card: &Card| {
            Vec::from_iter(card.places().filter_map(|own| Some(own.metadata().ok()?.dev())))
        };
        let own = disks(&self.state().file.card);
        let keeps_here = |card: &Card| disks(card).iter().any(|disk| own.contains(disk));
        let others = self.cards.iter().flat_map(|cards| sweep::take_all(cards, keeps_here));
        others.filter_map(|mut file| file.card.empty().ok().map(|()| file.amend())).count() > 0
    }

    /// Removes all scratch, or after a failure all that a resumed job could not use.
    pub(crate) fn end(&self, is_success: bool) -> Option<Resumable> {
        let mut state = self.state();
        let resumable = state.end(is_success);
        // What an earlier try has left is of no more use.
        let own = &state.file.card;
        let is_superseded = |other: &Card| match is_success {
            true => other.outputs.iter().any(|output| own.outputs.contains(output)),
            false => own.kept > Some(0) && other.invocation == own.invocation,
        };
        for mut file in self.cards.iter().flat_map(|cards| sweep::take_all(cards, is_superseded)) {
            let _ = file.remove();
        }
        resumable
    }

    fn move_in(&self) -> Result<()> {
        work_dir::create_private(&self.local)?;
        let mut state = self.state();
        let lock = state._lock.insert(File::open(&*self.local)?);
        // As for the card.
        let _ = lock.lock();
        let link = self.local.child(CARD);
        if self.is_resumed {
            [&link, &self.local.child(RUN)].into_iter().try_for_each(work_dir::remove)?;
        }
        if self.is_resumable() {
            fs_err::os::unix::fs::symlink(&state.file.path, link)?;
        }
        Ok(fs_err::create_dir(self.local.child(RUN))?)
    }

    /// Makes a `change` to the card, which concerns `place`.
    fn note(&self, place: &Location, change: impl FnOnce(&mut Card)) {
        let (file, uri) = (&mut self.state().file, place.store_uri());
        if place.is_remote() && file.card.stores.iter().all(|(own, _)| own != uri) {
            file.card.stores.push((uri.to_owned(), registry::public_properties(uri)));
        }
        change(&mut file.card);
        file.save();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// What cannot be removed now is left to a later sweep.
    fn end(&mut self, is_success: bool) -> Option<Resumable> {
        let file = &mut self.file;
        if std::mem::replace(&mut self.has_ended, true) {
            return None;
        }
        if is_success || !self.has_begun || !file.is_resumable() {
            let _ = file.remove();
            return None;
        }
        let _ = file.card.settle();
        file.save();
        Some(Resumable {
            id: file.card.id.clone(),
            kept: file.card.kept,
            offers_debug: file.card.culprit.is_some() && !terminal::speaks_as_hadoop(),
        })
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.end(false);
    }
}

/// A card among `cards`. If it cannot be there, it is in the driver's directory, and `cards` unset.
fn new_card(
    scratch: &Location,
    cards: &mut Option<PathBuf>,
    invocation: Invocation,
) -> Result<CardFile> {
    let (id, local) = (plan::new_id(), work_dir::fresh_name(scratch, PREFIX));
    let create = |path: PathBuf| CardFile::create(&path).map(|file| (path, file));
    let listed = cards.as_ref().map(|cards| create(cards.join(&id))).and_then(|result| {
        result
            .inspect_err(|error| {
                terminal::warn(format_args!(
                    "this job cannot be resumed: {error:#}; set HOWDAH_HOME"
                ))
            })
            .ok()
    });
    cards.take_if(|_| listed.is_none());
    let (path, file) = listed.map_or_else(|| create(local.join(CARD)), Ok).context(ADVICE)?;
    let (shared, drafts, claims, outputs, published, stores, culprit, kept) = Default::default();
    let card = Card {
        version: VERSION,
        id,
        invocation,
        local,
        shared,
        drafts,
        claims,
        outputs,
        published,
        stores,
        culprit,
        kept,
    };
    Ok(CardFile::new(card, path, file))
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
