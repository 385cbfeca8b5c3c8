//! `howdah debug`: runs the task that has failed on fewer and fewer of its records, and says what
//! it finds.

use std::fmt::Write;
use std::ops::Range;
use std::time::Duration;

use anyhow::{Error, Result, anyhow, bail};
use howdah_io::input::{FileInput, UnitInput};
use howdah_io::listing::InputFile;
use howdah_io::secrets;
use howdah_io::text::excerpt;

use super::job::Job;
use super::narrowing::{self, Selection};
use super::stages::Round;
use super::watcher;
use crate::attempt::{Assignment, Briefing, Pass, Pulse, Report, Sifting, Trail};
use crate::engine::{Engine, FailurePlace, Observer};
use crate::failure::{Explained, Failure};
use crate::resume::Inquiry;
use crate::signals::Busy;
use crate::work_dir::{self, PassDir};
use crate::{Code, Source, terminal};

/// A task that has timed out is not waited for as long again.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);

/// No more records are listed, and no more bytes of them are written into a command.
const MOST_LISTED: usize = 10;
const MOST_QUOTED_BYTES: usize = 2000;

const UNRELIABLE: &str =
    "The failure does not repeat reliably: the same records have both failed and succeeded.";
const NO_RECORD: &str =
    "The failure does not depend on the input: the task fails with no records at all.";
const ANY_RECORD: &str =
    "The failure does not depend on the input: each record that was tried makes it fail, such as:";

/// Looks into the failure in a stage that has this `pass`. The error is [`Explained`] unless that
/// fails.
pub(super) fn inquire<P: Code>(
    job: &Job<'_, P>,
    round: &Round<'_>,
    pass: Pass,
    inquiry: &Inquiry,
    engine: &mut dyn Engine,
) -> Error {
    let mut briefing = round.briefing.clone();
    briefing.timeout = briefing
        .timeout
        .map(|own| if inquiry.culprit.has_timed_out { own.min(LONGEST_SILENCE) } else { own });
    let mut inquirer = Inquirer { job, pass, briefing, groups: None, engine };
    inquirer.explain(inquiry).map_or_else(
        |error| error,
        |text| {
            terminal::output(secrets::hide(text));
            Explained.into()
        },
    )
}

/// How an attempt has failed.
struct Failed {
    message: String,
    trail: Trail,
}

struct Inquirer<'a, P> {
    job: &'a Job<'a, P>,
    /// Its one task is that which is tried.
    pass: Pass,
    briefing: Briefing,
    /// Those that fail, once they have been found and their records are tried.
    groups: Option<Vec<Range<u64>>>,
    engine: &'a mut dyn Engine,
}

