//! Where the marks of the report's charts go. However many tasks there are, few marks are drawn.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use howdah_runtime::history::{Details, JobRecord, StageRecord, TaskRecord};

use super::{MOST_TASKS, count};

/// That of each chart, in its own units.
const WIDTH: f64 = 1000.0;

/// Narrower neighbours on a lane become one mark.
const LEAST_WIDTH: f64 = 4.0;

/// More lanes than this share rows.
const MOST_ROWS: usize = 100;
const MOST_HEIGHT: f64 = 400.0;
const ROW_HEIGHT: f64 = 24.0;

const MOST_BARS: usize = 125;
const BAR_HEIGHT: f64 = 120.0;

/// A rectangle, and what it says when it is pointed at.
pub(super) struct Mark {
    pub(super) place: [f64; 4],
    pub(super) class: &'static str,
    pub(super) title: String,
}

/// Tasks against time. Those that ran at once are on different lanes.
pub(super) struct Timeline {
    pub(super) marks: Vec<Mark>,
    pub(super) height: f64,
    /// Each place on the axis, and its label.
    pub(super) ticks: Vec<(f64, String)>,
    pub(super) tasks: usize,
    pub(super) lanes: usize,
}

/// Tasks that follow each other on a row.
struct Stretch<'a> {
    class: &'static str,
    stage: &'a StageRecord,
    first: &'a TaskRecord,
    end: i64,
    tasks: usize,
}

impl Timeline {
    pub(super) fn new(job: &JobRecord, details: &Details) -> Self {
        let done = details
            .stages
            .iter()
            .flat_map(|stage| stage.tasks.iter().map(move |task| (stage.kind(), stage, task)));
        let failed = details
            .failures
            .iter()
            .filter_map(|own| Some(("failed", details.stages.get(own.stage)?, &own.task)));
        let mut all: Vec<_> = done.chain(failed).collect();
        all.sort_by_key(|own| (own.2.start, own.2.end));
        let end = all.iter().map(|own| own.2.end).chain(job.end).fold(job.start + 1, i64::max);
        let x = |time: i64| WIDTH * (time - job.start).max(0) as f64 / (end - job.start) as f64;

        let lanes = lanes(all.iter().map(|own| own.2));
        let lane_count = lanes.iter().max().map_or(1, |last| last + 1);
        let mut rows =
            Vec::from_iter((0..lane_count.min(MOST_ROWS)).map(|_| Vec::<Stretch<'_>>::new()));
        let row_count = rows.len();
        for (&(class, stage, task), lane) in all.iter().zip(lanes) {
            let row = &mut rows[lane * row_count / lane_count];
            let is_joined = |last: &Stretch<'_>| {
                let is_hidden =
                    task.start < last.end || x(last.end) - x(last.first.start) < LEAST_WIDTH;
                last.class == class && is_hidden && x(task.start) - x(last.end) < LEAST_WIDTH
            };
            match row.last_mut().filter(|last| is_joined(last)) {
                Some(last) => (last.end, last.tasks) = (last.end.max(task.end), last.tasks + 1),
                None => row.push(Stretch { class, stage, first: task, end: task.end, tasks: 1 }),
            }
        }

        let height = ROW_HEIGHT.min(MOST_HEIGHT / row_count as f64);
        let mark = |row: usize, own: &Stretch<'_>| {
            let (left, name) = (x(own.first.start), own.stage.task_name(own.first.number));
            let title = match own.tasks {
                1 => format!(
                    "{name}: {:.2} s, {} records {}",
                    own.first.seconds(),
                    count(own.first.flow.records_in),
                    own.first.input
                ),
                tasks => format!("{name} and {} more", count(tasks - 1)),
            };
            let place =
                [left, row as f64 * height, (x(own.end) - left - 0.6).max(1.0), 0.85 * height];
            Mark { place, class: own.class, title }
        };
        let marks = rows
            .iter()
            .enumerate()
            .flat_map(|(row, own)| own.iter().map(move |own| mark(row, own)));
        // The first of 1, 2, 5, 10, 20 … milliseconds that gives fewer than ten.
        let mut steps = (0..15).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power)));
        let step = steps.find(|step| (end - job.start) / step < 10).unwrap_or(i64::MAX);
        let ticks = (0..end - job.start)
            .step_by(step as usize)
            .map(|time| (x(job.start + time), format!("{} s", time as f64 / 1000.0)));
        Self {
            marks: marks.collect(),
            height: height * row_count as f64,
            ticks: ticks.collect(),
            tasks: all.len(),
            lanes: lane_count,
        }
    }
}

/// For each of `tasks`, which are in the order of their starts, the first lane that is free.
fn lanes<'a>(tasks: impl Iterator<Item = &'a TaskRecord>) -> Vec<usize> {
    let (mut busy, mut free) = (BinaryHeap::<Reverse<(i64, usize)>>::new(), BinaryHeap::new());
    let place = |task: &TaskRecord| {
        while let Some(&Reverse((_, lane))) = busy.peek().filter(|own| own.0.0 <= task.start) {
            busy.pop();
            free.push(Reverse(lane));
        }
        let lane = free.pop().map_or(busy.len(), |Reverse(lane)| lane);
        busy.push(Reverse((task.end, lane)));
        lane
    };
    tasks.map(place).collect()
}

/// The records of each partition of one stage.
pub(super) struct Partitions<'a> {
    pub(super) stage: &'a StageRecord,
    /// Each stands for the largest of so many neighbours.
    pub(super) bars: Vec<Mark>,
    pub(super) each: usize,
    pub(super) largest: Vec<&'a TaskRecord>,
}

impl<'a> Partitions<'a> {
    pub(super) fn new(stage: &'a StageRecord) -> Self {
        let mut tasks: Vec<_> = stage.tasks.iter().collect();
        tasks.sort_by_key(|task| task.number);
        let (each, most) = (
            tasks.len().div_ceil(MOST_BARS),
            tasks.iter().map(|task| task.flow.records_in).fold(1, u64::max),
        );
        let width = (WIDTH / tasks.len().div_ceil(each) as f64).min(60.0);
        let largest =
            tasks.chunks(each).filter_map(|own| own.iter().max_by_key(|task| task.flow.records_in));
        let bar = |(index, task): (usize, &&TaskRecord)| {
            let height = (BAR_HEIGHT * task.flow.records_in as f64 / most as f64).max(0.5);
            let title = format!(
                "{}: {} records",
                stage.task_name(task.number),
                count(task.flow.records_in)
            );
            Mark {
                place: [index as f64 * width, BAR_HEIGHT - height, 0.85 * width, height],
                class: "reduce",
                title,
            }
        };
        let bars = largest.enumerate().map(bar).collect();
        tasks.sort_by_key(|task| Reverse(task.flow.records_in));
        tasks.truncate(MOST_TASKS);
        Self { stage, bars, each, largest: tasks }
    }

    /// `records` as a percentage of the stage's.
    pub(super) fn share(&self, records: &u64) -> String {
        format!("{:.1}%", 100.0 * *records as f64 / self.stage.flow.records_in.max(1) as f64)
    }
}
