//! What a failed job leaves behind, and how a later run takes that up or clears it away.
//!
//! A driver holds a lease on its directories, and writes on its card where they are. Whoever finds
//! the card unlocked may clean up. To resume a job is to run its [`Invocation`] again with the same
//! directories. Work counts as done only if it has a receipt, and its [`Recipe`] is unchanged.

mod card;
pub(crate) mod claim;
mod invocation;
mod lease;
mod recipe;
mod remains;
mod sweep;

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use howdah_io::Location;

use card::CardFile;
pub(crate) use card::Culprit;
pub use invocation::{Invocation, Purpose, Request};
pub(crate) use lease::Lease;
pub use recipe::Recipe;
pub(crate) use recipe::{INPUT, Ingredients, Shipped};
pub use sweep::clean;

/// What makes a driver's jobs resumable.
pub struct Keeping {
    /// The directory of all cards.
    cards: PathBuf,
    invocation: Invocation,
    /// The card of the run that this one goes on with.
    resumed: Option<CardFile>,
    inquiry: Option<Inquiry>,
}

/// What `howdah debug` asks of a driver.
#[derive(Clone)]
pub(crate) struct Inquiry {
    pub(crate) culprit: Culprit,
    /// The numbers of the records to try, unless they are to be found.
    pub(crate) only: Option<Vec<Range<u64>>>,
}

impl Keeping {
    /// For a process that was started as `invocation`, perhaps by a `request` to resume.
    pub fn new(cards: PathBuf, invocation: Invocation, request: Option<&Request>) -> Result<Self> {
        let mut resumed =
            request.map(|request| CardFile::wait_for(&cards, &request.id)).transpose()?;
        if let Some((CardFile { card, .. }, request)) = resumed.as_mut().zip(request) {
            // They are stored only once the job has accepted them.
            card.invocation.settings.clone_from(&request.settings);
            card.invocation.secrets.clone_from(&request.secrets);
            // A claim that stays is reported when the job comes to that output.
            let _ = card.connect().and_then(|()| card.release_claims());
        }
        let inquiry = match (request.map(|own| own.purpose.clone()), &mut resumed) {
            (Some(Purpose::Debug(only)), Some(file)) => Some(Inquiry {
                culprit: file.card.culprit.clone().context("no task of it has failed")?,
                only,
            }),
            (_, resumed) => {
                resumed.iter_mut().for_each(|file| file.card.culprit = None);
                None
            }
        };
        Ok(Self { cards, invocation, resumed, inquiry })
    }

    /// The outputs that earlier runs of this job have written, and nobody has changed since.
    pub fn own_outputs(&self) -> Vec<Location> {
        self.resumed.iter().flat_map(|file| file.card.own_outputs()).collect()
    }
}

/// A job that has failed or was interrupted.
pub struct Unfinished(CardFile);

impl Unfinished {
    /// The job `id` among `cards`, or else the latest that is not running.
    pub fn find(cards: &Path, id: Option<&str>) -> Result<Self> {
        let latest = || {
            let mut all = card::all_in(cards).into_iter();
            all.find_map(|(path, _)| CardFile::take(&path)).context(
                "there is no job to resume; one that has failed can be resumed for three days",
            )
        };
        id.map_or_else(latest, |id| CardFile::wait_for(cards, id)).map(Self)
    }

    /// Fails unless one of its tasks has.
    pub fn ensure_task_failed(&self) -> Result<()> {
        let (card, id) = (&self.0.card, &self.0.card.id);
        card.culprit.as_ref().map(drop).with_context(|| format!("no task has failed {id}, so there is none to replay; `howdah show {id}` says how it ended"))
    }

    /// How it was started.
    pub fn invocation(&mut self) -> &mut Invocation {
        &mut self.0.card.invocation
    }

    /// Makes this process the job's driver, with the values of its secrets. It returns only errors.
    ///
    /// `home` is the variable that leads to the cards, and its value from any directory.
    pub fn go_on(self, purpose: Purpose, secrets: Vec<String>, home: (&str, PathBuf)) -> Result<!> {
        let card = &self.0.card;
        Err(card.invocation.exec(&card.id, purpose, secrets, home))
    }
}