impl<P: Code> Inquirer<'_, P> {
    fn explain(&mut self, Inquiry { culprit, only }: &Inquiry) -> Result<String> {
        let mut selection = only.clone().map_or(Selection::of(0..u64::MAX), Selection);
        let Some(whole) = self.replay(culprit.units.clone(), &selection)? else {
            return Ok(
                "The failure does not repeat: the task has now succeeded. Its code has been \
                mended, or it depends on something other than its input. `howdah resume` goes on."
                    .to_owned(),
            );
        };
        let (kind, reached) = (signature(&whole.message), whole.trail.reached.clone());
        let Some(reached) = reached else {
            return Ok(format!(
                "The failure repeats, but not in code that takes records, so it cannot be narrowed.\n\nerror: {}",
                whole.message
            ));
        };
        let is_reducer = !self.job.plan.stages[self.pass.stage].is_map();
        let (mut verdict, mut last) = (None, whole);
        if only.is_none() {
            selection = self.narrow(selection, reached, &kind)?;
            match self.fails_as(&kind, &selection, false)? {
                Some(again) => last = again,
                None => return Ok(format!("{UNRELIABLE}\n\nerror: {}", last.message)),
            }
            let mut others = (0..3)
                .map(|number| Selection::of(number..number + 1))
                .filter(|own| *own != selection);
            let mut other_fails = || {
                Ok::<_, Error>(
                    self.fails_as(&kind, &others.next().unwrap_or_default(), false)?.is_some(),
                )
            };
            if selection.count() <= 1 && other_fails()? && other_fails()? {
                verdict = Some(ANY_RECORD);
                if let Some(empty) = self.fails_as(&kind, &Selection::default(), false)? {
                    (verdict, selection, last) = (Some(NO_RECORD), Selection::default(), empty);
                }
            }
        }
        // Whole groups come first, since half a group may fail where the whole does not.
        let mut count = selection.count();
        if is_reducer && P::HAS_SCRIPTS && count > 0 {
            self.groups = Some(selection.0.clone());
            let all = Selection::of(0..u64::MAX);
            if let Some(reached) =
                self.fails_as(&kind, &all, true)?.and_then(|own| own.trail.reached)
            {
                let records = self.narrow(all, reached, &kind)?;
                if let Some(again) = self.fails_as(&kind, &records, false)? {
                    (count, last) = (records.count(), again);
                }
            }
        }
        self.report(verdict, &selection, count, &last)
    }

    fn narrow(&mut self, failing: Selection, reached: Range<u64>, kind: &str) -> Result<Selection> {
        narrowing::narrow(failing, reached, |own, is_stepped| {
            Ok(self.fails_as(kind, own, is_stepped)?.and_then(|own| own.trail.reached))
        })
    }

    fn fails_as(
        &mut self,
        kind: &str,
        selection: &Selection,
        is_stepped: bool,
    ) -> Result<Option<Failed>> {
        Ok(self.attempt(selection, is_stepped)?.filter(|own| signature(&own.message) == kind))
    }

    /// Tries the last of `units`, and then all. A combiner may have failed of an earlier one's
    /// records.
    fn replay(&mut self, units: Range<usize>, selection: &Selection) -> Result<Option<Failed>> {
        if units.end > self.job.plan.units(self.pass.stage) {
            bail!("the job's input has changed, so the task that failed is no longer there");
        }
        for units in
            std::iter::once(units.end - 1..units.end).chain(Some(units).filter(|own| own.len() > 1))
        {
            let run_files = 0..self.pass.run_files.len();
            self.pass.tasks = vec![Assignment { units, run_files, weight: 0, cost: 1, threads: 1 }];
            self.engine.equip(&mut self.pass);
            self.pass.tasks[0].threads = 1;
            if let Some(failed) = self.attempt(selection, true)? {
                return Ok(Some(failed));
            }
        }
        Ok(None)
    }

    fn attempt(&mut self, selection: &Selection, is_stepped: bool) -> Result<Option<Failed>> {
        // No receipt counts in the directory of a merge.
        self.pass.directory = PassDir::new(&self.job.directory, self.pass.stage, true);
        self.briefing.sifting =
            Some(Sifting { ranges: selection.0.clone(), groups: self.groups.clone(), is_stepped });
        let mut witness = Witness { busy: self.job.busy, failure: None };
        let result = self.engine.run(self.job.prepare(&self.pass, &self.briefing)?, &mut witness);
        work_dir::discard(&self.pass.directory.0);
        let Some((place, failure)) = witness.failure else { return result.map(|()| None) };
        let (_, message) =
            watcher::describe(&self.job.plan.stages[self.pass.stage], place.unit(), failure)?;
        Ok(Some(Failed { message, trail: place.trail }))
    }

    /// The `selection` has failed, of which `count` records are needed.
    fn report(
        &self,
        verdict: Option<&str>,
        selection: &Selection,
        count: u64,
        failed: &Failed,
    ) -> Result<String> {
        let (units, shown) = (&self.pass.tasks[0].units, &failed.trail.shown);
        let mut text = match (verdict, count) {
            (Some(verdict), _) => verdict.to_owned(),
            (None, 1) => "This makes the task fail:".to_owned(),
            (None, count) => format!("These {count} together make the task fail:"),
        };
        let listed = &shown[..shown.len().min(MOST_LISTED)];
        let numbers: Vec<u64> = listed.iter().map(|own| own.0).collect();
        let (places, file) = match &self.job.plan.stages[self.pass.stage].source {
            Source::Files(input) => locate(input, units, &numbers)?,
            Source::Shuffle { .. } => {
                (vec![format!("partition {}", units.end - 1); listed.len()], None)
            }
        };
        for (place, (_, record)) in places.iter().zip(listed) {
            write!(text, "\n  {place}: {}", excerpt(record.strip_suffix(b"\n").unwrap_or(record)))?;
        }
        if count > listed.len() as u64 {
            write!(text, "\n  and {} more", count - listed.len() as u64)?;
        }
        let records: Vec<u8> = shown.iter().flat_map(|own| own.1.clone()).collect();
        let plain = String::from_utf8_lossy(&records);
        let is_quotable = shown.len() as u64 == count
            && records.len() <= MOST_QUOTED_BYTES
            && secrets::hide(&plain) == plain;
        let script =
            self.job.plan.program.reproduce(&failed.message, file, &self.job.setup.side_files);
        let command = match script.filter(|_| is_quotable) {
            Some(script) => {
                let directory = std::env::current_dir()?.display().to_string();
                format!(
                    "(cd {} && printf {} | {script})",
                    shlex::try_quote(&directory)?,
                    printf_format(&records)
                )
            }
            None => {
                let ranges = selection.0.iter().map(|own| format!("{}..{}", own.start, own.end));
                let ranges =
                    Some(ranges.collect::<Vec<_>>().join(",")).filter(|own| !own.is_empty());
                format!(
                    "howdah debug {} --only {}",
                    self.job.plan.id,
                    ranges.as_deref().unwrap_or("0..0")
                )
            }
        };
        Ok(format!("{text}\n\nerror: {}\n\nTo see it again:\n  {command}", failed.message))
    }
}

