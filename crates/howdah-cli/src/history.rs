//! `howdah jobs`, `show`, `logs`, `kill` and `report`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use clap::Subcommand;
use howdah_config::job;
use howdah_runtime::history::{self, Details, JobRecord, StageRecord, State, TaskRecord};
use howdah_runtime::terminal::output;
use serde_json::json;

use crate::clock::{duration, local_time};
use crate::report;

/// How many jobs are listed, unless all are asked for.
const LATEST: usize = 20;

/// Where a command line is cut in that list.
const COMMAND_CHARACTERS: usize = 70;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the latest jobs
    #[command(after_help = "Example:\n  howdah jobs")]
    Jobs {
        /// List all that the history holds
        #[arg(long)]
        all: bool,
    },
    /// Show a job's command, stages and counters
    #[command(after_help = "Examples:\n  howdah show\n  howdah show job_1799061952752_7912 --json")]
    Show {
        /// Its id [default: the latest]
        job: Option<String>,
        /// Print them as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print what a job's tasks have written to stderr
    #[command(after_help = "Examples:\n  howdah logs\n  howdah logs m0")]
    Logs {
        /// Its id [default: the latest]
        job: Option<String>,
        /// One task, such as m3 or r0 [default: all]
        task: Option<String>,
    },
    /// Stop a job that is running
    #[command(after_help = "Example:\n  howdah kill job_1799061952752_7912")]
    Kill {
        /// Its id
        job: String,
    },
    /// Write a page about a job
    #[command(after_help = "Example:\n  howdah report -o job.html")]
    Report {
        /// Its id [default: the latest]
        job: Option<String>,
        /// The HTML file to write
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        let directory = &job::history_directory()?;
        let open = |id: Option<String>| {
            let job = history::choose(directory, id.as_deref())?;
            history::details(directory, &job).map(|details| (job, details))
        };
        match self {
            Self::Jobs { all } => list(history::all(directory)?, all),
            Self::Show { job, json: false } => {
                open(job).map(|(job, details)| show(&job, &details))?
            }
            Self::Show { job, json: true } => {
                open(job).map(|(job, details)| show_json(&job, details))?
            }
            Self::Logs { job: Some(task), task: None } if !task.starts_with("job_") => {
                logs(&open(None)?.1, Some(&task))?
            }
            Self::Logs { job, task } => logs(&open(job)?.1, task.as_deref())?,
            Self::Kill { job } => kill(directory, &job)?,
            Self::Report { job, output } => {
                let (job, details) = open(job)?;
                fs_err::write(output, report::render(&job, &details)?)?;
            }
        }
        Ok(())
    }
}

fn list(mut jobs: Vec<JobRecord>, is_all: bool) {
    jobs.sort_by_key(|job| job.start);
    let row = |[id, state, start, time, command]: [&str; 5]| {
        output(format_args!("{id:22}  {state:9}  {start:19}  {time:>9}  {command}"))
    };
    row(["JOB", "STATE", "STARTED", "TIME", "COMMAND"]);
    for (_, job) in jobs.iter().enumerate().filter(|(index, job)| {
        is_all || index + LATEST >= jobs.len() || job.state == State::Running
    }) {
        // The program's directory says nothing.
        let program = job.command.split(' ').next().unwrap_or_default();
        let command = if program.is_empty() {
            &job.name
        } else {
            &job.command[program.rfind('/').map_or(0, |at| at + 1)..]
        };
        let command: String =
            command.replace(['\n', '\t'], " ").chars().take(COMMAND_CHARACTERS).collect();
        row([&job.id, &job.state.to_string(), &local_time(job.start), &duration(job), &command]);
    }
}

fn show(job: &JobRecord, details: &Details) {
    let [map, reduce] = job.percents;
    let progress = if job.state == State::Running {
        format!(", map {map}% reduce {reduce}%")
    } else {
        String::new()
    };
    output(format_args!("{} {}{progress}", job.id, job.state));
    let facts = [
        ("Name", &job.name),
        ("Command", &job.command),
        ("Directory", &job.directory),
        ("Started", &local_time(job.start)),
        ("Took", &duration(job)),
    ];
    for (name, value) in facts.into_iter().filter(|fact| !fact.1.is_empty()) {
        output(format_args!("{name}: {value}"));
    }
    output("Stages:");
    for stage in &details.stages {
        let (flow, kept) = (
            stage.flow,
            if stage.kept > 0 { format!(" ({} kept)", stage.kept) } else { String::new() },
        );
        output(format_args!(
            "\t{} {}: {} tasks{kept}, {:.2} s; read {} records, {}; wrote {} records, {}",
            stage.number + 1,
            stage.kind(),
            stage.task_count,
            stage.seconds(),
            flow.records_in,
            ByteSize(flow.bytes_in),
            flow.records_out,
            ByteSize(flow.bytes_out)
        ));
    }
    output(&job.counters);
    job.summary.iter().for_each(output);
    job.error.iter().for_each(|error| output(format_args!("Error: {error}")));
}

