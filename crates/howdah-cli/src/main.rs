//! The `howdah` command.

mod clock;
mod commands;
mod example;
mod history;
mod new;
mod reference;
mod report;
mod resume;
mod shim;
mod streaming;

use std::process::ExitCode;

use howdah_hadoop::command_line::Caller;
use howdah_hadoop::streaming::Streaming;
use howdah_runtime::resume::Purpose;
use howdah_runtime::terminal;

use commands::{Command, Unparsed};

fn main() -> ExitCode {
    howdah_runtime::serve::<Streaming>(|task| task.run(&task.plan.program));
    howdah_examples::serve_tasks();
    let done = |()| ExitCode::SUCCESS;
    let result = match Command::parse_own() {
        Command::New(new) => new.run().map(done),
        Command::Streaming(Unparsed { arguments }) => {
            Ok(streaming::main(&arguments, Caller::Howdah))
        }
        Command::Check(Unparsed { arguments }) => streaming::check(&arguments),
        Command::Example(Unparsed { arguments }) => Ok(example::main(arguments)),
        Command::History(command) => command.run().map(done),
        Command::Debug(debug) => debug.run(),
        Command::Resume(resume) => resume.run(Purpose::Resume),
        Command::Clean(clean) => clean.run(),
        Command::Fs(Unparsed { arguments }) => {
            Ok(howdah_hadoop::fs::main(&arguments, Caller::Howdah))
        }
        Command::Shim(shim) => Ok(shim.main()),
        Command::Completions { shell } => {
            reference::completions(shell).map(terminal::output).map(done)
        }
        Command::Man => reference::manual_page().map(terminal::output).map(done),
    };
    result.unwrap_or_else(|error| {
        terminal::report_error(&error);
        terminal::exit_status(&error)
    })
}