/// Keeps the failure of a pass of one task.
struct Witness<'a> {
    busy: &'a Busy,
    failure: Option<(FailurePlace, Failure)>,
}

impl Observer for Witness<'_> {
    fn check(&self) -> Result<()> {
        self.busy.check()
    }

    fn progress(&mut self, _: f64, _: &[Pulse]) {}

    fn count(&mut self, _: u64, _: u64) {}

    fn accept(&mut self, _: usize, _: Report) {}

    fn fail(&mut self, place: FailurePlace, failure: Failure) -> Result<()> {
        self.check()?;
        self.failure = Some((place, failure));
        bail!("it has failed")
    }
}

/// What two failures of one kind have in common: the first line, a script's last, and the place in
/// a traceback. Paths differ from attempt to attempt, and numbers may count records.
fn signature(message: &str) -> String {
    let place = message
        .lines()
        .rfind(|line| line.contains("  File \""))
        .and_then(|line| line.split_once(", line "));
    let lines =
        message.lines().take(1).chain(message.lines().rfind(|line| line.starts_with("  | ")));
    let is_lasting = |word: &&str| {
        !word.contains('/') && (word.contains(['\'', '"', '`']) || !word.contains(char::is_numeric))
    };
    let words = lines.flat_map(str::split_whitespace).filter(is_lasting);
    words.chain(place.map(|(_, line)| line)).collect()
}

/// Where each of the records with these `numbers` in `units` is, and the file of the last.
fn locate<'a>(
    input: &'a FileInput,
    units: &Range<usize>,
    numbers: &[u64],
) -> Result<(Vec<String>, Option<&'a InputFile>)> {
    let count = |split: usize| {
        let own = UnitInput {
            files: &input.files,
            splits: &input.splits[split..=split],
            format: &input.format,
            threads: 1,
        };
        own.readers().map(|reader| reader?.for_each(|_, _| Ok(()))).sum::<Result<u64>>()
    };
    let is_lines = input.format.has_lines();
    let splits_of =
        |units: usize| input.units(1).take(units).map(|own| own.splits.len()).sum::<usize>();
    let (mut split, end) = (splits_of(units.start), splits_of(units.end));
    // The records of these units before `split`, and those of its file.
    let (mut before, mut in_file, mut places) = (0, None, Vec::new());
    for &number in numbers {
        while split + 1 < end
            && let own = count(split)?
            && number >= before + own
        {
            (split, before, in_file) = (split + 1, before + own, None);
        }
        let file = input.splits[split].file;
        let earlier = (0..split).rev().take_while(|&own| input.splits[own].file == file);
        let line = *in_file
            .insert(in_file.map_or_else(|| earlier.map(count).sum::<Result<u64>>(), Ok)?)
            + number
            - before
            + 1;
        places.push(format!(
            "{}, {} {line}",
            input.files[file].location,
            if is_lines { "line" } else { "record" }
        ));
    }
    let file = input.splits.get(split).ok_or_else(|| anyhow!("the task has no input"))?.file;
    Ok((places, input.files.get(file)))
}

/// A quoted format with which `printf` prints just these `bytes`.
fn printf_format(bytes: &[u8]) -> String {
    let escape = |(index, &byte): (usize, &u8)| match byte {
        b'\n' => "\\n".to_owned(),
        b'\t' => "\\t".to_owned(),
        b' '..=b'~' if !b"'%\\".contains(&byte) && (byte != b'-' || index > 0) => {
            char::from(byte).to_string()
        }
        _ => format!("\\{byte:03o}"),
    };
    format!("'{}'", bytes.iter().enumerate().map(escape).collect::<String>())
}