fn show_json(job: &JobRecord, details: Details) {
    let mut counters: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for (group, name, value) in job.counters.iter() {
        counters.entry(group.trim_end()).or_default().insert(name, value);
    }
    let stage = |stage: &StageRecord| {
        json!({
            "kind": stage.kind(),
            "tasks": stage.task_count,
            "kept": stage.kept,
            "seconds": stage.seconds(),
            "records_in": stage.flow.records_in,
            "bytes_in": stage.flow.bytes_in,
            "records_out": stage.flow.records_out,
            "bytes_out": stage.flow.bytes_out,
            "heaviest_keys": stage.heaviest_keys(),
        })
    };
    let failures = details.failures.iter().map(|own| {
        let task = details.stages.get(own.stage).map(|stage| stage.task_name(own.task.number));
        json!({ "stage": own.stage + 1, "task": task, "attempt": own.attempt, "message": own.message })
    });
    let all = json!({
        "id": job.id,
        "state": job.state.to_string(),
        "name": job.name,
        "command": job.command,
        "directory": job.directory,
        "start": job.start,
        "end": job.end,
        "error": job.error,
        "summary": job.summary,
        "counters": counters,
        "stages": Vec::from_iter(details.stages.iter().map(stage)),
        "failures": Vec::from_iter(failures),
        "settings": details.settings,
    });
    // JSON leaves some control characters as they are, which `output` would spell in Rust's way.
    let escape = |own: char| {
        if own.is_control() && own != '\n' { format!("\\u{:04x}", own as u32) } else { own.into() }
    };
    output(format!("{all:#}").chars().map(escape).collect::<String>());
}

fn logs(details: &Details, task: Option<&str>) -> Result<()> {
    // Hadoop's ids, such as task_1_2_m_000003, name tasks too.
    let wanted = task.map(|task| match task.split('_').collect::<Vec<_>>()[..] {
        [_, _, _, kind, number, ..] => format!("{kind}{}", number.parse().unwrap_or(u32::MAX)),
        _ => task.to_owned(),
    });
    let (mut is_found, mut is_empty) = (task.is_none(), true);
    for stage in &details.stages {
        let failed = details.failures.iter().filter(|own| own.stage == stage.number);
        let failed = failed.map(|own| (&own.task, format!("attempt {} has failed", own.attempt)));
        let mut all: Vec<(&TaskRecord, _)> =
            failed.chain(stage.tasks.iter().map(|own| (own, own.input.clone()))).collect();
        all.sort_by_key(|own| own.0.number);
        all.retain(|own| {
            wanted.as_ref().is_none_or(|wanted| *wanted == stage.task_name(own.0.number))
        });
        is_found |= !all.is_empty();
        for (task, note) in all.iter().filter(|own| !own.0.stderr.is_empty()) {
            let (name, comma) =
                (stage.task_name(task.number), if note.is_empty() { "" } else { ", " });
            output(format_args!(
                "==> {name} of stage {}{comma}{note} <==\n{}",
                stage.number + 1,
                task.stderr.trim_end()
            ));
            is_empty = false;
        }
    }
    ensure!(
        is_found,
        "no task {} of this job has ended; tasks are named m0, m1, r0 and so on",
        task.unwrap_or_default()
    );
    if is_empty {
        howdah_runtime::terminal::print("Nothing was written to stderr.");
    }
    Ok(())
}

fn kill(directory: &Path, id: &str) -> Result<()> {
    let job = history::choose(directory, Some(id))?;
    let state = history::kill(directory, &job)?;
    ensure!(
        job.state == State::Running && state == State::Killed,
        "{id} has ended already, as {state}"
    );
    output(format_args!("Killed {id}"));
    Ok(())
}
