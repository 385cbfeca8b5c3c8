//! Where a job's time went, and what would make it faster.

use super::details::{self, Details, StageRecord};

/// No advice is worth reading about a cause that costs less than these seconds, or this share of a
/// job.
const LEAST_SECONDS: f64 = 0.3;
const LEAST_SHARE: f64 = 0.3;

/// A key is hot from this share of a stage's records on.
const HOT_SHARE: f64 = 0.4;

/// A combiner pays from so many records for each key on, and so many in all.
const LEAST_REPEATS: u64 = 10;
const LEAST_COMBINED: u64 = 100_000;

/// A line on the time of a job that ran from `start` to `end`, and a line for each piece of advice.
pub(crate) fn summarize(
    job: &Details,
    [start, end]: [i64; 2],
    reducers_option: &str,
) -> Vec<String> {
    let whole = details::seconds(start, end).max(f64::MIN_POSITIVE);
    let adviser = Adviser { job, whole, reducers_option };
    let advice = job.stages.iter().flat_map(|stage| match stage.is_map {
        true => [adviser.unsplittable(stage), None],
        false => [
            adviser.hot_key(stage).or_else(|| adviser.lone_reducer(stage)),
            adviser.combiner(stage),
        ],
    });
    let advice = advice.flatten().take(3).map(|text| format!("Advice: {text}"));
    [time(job, whole)].into_iter().chain(advice).collect()
}

/// The seconds of `stage` for which its scripts were what the job waited for.
fn script_seconds(stage: &StageRecord) -> Option<f64> {
    let at_once = (stage.process_seconds / stage.seconds()).min(stage.slots as f64).max(1.0);
    Some((stage.script_seconds? / at_once).min(stage.seconds()))
}

/// Typed code runs inside the engine, so only its stages can be told apart.
fn time(job: &Details, whole: f64) -> String {
    let has_scripts = job.stages.iter().any(|stage| stage.script_seconds.is_some());
    let of = |is_map: bool| {
        let stages = job.stages.iter().filter(|stage| stage.is_map == is_map);
        let each = stages
            .filter_map(|own| if has_scripts { script_seconds(own) } else { Some(own.seconds()) });
        each.reduce(|a, b| a + b)
    };
    let (map, reduce) = (of(true), of(false));
    let rest = Some((whole - map.unwrap_or(0.0) - reduce.unwrap_or(0.0)).max(0.0));
    let parts = match has_scripts {
        true => [("mapper script", map), ("engine", rest), ("reducer script", reduce)],
        false => [("maps", map), ("reducers", reduce), ("driver", rest)],
    };
    let describe = |(name, seconds): (&str, Option<f64>)| {
        Some(format!("{name} {:.2} s ({})", seconds?, percent(seconds? / whole)))
    };
    format!("Time: {}", parts.into_iter().filter_map(describe).collect::<Vec<_>>().join(", "))
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

struct Adviser<'a> {
    job: &'a Details,
    whole: f64,
    reducers_option: &'a str,
}

impl Adviser<'_> {
    fn matters(&self, seconds: f64) -> bool {
        seconds >= LEAST_SECONDS.max(LEAST_SHARE * self.whole)
    }

    /// Without a script, one reducer keeps all cores busy.
    fn lone_reducer(&self, stage: &StageRecord) -> Option<String> {
        let is_lone =
            stage.task_count == 1 && stage.slots > 1 && stage.groups >= stage.slots as u64;
        let seconds = script_seconds(stage).filter(|&seconds| is_lone && self.matters(seconds))?;
        let (share, option) =
            (percent(stage.seconds().max(seconds) / self.whole), self.reducers_option);
        Some(format!("one reducer took {share} of the time; try `{option} {}`", stage.slots))
    }

    fn hot_key(&self, stage: &StageRecord) -> Option<String> {
        let (key, count) = stage.heaviest_keys().into_iter().next()?;
        let share = count as f64 / stage.flow.records_in as f64;
        let is_hot =
            share >= HOT_SHARE && share * stage.slots as f64 > 1.0 && count >= LEAST_REPEATS;
        (is_hot && self.matters(stage.seconds())).then(|| {
            format!(
                "one key holds {} of the records, `{}`; more reducers will not help, but leaving it out or splitting it would",
                percent(share),
                key.escape_debug()
            )
        })
    }

    fn combiner(&self, stage: &StageRecord) -> Option<String> {
        let feeders = || stage.feeders.iter().filter_map(|&number| self.job.stages.get(number));
        let (records, repeats) =
            (stage.flow.records_in, stage.flow.records_in.checked_div(stage.groups)?);
        // A reducer that passes its values on has nothing that could be combined.
        let is_shrinking = stage.flow.records_out <= 2 * stage.groups;
        let would_pay = repeats >= LEAST_REPEATS && records >= LEAST_COMBINED && is_shrinking;
        (would_pay && !feeders().any(|own| own.is_combined) && self.matters(stage.seconds()))
            .then(|| format!("keys repeat {repeats} times; a combiner would help"))
    }

    fn unsplittable(&self, stage: &StageRecord) -> Option<String> {
        let slowest = stage.tasks.iter().max_by_key(|task| task.end - task.start)?;
        let even = stage.tasks.iter().map(|task| task.seconds()).sum::<f64>() / stage.slots as f64;
        let kind = if slowest.input.ends_with(".gz") { "gzip" } else { "compressed" };
        (slowest.is_unsplittable && slowest.seconds() > 1.5 * even && self.matters(slowest.seconds())).then(|| {
            format!(
                "this {kind} file cannot be split, so one task took {} of the time: {}; unpack it, or make several of it",
                percent(slowest.seconds() / self.whole),
                slowest.input
            )
        })
    }
}
