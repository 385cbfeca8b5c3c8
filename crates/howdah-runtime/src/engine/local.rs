//! The local engine: each task is one child process of the driver.

use std::collections::HashMap;
use std::sync::mpsc;

use anyhow::{Context, Result};

use super::process::AttemptProcess;
use super::{Engine, Observer, PATIENCE, Resources, Work};
use crate::attempt::{Ending, Pass};

/// A long job still ends in tasks of bounded length.
const HEAVIEST_TASK: u64 = 4 << 30;

pub(super) struct Local(pub(super) Resources);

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
        for ending in running.into_values().flat_map(AttemptProcess::end) {
            observer.count(ending.begun, 0);
        }
        result
    }
}

impl Local {
    fn keep_busy(
        &self,
        Work { kind, pass, mut briefing, scratch }: Work<'_>,
        observer: &mut dyn Observer,
        running: &mut HashMap<usize, AttemptProcess>,
    ) -> Result<()> {
        let (tasks, (sender, exits)) = (&pass.tasks, mpsc::channel());
        let shares = self.0.divide(tasks.len());
        let mut waiting: Vec<usize> = (0..tasks.len()).rev().collect();
        waiting.sort_by_key(|&task| tasks[task].cost);
        let (mut done, total) = (0, tasks.iter().map(|task| task.cost).sum::<u64>());
        for _ in tasks {
            while shares.may_start(running.len(), waiting.len())
                && let Some(task) = waiting.pop()
            {
                briefing.task = task;
                let (directory, sender) = (scratch.child(pass.task_name(task)), sender.clone());
                let on_exit = move || sender.send(task).unwrap_or(());
                running
                    .insert(task, AttemptProcess::start(kind, directory, &briefing, &[], on_exit)?);
            }
            let task = loop {
                observer.check()?;
                if let Ok(task) = exits.recv_timeout(PATIENCE) {
                    break task;
                }
            };
            let Ending { begun, outcome } =
                running.remove(&task).context("a task ended twice")?.end()?;
            observer.count(begun, 0);
            observer.ended(task, begun, outcome)?;
            if pass.directory.is_remote() {
                crate::work_dir::discard(&scratch.child(pass.task_name(task)));
            }
            done += tasks[task].cost;
            observer.progress(done as f64 / total as f64);
        }
        Ok(())
    }
}
