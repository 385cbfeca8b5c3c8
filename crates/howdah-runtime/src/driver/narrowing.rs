//! Finds few records that make a task fail as all of them do.
//!
//! 1. A failed attempt says which records it had last taken. If those fail alone, they take the
//!    place of the rest. That is over a hundred times fewer for each attempt.
//! 2. What is left is halved, on the guess that a single record is at fault.
//! 3. If that guess is wrong, Junker's QuickXplain finds what is needed of each half, given the other.

use std::ops::Range;

use anyhow::Result;

/// No more attempts than this go into the last step.
const MOST_ATTEMPTS: usize = 150;

/// Numbers of records, as ranges in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Selection(pub(super) Vec<Range<u64>>);

impl Selection {
    pub(super) fn of(range: Range<u64>) -> Self {
        Self(Vec::from_iter(Some(range).filter(|own| !own.is_empty())))
    }

    pub(super) fn count(&self) -> u64 {
        self.0.iter().map(|range| range.end - range.start).sum()
    }

    /// Those whose numbers are in `window`.
    pub(super) fn within(&self, window: &Range<u64>) -> Self {
        let cut = self.0.iter().map(|own| own.start.max(window.start)..own.end.min(window.end));
        Self(cut.filter(|own| !own.is_empty()).collect())
    }

    /// Those at the `places` among themselves.
    fn at(&self, places: Range<u64>) -> Self {
        let number = |mut place: u64| {
            let found = self.0.iter().find_map(|own| {
                let number = own.start.checked_add(place).filter(|number| *number < own.end);
                place = place.saturating_sub(own.end - own.start);
                number
            });
            found.unwrap_or(u64::MAX)
        };
        self.within(&(number(places.start)..number(places.end)))
    }

    /// With `others`, none of which it has.
    fn and(&self, others: &Self) -> Self {
        let mut all = [&self.0[..], &others.0].concat();
        all.sort_by_key(|own| own.start);
        Self(all)
    }

    /// The later half, where a failure is likelier, and the earlier.
    fn halves(&self) -> [Self; 2] {
        [self.at(self.count() / 2..self.count()), self.at(0..self.count() / 2)]
    }
}

/// Cuts down `failing`, of which the last records taken were `reached`.
///
/// `fails` tries a selection, and gives the records that it has reached if it fails in the same
/// way.
/// Those are exact only if it is asked to go in steps, which is slower.
pub(super) fn narrow(
    mut failing: Selection,
    mut reached: Range<u64>,
    mut fails: impl FnMut(&Selection, bool) -> Result<Option<Range<u64>>>,
) -> Result<Selection> {
    'suspects: loop {
        let (count, first, suspects) =
            (failing.count(), failing.at(0..1), failing.within(&reached));
        failing = failing.within(&(0..reached.end));
        // A script may take its first record for a header.
        let with_first = first.within(&(0..reached.start)).and(&suspects);
        let mut candidates = vec![suspects, with_first];
        candidates.dedup();
        for candidate in candidates.into_iter().filter(|own| (1..count).contains(&own.count())) {
            if let Some(own) = fails(&candidate, true)? {
                (failing, reached) = (candidate, own);
                continue 'suspects;
            }
        }
        break;
    }

    let mut guess = failing.clone();
    while guess.count() > 1 {
        let [later, earlier] = guess.halves();
        guess = match fails(&later, false)? {
            Some(_) => {
                failing = later.clone();
                later
            }
            None => earlier,
        };
    }
    if guess == failing || fails(&guess, false)?.is_some() {
        return Ok(guess);
    }
    let mut attempts = 0..MOST_ATTEMPTS;
    needed(&Selection::default(), failing, &mut |own| {
        attempts.next().map(|_| Ok(fails(own, false)?.is_some())).transpose()
    })
}

/// Those of `candidates` without which the `given` ones do not fail. With all of them they do.
///
/// `fails` gives nothing once it has been asked too often.
fn needed(
    given: &Selection,
    candidates: Selection,
    fails: &mut dyn FnMut(&Selection) -> Result<Option<bool>>,
) -> Result<Selection> {
    if candidates.count() <= 1 {
        return Ok(candidates);
    }
    let mut halves = candidates.halves();
    for index in [1, 0] {
        let others = given.and(&halves[1 - index]);
        halves[index] = match fails(&others)? {
            Some(true) => Selection::default(),
            Some(false) => needed(&others, halves[index].clone(), fails)?,
            None => break,
        };
    }
    Ok(halves[0].and(&halves[1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_records_that_fail_together() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..300 {
            let (total, is_told) = (random.u64(2..100_000), round % 3 > 0);
            let mut needed = [(); 3].map(|()| random.u64(..total)).to_vec();
            needed.truncate(1 + round / 100);
            needed.sort();
            needed.dedup();
            let last = needed[needed.len() - 1];
            let reached = |count: u64| {
                if is_told { last.saturating_sub(count / 100)..last + 1 } else { total - 1..total }
            };
            let mut attempts = 0;
            let found = narrow(Selection::of(0..u64::MAX), reached(total), |own, _| {
                attempts += 1;
                let has_all =
                    needed.iter().all(|number| own.0.iter().any(|range| range.contains(number)));
                Ok(has_all.then(|| reached(own.count())))
            });
            assert_eq!(Vec::from_iter(found.unwrap().0.into_iter().flatten()), needed);
            assert!(attempts <= 4 || needed.len() > 1 || !is_told, "{attempts}");
        }
    }
}
