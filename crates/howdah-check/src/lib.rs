//! `howdah check`: runs a job on a sample in the ways that a cluster may, and compares the answers.
//!
//! Each run differs from the first in one thing, so the first that disagrees names the dependence.

mod answer;
mod observer;
mod trial;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use howdah_config::{Configuration, job, shipping};
use howdah_io::{Location, secrets};
use howdah_runtime::{Builtin, Interrupted, SideFile, Tally, Twist, terminal};

use answer::Answer;
use observer::Observer;
pub use trial::Trial;
use trial::Variation;

/// More reducers than this show nothing new on a sample.
const MOST_REDUCERS: u32 = 4;

/// The sample is cut into many splits, since a mapper may filter out most rows that it could lose.
const MOST_SPLITS: u64 = 96;
const RECORDS_IN_A_SPLIT: u64 = 10;

/// What a front end has made of a [`Trial`].
#[derive(Default)]
pub struct Outcome {
    /// That of all its jobs.
    pub tally: Tally,
    /// What its driver would have printed.
    pub printed: String,
}

/// Checks the job that has this `config`, and that `run` runs. It prints what it finds.
///
/// If `has_fixed_partitions`, the job cannot be run with another number of reducers.
pub fn check(
    config: &Configuration,
    has_fixed_partitions: bool,
    run: &mut dyn FnMut(&Trial) -> Result<Outcome>,
) -> Result<ExitCode> {
    terminal::be_quiet();
    let given = config.raw(job::REDUCERS).map(|_| job::reducers(config)).transpose()?;
    let reducers =
        given.map(|count| if has_fixed_partitions { count } else { count.min(MOST_REDUCERS) });
    let usual =
        Variation { pieces: 1, reducers, combines: true, twist: Twist::None, gifts: Vec::new() };
    let mut checker = Checker { run, has_fixed_partitions };
    let first = checker.run(&usual)?;
    say(format_args!(
        "The sample has {} records, and its answer {} lines.",
        first.tally.counters.get(Builtin::MapInputRecords),
        first.answer.line_count()
    ));
    match checker.examine(usual, &first) {
        Ok(()) => say("The answer holds."),
        Err(Stop::Error(error)) => return Err(error),
        Err(Stop::Alarm(text)) => {
            say(text);
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn say(text: impl std::fmt::Display) {
    terminal::output(secrets::hide(text));
}

/// A run that has succeeded.
struct Run {
    answer: Answer,
    tally: Tally,
    observer: Arc<Observer>,
}

enum Stop {
    /// What the answer depends on.
    Alarm(String),
    Error(anyhow::Error),
}

/// A thing that may differ on a cluster.
struct Dependence {
    /// What the answer then depends on.
    name: &'static str,
    likely_cause: &'static str,
}

const CHANCE: Dependence = Dependence {
    name: "chance",
    likely_cause: "unseeded randomness, the time, a process id, or the order of a hash table; seed it from each record",
};
const UNSHIPPED: Dependence = Dependence {
    name: "a file that is not shipped",
    likely_cause: "tasks on a cluster have only what is shipped; add the file to -files, and open it by its base name",
};
const COMBINER: Dependence = Dependence {
    name: "how often the combiner runs",
    likely_cause: "a combiner may run any number of times, so it must keep its keys and print what it could read again; \
        for a mean, combine sums and counts",
};
const SPLITS: Dependence = Dependence {
    name: "split boundaries",
    likely_cause: "each split gets a fresh mapper, so one that drops its first line as a header loses a row in each; \
        tell a header by its text, and keep no state from line to line",
};
const ORDER: Dependence = Dependence {
    name: "the order of values",
    likely_cause: "Hadoop gives a key's values in any order; use a secondary sort, with fields enough \
                   in both the key and the comparator that no two records tie; or declare that the job uses Howdah's \
        input order with -D howdah.input-order=true",
};
const REDUCERS: Dependence = Dependence {
    name: "the number of reducers",
    likely_cause: "each reducer sees only its own keys, so a top ten or a total is one for each partition; set one reducer \
        if that is meant; under a secondary sort, partition by the first field with KeyFieldBasedPartitioner; \
                   and else see that it prints its last key",
};
const LAST_KEY: Dependence = Dependence {
    name: "the number of reducers, and where each one's input ends",
    likely_cause: "the reducer forgets its last key; print that too once the input has ended",
};

impl Dependence {
    fn alarm(&self, how: &str, evidence: impl std::fmt::Display) -> Stop {
        let Self { name, likely_cause } = self;
        Stop::Alarm(format!(
            "The answer depends on {name}.\n  {how}, {evidence}\n  likely cause: {likely_cause}"
        ))
    }
}

struct Checker<'a> {
    run: &'a mut dyn FnMut(&Trial) -> Result<Outcome>,
    has_fixed_partitions: bool,
}

impl Checker<'_> {
    fn run(&mut self, variation: &Variation) -> Result<Run> {
        let (outputs, observer) = (tempfile::tempdir()?, Arc::<Observer>::default());
        let trial = Trial {
            variation: variation.clone(),
            outputs: Location::new(&outputs)?,
            observer: observer.clone(),
        };
        let Outcome { tally, printed } = (self.run)(&trial)?;
        Ok(Run { answer: Answer::read(outputs.path(), &printed)?, tally, observer })
    }

    /// A job that fails only in this `variation` depends on that too.
    fn vary(
        &mut self,
        variation: &Variation,
        how: &str,
        dependence: &Dependence,
    ) -> Result<Run, Stop> {
        self.run(variation).map_err(|error| match error.is::<Interrupted>() {
            true => Stop::Error(error),
            false => dependence.alarm(how, format_args!("the job fails: {error:#}")),
        })
    }

    /// Stops unless `variation` gives the answer of `first`.
    fn compare(
        &mut self,
        first: &Run,
        variation: &Variation,
        how: &str,
        dependence: &Dependence,
    ) -> Result<Run, Stop> {
        let run = self.vary(variation, how, dependence)?;
        if let Some(difference) = first.answer.difference(&run.answer) {
            return Err(dependence.alarm(how, difference));
        }
        say(format_args!("  the same {how}"));
        Ok(run)
    }

    fn examine(&mut self, mut usual: Variation, first: &Run) -> Result<(), Stop> {
        // A generator that is seeded with the time gives the same for a whole second.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        std::thread::sleep(Duration::from_millis(1010 - u64::from(now.subsec_millis())));
        let again = Variation { twist: Twist::Retried, ..usual.clone() };
        let second = self.compare(first, &again, "with each task run again", &CHANCE)?;
        self.examine_files(&usual, [first, &second])?;
        let (has_shuffle, has_combiner) = {
            let findings = first.observer.findings();
            (findings.has_shuffle, findings.has_combiner)
        };
        if has_combiner {
            if let Some(warning) =
                first.tally.warnings.iter().find(|own| own.contains(CHANGES_KEYS))
            {
                return Err(COMBINER.alarm("with the combiner run once", warning));
            }
            for (twist, how) in [
                (Twist::CombinedInParts, "with the combiner run once on each of several parts"),
                (Twist::CombinedTwice, "with the combiner run twice"),
            ] {
                self.compare(first, &Variation { twist, ..usual.clone() }, how, &COMBINER)?;
            }
            // From here on, nothing can be its fault.
            usual.combines = false;
            self.compare(first, &usual, "with the combiner never run", &COMBINER)?;
        }
        self.examine_splits(&usual, first)?;
        if has_shuffle {
            self.examine_last_key(&usual, first)?;
            for (twist, how) in [
                (Twist::Reversed, "with each key's values reversed"),
                (Twist::Shuffled, "with each key's values shuffled"),
            ] {
                self.compare(first, &Variation { twist, ..usual.clone() }, how, &ORDER)?;
            }
        }
        if has_shuffle && !self.has_fixed_partitions {
            self.examine_reducers(&usual, first)?;
        }
        Ok(())
    }

    fn examine_files(&mut self, usual: &Variation, runs: [&Run; 2]) -> Result<(), Stop> {
        let [first, second] = runs.map(|run| run.observer.findings());
        // Some other program may read a file now and then.
        if let Some(file) = first.strays.intersection(&second.strays).next() {
            return Err(
                UNSHIPPED.alarm("on this machine", format_args!("a task reads {}", file.display()))
            );
        }
        // A script may do without a file that it does not find, and say nothing.
        let mut gifts = first.shipped.clone();
        for name in first.mentioned.iter().filter(|own| own.is_relative() && first.is_foreign(own))
        {
            let (source, name) = (
                Location::new(name).map_err(Stop::Error)?,
                shipping::tidy(&name.to_string_lossy()),
            );
            if !gifts.iter().any(|file| shipping::overlaps(file, &name)) {
                gifts.push(SideFile { source, name: name.display().to_string(), unpack: false });
            }
        }
        let gifts = gifts.split_off(first.shipped.len());
        drop((first, second));
        if !gifts.is_empty() {
            let how = format!(
                "with {} shipped too",
                Vec::from_iter(gifts.iter().map(|file| &*file.name)).join(", ")
            );
            self.compare(runs[0], &Variation { gifts, ..usual.clone() }, &how, &UNSHIPPED)?;
        }
        Ok(())
    }

    /// A mapper that drops a row may still give the answer of the sample, as if that is a maximum.
    fn examine_splits(&mut self, usual: &Variation, first: &Run) -> Result<(), Stop> {
        let count = |run: &Run, counter| run.tally.counters.get(counter);
        let splits = (count(first, Builtin::MapInputRecords) / RECORDS_IN_A_SPLIT).min(MOST_SPLITS);
        let pieces = (splits / count(first, Builtin::LaunchedMaps).max(1)).max(3) as u32;
        let how = format!("with each file in {pieces} splits");
        let run = self.compare(first, &Variation { pieces, ..usual.clone() }, &how, &SPLITS)?;
        match [first, &run].map(|run| count(run, Builtin::MapOutputRecords)) {
            [before, now] if now < before && run.observer.findings().jobs == 1 => {
                Err(SPLITS
                    .alarm(&how, format_args!("the mappers give {now} records, not {before}")))
            }
            _ => Ok(()),
        }
    }

    fn examine_last_key(&mut self, usual: &Variation, first: &Run) -> Result<(), Stop> {
        let how = "with one more key after the last";
        let run =
            match self.vary(&Variation { twist: Twist::ExtraKey, ..usual.clone() }, how, &LAST_KEY)
            {
                // The key is one that the job would never have.
                Err(Stop::Alarm(_)) => return Ok(()),
                run => run?,
            };
        let mut keys = run.tally.warnings.iter().filter_map(|own| own.strip_prefix(LAST_KEY_IS));
        let is_forgotten =
            |key: &str| !key.is_empty() && run.answer.mentions(key) && !first.answer.mentions(key);
        match first.answer.difference(&run.answer) {
            Some(difference) if keys.any(is_forgotten) => Err(LAST_KEY.alarm(how, difference)),
            _ => Ok(()),
        }
    }

    fn examine_reducers(&mut self, usual: &Variation, first: &Run) -> Result<(), Stop> {
        let (count, how) = match usual.reducers {
            Some(0 | 1) => return Ok(()),
            Some(_) => (1, "with one reducer"),
            None => (3, "with three reducers"),
        };
        self.compare(first, &Variation { reducers: Some(count), ..usual.clone() }, how, &REDUCERS)
            .map(drop)
    }
}

/// What a front end's warning says of a combiner that it has seen doing so.
pub const CHANGES_KEYS: &str = "changes keys";

/// What its warning says before the real last key of a reducer that has been given one more.
pub const LAST_KEY_IS: &str = "the last key is ";
