//! The local engine: each task is one child process of the driver.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::mpsc;

use anyhow::{Context, Result};

use super::process::AttemptProcess;
use super::{Engine, EngineChoice, FailurePlace, Observer, PATIENCE, Resources, Work};
use crate::attempt::{Ending, Pass};
use crate::work_dir;

/// A long job still ends in tasks of bounded length.
const HEAVIEST_TASK: u64 = 4 << 30;

struct Local(Resources);

impl From<Resources> for EngineChoice {
    fn from(resources: Resources) -> Self {
        let create = Box::new(move |_: &_| Box::new(Local(resources)) as _);
        Self { has_nodes: false, resources: resources.to_string(), create }
    }
}

impl Engine for Local {
    fn slots(&self) -> usize {
        self.0.cores()
    }

    fn heaviest_task(&self, _: u64) -> u64 {
        HEAVIEST_TASK
    }

    fn equip(&self, pass: &mut Pass) {
        pass.memory = self.0.divide(pass.tasks.len()).memory_each;
        let total = pass.tasks.iter().map(|task| task.cost).sum();
        pass.tasks.iter_mut().for_each(|task| task.threads = self.0.threads_for(task.cost, total));
    }

    fn run(&mut self, work: Work<'_>, observer: &mut dyn Observer) -> Result<()> {
        let mut running = HashMap::new();
        let result = self.keep_busy(work, observer, &mut running);
        for ending in running.into_values().flat_map(|(_, process)| process.end()) {
            observer.count(ending.trail.begun, 0);
        }
        result
    }
}

/// Some units of a task, or at first all, that wait for an attempt.
struct Piece {
    task: usize,
    units: Range<usize>,
    failures: u32,
}

impl Piece {
    /// What is to be run after it has failed at `unit`, the most urgent last.
    ///
    /// That unit goes alone, so that each has attempts of its own. Those before it are halved, so
    /// that a failure that always comes late costs no more than n log n.
    fn split_at(self, unit: usize) -> impl Iterator<Item = Self> {
        let Self { task, units: Range { start, end }, failures } = self;
        let middle = start.midpoint(unit);
        [(unit + 1..end, 0), (middle..unit, 0), (start..middle, 0), (unit..unit + 1, failures + 1)]
            .into_iter()
            .filter(|(units, _)| !units.is_empty())
            .map(move |(units, failures)| Self { task, units, failures })
    }
}

impl Local {
    fn keep_busy(
        &self,
        Work { kind, pass, mut briefing, scratch, .. }: Work<'_>,
        observer: &mut dyn Observer,
        running: &mut HashMap<String, (Piece, AttemptProcess)>,
    ) -> Result<()> {
        let (tasks, (sender, exits)) = (&pass.tasks, mpsc::channel());
        let shares = self.0.divide(tasks.len());
        let whole = |task: usize| Piece { task, units: tasks[task].units.clone(), failures: 0 };
        let mut waiting: Vec<_> = (0..tasks.len()).rev().map(whole).collect();
        waiting.sort_by_key(|piece| tasks[piece.task].cost);
        let (mut done, total) = (0, tasks.iter().map(|task| task.cost).sum::<u64>());
        let mut started = 0;
        while !(waiting.is_empty() && running.is_empty()) {
            while shares.may_start(running.len(), waiting.len())
                && let Some(piece) = waiting.pop()
            {
                (briefing.task, briefing.failures) = (piece.task, piece.failures);
                briefing.units = Some(piece.units.clone());
                started += 1;
                let name = pass.directory.attempt_name(piece.task, started);
                let (sender, ended) = (sender.clone(), name.clone());
                let on_end = move || sender.send(ended).unwrap_or(());
                let process =
                    AttemptProcess::start(kind, &scratch.child(&name), &briefing, &[], on_end)?;
                running.insert(name, (piece, process));
            }
            let name = loop {
                observer.check()?;
                let pulses: Vec<_> = running.values().map(|(_, process)| process.pulse()).collect();
                let cost = |(piece, _): &(Piece, _)| {
                    tasks[piece.task].narrowed(piece.units.clone()).cost as f64
                };
                let partly: f64 =
                    running.values().zip(&pulses).map(|(own, pulse)| cost(own) * pulse.share).sum();
                observer.progress((done as f64 + partly) / total as f64, &pulses);
                if let Ok(name) = exits.recv_timeout(PATIENCE) {
                    break name;
                }
            };
            let (piece, process) = running.remove(&name).context("a task ended twice")?;
            let Ending { trail, outcome } = process.end()?;
            observer.count(trail.begun, 0);
            if outcome.is_err() || pass.directory.0.is_remote() {
                work_dir::discard(&scratch.child(&name));
            }
            match outcome {
                Ok(report) => {
                    observer.vouch()?;
                    work_dir::store(&pass.directory.receipt(&name), &report)?;
                    observer.accept(piece.task, report);
                    done += tasks[piece.task].narrowed(piece.units).cost;
                }
                Err(failure) => {
                    pass.discard_attempt(&name);
                    let failures = piece.failures + 1;
                    let place =
                        FailurePlace { first: piece.units.start, trail, failures, is_final: false };
                    let unit = place.unit();
                    observer.fail(place, failure)?;
                    match pass.is_merge {
                        true => waiting.push(Piece { failures, ..piece }),
                        false => waiting.extend(piece.split_at(unit)),
                    }
                }
            }
        }
        Ok(())
    }
}
