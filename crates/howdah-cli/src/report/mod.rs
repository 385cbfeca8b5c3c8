//! `howdah report`: one page about a job, with no script and nothing to fetch.

mod charts;

use anyhow::Result;
use askama::Template;
use bytesize::ByteSize;
use howdah_runtime::history::{Details, FailureRecord, JobRecord, StageRecord, TaskRecord};

use charts::{Partitions, Timeline};

use crate::clock::{duration, local_time};

/// The most rows of a table of tasks, of failures, and of counters.
const MOST_TASKS: usize = 10;
const MOST_FAILURES: usize = 50;
const MOST_COUNTERS: usize = 1000;

/// A loop may have hundreds of stages. The partitions of only the largest are drawn.
const MOST_PARTITIONED: usize = 4;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    job: &'a JobRecord,
    details: &'a Details,
    timeline: Timeline,
    slowest: Vec<(&'a StageRecord, &'a TaskRecord)>,
    partitions: Vec<Partitions<'a>>,
    /// Each after the name of its task, the latest first.
    failures: Vec<(String, &'a FailureRecord)>,
}

pub(crate) fn render(job: &JobRecord, details: &Details) -> Result<String> {
    let stages = &details.stages;
    let mut slowest: Vec<_> =
        stages.iter().flat_map(|stage| stage.tasks.iter().map(move |task| (stage, task))).collect();
    slowest.sort_by_key(|(_, task)| task.start - task.end);
    slowest.truncate(MOST_TASKS);
    let mut reducing: Vec<_> =
        stages.iter().filter(|stage| !stage.is_map && !stage.tasks.is_empty()).collect();
    reducing.sort_by_key(|stage| std::cmp::Reverse(stage.flow.records_in));
    reducing.truncate(MOST_PARTITIONED);
    reducing.sort_by_key(|stage| stage.number);
    let name =
        |own: &FailureRecord| stages.get(own.stage).map(|stage| stage.task_name(own.task.number));
    let failures = details.failures.iter().rev().take(MOST_FAILURES);
    let page = Page {
        job,
        details,
        timeline: Timeline::new(job, details),
        slowest,
        partitions: reducing.into_iter().map(Partitions::new).collect(),
        failures: failures.map(|own| (name(own).unwrap_or_default(), own)).collect(),
    };
    Ok(page.render()?)
}

impl Page<'_> {
    fn started(&self) -> String {
        local_time(self.job.start)
    }

    fn took(&self) -> String {
        duration(self.job)
    }

    fn counters(&self) -> Vec<(&str, &str, i64)> {
        self.job.counters.iter().take(MOST_COUNTERS).collect()
    }

    /// `records` as a percentage of the most that any stage has read or written.
    fn width(&self, records: &u64) -> f64 {
        let most = self
            .details
            .stages
            .iter()
            .map(|own| own.flow.records_in.max(own.flow.records_out))
            .max();
        (1000 * records / most.unwrap_or(0).max(1)) as f64 / 10.0
    }
}

fn size(bytes: &u64) -> ByteSize {
    ByteSize(*bytes)
}

/// `number` with a comma between its thousands.
fn count(number: impl ToString) -> String {
    let text = number.to_string();
    let (sign, digits) = text.split_at(usize::from(text.starts_with('-')));
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    sign.to_owned() + &groups.collect::<Vec<_>>().join(",")
}
