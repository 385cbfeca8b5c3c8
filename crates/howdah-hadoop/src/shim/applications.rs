//! `yarn application -list`, `-status` and `-kill`: the list of jobs in YARN's words.

use std::ffi::OsString;

use anyhow::{Context, Result, bail};
use howdah_config::job;
use howdah_runtime::history::{self, JobRecord, State};
use howdah_runtime::terminal::output;

use super::jobs::print_row;

/// Runs the command in `arguments`.
pub fn run(arguments: &[OsString]) -> Result<()> {
    let directory = job::history_directory()?;
    let words: Vec<_> = arguments.iter().map(|word| word.to_str().unwrap_or_default()).collect();
    let find = |id: &str| {
        history::find(&directory, &id.replacen("application_", "job_", 1))?
            .with_context(|| format!("Application with id '{id}' doesn't exist in RM."))
    };
    match words[..] {
        ["-status", id] => describe(&find(id)?),
        ["-kill", id] if find(id)?.state != State::Running => {
            output(format_args!("Application {id} has already finished "));
        }
        ["-kill", id] => {
            output(format_args!("Killing application {id}"));
            history::kill(&directory, &find(id)?)?;
        }
        _ if words.contains(&"-list") => {
            let states = words.iter().skip_while(|word| **word != "-appStates").nth(1);
            list(history::all(&directory)?, &states.unwrap_or(&"RUNNING").to_ascii_uppercase());
        }
        _ => bail!("Usage: application -list [-appStates STATE,...] | -status ID | -kill ID"),
    }
    Ok(())
}

fn list(mut jobs: Vec<JobRecord>, states: &str) {
    jobs.retain(|job| states.split(',').any(|state| state == "ALL" || state == facts(job)[5]));
    output(format_args!(
        "Total number of applications (application-types: [], states: [{states}] and tags: []):{}",
        jobs.len()
    ));
    let widths = [30, 20, 20, 10, 10, 18, 18, 15, 35];
    print_row(HEADINGS, widths);
    for job in &jobs {
        print_row(facts(job).each_ref().map(String::as_str), widths);
    }
}

fn describe(job: &JobRecord) {
    output("Application Report : ");
    for (heading, fact) in HEADINGS.iter().zip(facts(job)) {
        output(format_args!("\t{heading} : {fact}"));
    }
}

const HEADINGS: [&str; 9] = [
    "Application-Id",
    "Application-Name",
    "Application-Type",
    "User",
    "Queue",
    "State",
    "Final-State",
    "Progress",
    "Tracking-URL",
];

/// What stands under each of the headings.
fn facts(job: &JobRecord) -> [String; 9] {
    let (state, final_state) = match job.state {
        State::Running => ("RUNNING", "UNDEFINED"),
        State::Succeeded => ("FINISHED", "SUCCEEDED"),
        State::Failed => ("FINISHED", "FAILED"),
        State::Killed => ("KILLED", "KILLED"),
    };
    let id = job.id.replacen("job_", "application_", 1);
    let progress = format!("{}%", job.percents[0].midpoint(job.percents[1]));
    [&id, &job.name, "MAPREDUCE", &job.user, &job.queue, state, final_state, &progress, "N/A"]
        .map(str::to_owned)
}
