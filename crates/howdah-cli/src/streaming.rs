//! `howdah streaming`: runs the job, and says how it went.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, bail};
use howdah_check::Outcome;
use howdah_hadoop::command_line::{self, Caller, CommandLine};
use howdah_hadoop::streaming::{Submission, typed_bytes_tools};
use howdah_runtime::{Driver, Tally, catch_signals, terminal};

pub(crate) const CHECK_EPILOGUE: &str = "\
It takes the options of `howdah streaming`, and writes no output. It exits with 0 if the answer
holds. Else it says what that depends on, and exits with 1.

Example:
  howdah check -input sample -mapper mapper.py -reducer reducer.py";

fn check_help() -> String {
    format!(
        "Runs a Streaming job on a sample in the ways that a cluster may.\n\n\
         Usage: howdah check -input PATH [-mapper COMMAND] [-reducer COMMAND] [OPTIONS]\n\n\
         {CHECK_EPILOGUE}"
    )
}

pub(crate) fn main(arguments: &[OsString], caller: Caller) -> ExitCode {
    let command = arguments.first().map(|word| word.to_ascii_lowercase()).unwrap_or_default();
    let result = match command.to_str() {
        Some(tool @ ("dumptb" | "loadtb")) => run_tool(tool, &arguments[1..], caller),
        Some("streamjob") => run_job(&arguments[1..], caller),
        _ => run_job(arguments, caller),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    howdah_config::pasted::hint(arguments).into_iter().for_each(terminal::warn);
    terminal::report_error(&error);
    if terminal::is_failure(&error) {
        terminal::print("Streaming Command Failed!");
    }
    terminal::exit_status(&error)
}

/// `howdah check`.
pub(crate) fn check(arguments: &[OsString]) -> Result<ExitCode> {
    let line = CommandLine::parse(arguments)?;
    if line.wants_help() {
        terminal::output(check_help());
        return Ok(ExitCode::SUCCESS);
    }
    let config = line.properties(Caller::Howdah)?;
    let mut has_warned = false;
    catch_signals()?;
    howdah_check::check(&config, Submission::has_fixed_partitions(&line, &config)?, &mut |trial| {
        let Submission { mut plan, setup, warnings, .. } =
            Submission::new(&line, Caller::Howdah, Some(trial))?;
        let mut outcome = Outcome::default();
        Driver::new(setup)?.run(&mut plan, &mut outcome.tally, |_| Ok(()))?;
        if !std::mem::replace(&mut has_warned, true) {
            warnings.iter().chain(&outcome.tally.warnings).for_each(terminal::warn);
        }
        Ok(outcome)
    })
}

fn run_tool(tool: &str, arguments: &[OsString], caller: Caller) -> Result<()> {
    let (generic, words) = CommandLine::parse_generic(arguments)?;
    let ([name], config) = (&words[..], generic.properties(caller)?) else {
        bail!("{tool} takes one path")
    };
    if tool == "loadtb" {
        return typed_bytes_tools::load(&config, name, io::stdin().lock());
    }
    // The reader may well have gone, as `head` does.
    let is_closed_pipe = |error: &io::Error| error.kind() == ErrorKind::BrokenPipe;
    let result = typed_bytes_tools::dump(&config, name, io::stdout().lock());
    result.or_else(|error| {
        if error.downcast_ref().is_some_and(is_closed_pipe) { Ok(()) } else { Err(error) }
    })
}

fn run_job(arguments: &[OsString], caller: Caller) -> Result<()> {
    let start = Instant::now();
    let line = CommandLine::parse(arguments)?;
    if line.wants_help() {
        terminal::output(command_line::help());
        return Ok(());
    }
    let Submission { mut plan, setup, warnings, details } = Submission::new(&line, caller, None)?;
    warnings.iter().for_each(terminal::warn);
    details.iter().for_each(terminal::print_hiding);

    catch_signals()?;
    let mut tally = Tally::default();
    let mut driver = Driver::new(setup)?;
    let result = driver.run(&mut plan, &mut tally, |_| Ok(()));
    let result = driver.close(result, &mut tally);
    let output = [plan.destinations[0].directory.clone()];
    match result {
        Ok(()) => terminal::report_success(&plan.id, start.elapsed(), &output, &tally),
        Err(_) => terminal::report_failure(&tally),
    }
    result
}
