//! What every job binary does with its command line, down to its report and its exit status.

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use clap::{ArgMatches, Command, Parser};
use howdah_check::Outcome;
use howdah_config::{job, output, pasted};
use howdah_runtime::{catch_signals, terminal};

use super::Session;
use super::options::{configuration, side_files, wants_check, with_options, with_two_dashes};
use crate::{Driver, Output};

/// The options of a `D` with those that every job has, as for shell completions or a manual page.
pub fn command<D: Parser>() -> Command {
    with_options(D::command())
}

/// Parses `arguments`, whose first is the program's name, drives a `D`, and reports on stderr.
///
/// It is all that [`main!`](crate::main!) does in the driver, and catches Ctrl-C for the rest of
/// the process. The status is 0 for success, 2 for a bad command line, 5 for a refused input or
/// output, and 1 for any other failure.
pub fn run_command_line<D: Driver + Parser>(arguments: Vec<OsString>) -> ExitCode {
    let mut command = command::<D>();
    let arguments = with_two_dashes(arguments, &command);
    let hint = pasted::hint(&arguments);
    let parsed = command.try_get_matches_from_mut(arguments).and_then(|matches| {
        Ok((D::from_arg_matches(&matches).map_err(|error| error.format(&mut command))?, matches))
    });
    let result = match parsed {
        Ok((_, matches)) if wants_check(&matches) => check::<D>(&matches),
        Ok((driver, matches)) => drive(driver, &matches).map(|()| ExitCode::SUCCESS),
        Err(error) => {
            // The reader may well have gone, as `head` does.
            let _ = error.print();
            hint.filter(|_| error.use_stderr()).into_iter().for_each(terminal::warn);
            return ExitCode::from(error.exit_code() as u8);
        }
    };
    result.unwrap_or_else(|error| {
        hint.into_iter().for_each(terminal::warn);
        terminal::report_error(&error);
        terminal::exit_status(&error)
    })
}

fn check<D: Driver + Parser>(matches: &ArgMatches) -> Result<ExitCode> {
    let config = configuration(matches)?;
    catch_signals()?;
    howdah_check::check(&config, false, &mut |trial| {
        let mut config = config.clone();
        trial.configure(&mut config);
        let mut setup = Session::setup(&config, side_files(&config, matches)?, None)?;
        trial.equip(&mut setup);
        let session = Session::start(&config, setup)?;
        D::from_arg_matches(matches)?.drive(&session)?;
        let record = session.record.take();
        Ok(Outcome { tally: record.tally, printed: record.printed })
    })
}

fn drive<D: Driver + Parser>(driver: D, matches: &ArgMatches) -> Result<()> {
    let start = Instant::now();
    let mut config = configuration(matches)?;
    job::unknown_own(&config).for_each(terminal::warn);
    config.set_default("mapreduce.job.name", crate::records::short_name::<D>());
    let side_files = side_files(&config, matches)?;
    let outputs =
        matches.ids().filter_map(|id| matches.try_get_many::<Output>(id.as_str()).ok()?);
    let destinations =
        outputs.flatten().map(|output| output::destination(&config, &output.directory));
    let destinations = destinations.collect::<Result<Vec<_>>>()?;
    let mut setup =
        Session::setup(&config, side_files, destinations.first().map(|own| &own.directory))?;
    job::attend(&config, &mut setup, "--reducers")?;
    // A driver may run for an hour before it comes to its output.
    for mut destination in destinations {
        // Any directory there may yet prove to be a named output, or a key's.
        destination.is_keyed = true;
        setup.ensure_free(&destination, [].into_iter())?;
    }

    catch_signals()?;
    let session = Session::start(&config, setup)?;
    let mut result = driver.drive(&session);
    let mut record = session.record.take();
    if session.driver.borrow_mut().start_over(&result)? {
        drop(record);
        result = D::from_arg_matches(matches)?.drive(&session);
        record = session.record.take();
    }
    let result = session.driver.into_inner().close(result, &mut record.tally);
    match (&result, &record.last_id) {
        (Ok(()), Some(id)) => {
            terminal::report_success(id, start.elapsed(), &record.outputs, &record.tally)
        }
        (Ok(()), None) => {}
        (Err(_), _) => terminal::report_failure(&record.tally),
    }
    result
}
