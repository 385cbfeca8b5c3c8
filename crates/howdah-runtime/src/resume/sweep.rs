//! Finds what drivers that have ended have left, and removes what is no longer worth keeping.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use howdah_io::Location;
use howdah_io::store::registry;

use super::card::{self, Card, CardFile};
use crate::work_dir::{self, CARD};

const LIFETIME: Duration = Duration::from_secs(3 * 24 * 3600);

/// Past so many cards, one that keeps nothing but its command line goes early.
const MOST_CARDS: usize = 100;

/// Tidies up after the drivers that have their cards in `cards`, or their directories in `scratch`.
///
/// What cannot be done now is left to the next run.
pub(super) fn sweep(cards: Option<&Path>, scratch: &Location) {
    let mut all = cards.map(card::all_in).unwrap_or_default();
    let foreign = |(path, _): &(PathBuf, _)| path.parent() != cards;
    all.extend(sweep_directories(scratch).into_iter().filter(foreign));
    for (rank, (path, written)) in all.into_iter().enumerate().rev() {
        let is_old = written.elapsed().is_ok_and(|age| age > LIFETIME);
        let Some(card) = Card::read(&path) else {
            let _ = is_old.then(|| std::fs::remove_file(path));
            continue;
        };
        let is_spent = is_old || card.kept == Some(0) && rank >= MOST_CARDS;
        let is_due = is_spent || card.kept.is_none_or(|kept| kept > 0 && card.is_short_of_room());
        if is_due && let Some(mut file) = take_if_in_reach(&path) {
            let _ = match is_spent || !file.is_resumable() {
                true => file.remove(),
                false => file.card.settle().map(|()| file.amend()),
            };
        }
    }
}

/// Removes the dead drivers' directories in `scratch` that have lost their cards, and returns the
/// cards of the others.
fn sweep_directories(scratch: &Location) -> Vec<(PathBuf, SystemTime)> {
    let paths = std::fs::read_dir(scratch).into_iter().flatten().flatten().map(|own| own.path());
    let card_of = |directory: PathBuf| {
        let lock = File::open(&directory).ok().filter(|file| file.try_lock().is_ok())?;
        let inside = directory.join(CARD);
        let path = inside.read_link().unwrap_or(inside);
        if card::last_whole_line(&path).is_none() {
            work_dir::discard(&Location::new(&directory).ok()?);
        }
        drop(lock);
        let written = path.metadata().ok()?.modified().ok()?;
        Some((path, written))
    };
    paths
        .filter(|path| work_dir::is_one(path) && work_dir::is_own(path))
        .filter_map(card_of)
        .collect()
}

/// A job connects to no store on another's behalf.
fn take_if_in_reach(path: &Path) -> Option<CardFile> {
    CardFile::take(path).filter(|file| file.card.stores.iter().all(|(uri, _)| registry::knows(uri)))
}

/// The cards in `cards` that are chosen, and that nobody has.
pub(super) fn take_all(
    cards: &Path,
    is_chosen: impl Fn(&Card) -> bool,
) -> impl Iterator<Item = CardFile> {
    let paths = card::all_in(cards).into_iter().map(|(path, _)| path);
    let chosen = paths.filter(move |path| Card::read(path).is_some_and(|card| is_chosen(&card)));
    chosen.filter_map(|path| take_if_in_reach(&path))
}

/// Removes what is kept of the job `id`, or else of all that have ended, and says what that was.
///
/// Drivers without a card in `cards` are looked for in `scratch`.
pub fn clean(cards: &Path, scratch: &Location, id: Option<&str>) -> Result<Vec<Result<String>>> {
    let files = match id {
        Some(id) => vec![CardFile::wait_for(cards, id)?],
        None => card::all_in(cards).iter().filter_map(|(path, _)| CardFile::take(path)).collect(),
    };
    let results = files.into_iter().map(|mut file| {
        let id = file.card.id.clone();
        let mut remove = || {
            file.card.connect()?;
            let size = file.card.size()?;
            file.remove().map(|()| format!("Removed {id}, which kept {}", ByteSize(size)))
        };
        remove().with_context(|| format!("cannot remove {id}"))
    });
    let results = results.collect();
    sweep(None, scratch);
    Ok(results)
}
