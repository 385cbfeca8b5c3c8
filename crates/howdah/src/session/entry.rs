//! The way into a typed job for a process that is one of its tasks. Only the macros call it.

use std::any::type_name;

use anyhow::{Context, Result, ensure};
use howdah_runtime::Task;

use super::survey::Survey;
use crate::Job;
use crate::code::{DIFFERENT_FLOW, TypedCode};
use crate::codec::Form;
use crate::failure;
use crate::flow::{Flow, Place};

/// A type of job that this binary can run the tasks of.
#[derive(Clone, Copy)]
pub struct Entry {
    name: &'static str,
    run: fn(&Task<TypedCode>) -> Result<()>,
}

impl Entry {
    pub(crate) fn of<J: Job>() -> Self {
        Self { name: type_name::<J>(), run: run::<J> }
    }
}

/// If this process is a task of a typed job, runs it and exits.
pub fn serve(entries: &[Option<Entry>]) {
    howdah_runtime::serve(|task: &Task<TypedCode>| {
        let name = &task.plan.program.job;
        let mut entries = entries.iter().flatten().copied().chain([Entry::of::<Survey>()]);
        let entry = entries.find(|entry| entry.name == name).with_context(|| {
            format!("a task cannot find the job {name}; add it to the list in howdah::main! or howdah::tests!")
        })?;
        // `define` finds here what it would on a cluster: the shipped files, and nothing else.
        std::env::set_current_dir(task.shared_directory())?;
        failure::catch(|| (entry.run)(task))
    });
}

fn run<J: Job>(task: &Task<TypedCode>) -> Result<()> {
    let job: J = Form::of::<J>().decode(&task.plan.program.parameters)?;
    let define = |flow: &Flow<'_>| {
        job.define(flow).context(
            "`define` failed in a task, which has only the job's fields, settings and cached files",
        )
    };
    let (draft, _) = Flow::run(Place::Task(task), define)?;
    ensure!(draft.signature() == task.plan.program.signature, DIFFERENT_FLOW);
    Ok(())
}
