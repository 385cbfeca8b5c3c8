//! `job -list`, `-status`, `-counter` and `-kill`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use howdah_config::job;
use howdah_runtime::history::{self, JobRecord, State};
use howdah_runtime::terminal::output;

use super::BAD_USAGE;
use crate::command_line::CommandLine;

/// Runs the command in `arguments`, and returns Hadoop's exit status.
pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let directory = job::history_directory()?;
    let (command, id) = match CommandLine::parse_generic(arguments)?.1[..] {
        ["-list", ref scope @ ..] if matches!(scope, [] | ["all"]) => {
            let mut jobs = history::all(&directory)?;
            jobs.retain(|job| !scope.is_empty() || job.state == State::Running);
            list(&jobs);
            return Ok(ExitCode::SUCCESS);
        }
        [command @ ("-status" | "-kill"), id] => (command, id),
        ["-counter", id, group, name] => {
            let value =
                history::find(&directory, id)?.and_then(|job| job.counters.get(group, name));
            output(
                value.with_context(|| format!("{id} has ended with no counter {group}, {name}"))?,
            );
            return Ok(ExitCode::SUCCESS);
        }
        _ => bail!("Usage: job -list [all] | -status ID | -counter ID GROUP NAME | -kill ID"),
    };
    let refusal = match history::find(&directory, id)? {
        None => format!("Could not find job {id}"),
        Some(job) if command == "-status" => {
            describe(&job);
            return Ok(ExitCode::SUCCESS);
        }
        Some(job) => match history::kill(&directory, &job)? {
            State::Killed if job.state == State::Running => {
                output(format_args!("Killed job {id}"));
                return Ok(ExitCode::SUCCESS);
            }
            State::Succeeded => {
                format!("Could not kill the job {id}, as it has already succeeded.")
            }
            State::Failed => {
                format!("Could not mark the job {id} as killed, as it has already failed.")
            }
            _ => format!("The job {id} has already been killed."),
        },
    };
    output(refusal);
    Ok(BAD_USAGE.into())
}

/// The first seven of Hadoop's columns. The others are about containers.
fn list(jobs: &[JobRecord]) {
    let row = |cells: [&str; 7]| print_row(cells, [23, 20, 10, 14, 12, 12, 10]);
    output(format_args!("Total jobs:{}", jobs.len()));
    row(["JobId", "JobName", "State", "StartTime", "UserName", "Queue", "Priority"]);
    for job in jobs {
        let name: String = job.name.chars().take(20).collect();
        row([
            &job.id,
            &name,
            &job.state.to_string(),
            &job.start.to_string(),
            &job.user,
            &job.queue,
            "DEFAULT",
        ]);
    }
}

pub(super) fn print_row<const N: usize>(cells: [&str; N], widths: [usize; N]) {
    let pad =
        |(cell, width): (&&str, usize)| format!("{:>width$}", cell.replace(['\t', '\n'], " "));
    output(cells.iter().zip(widths).map(pad).collect::<Vec<_>>().join("\t"));
}

fn describe(job: &JobRecord) {
    let [map, reduce] = job.percents.map(|percent| f32::from(percent) / 100.0);
    output(format_args!(
        "\nJob: {}\nmap() completion: {map:?}\nreduce() completion: {reduce:?}\nJob state: {}\n{}",
        job.id, job.state, job.counters
    ));
}
