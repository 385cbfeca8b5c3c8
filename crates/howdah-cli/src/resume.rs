//! `howdah resume`, `howdah debug` and `howdah clean`.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::ops::Range;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use howdah_config::{own, paths, resume};
use howdah_io::Location;
use howdah_runtime::resume::{Purpose, Unfinished};
use howdah_runtime::terminal;

#[derive(Args)]
pub(crate) struct Resume {
    /// The id that the job has printed [default: the latest that has not succeeded]
    job: Option<String>,
    /// A secret that the job had, or a property to change
    #[arg(short = 'D', long, visible_aliases = ["jobconf", "spark-conf"], value_name = "NAME=VALUE")]
    define: Vec<String>,
    /// A secret variable that the job had
    #[arg(long, value_name = "NAME=VALUE")]
    cmdenv: Vec<String>,
    /// Memory for Howdah's processes from now on, such as 256M
    #[arg(long, value_name = "SIZE")]
    memory: Option<String>,
    /// The most tasks to run at once from now on
    #[arg(long, value_name = "N")]
    jobs: Option<String>,
    /// Another place for scratch files; all that was kept is then made again
    #[arg(long, value_name = "DIR")]
    work_dir: Option<String>,
    /// A failure may have advised it, for the job's own command line
    #[arg(long, hide = true)]
    files: Option<String>,
}

#[derive(Args)]
pub(crate) struct Debug {
    #[command(flatten)]
    job: Resume,
    /// Replay only the task's records with these numbers, counted from 0
    #[arg(long, value_name = "START..END,...", value_delimiter = ',', value_parser = parse_range)]
    only: Option<Vec<Range<u64>>>,
}

#[derive(Args)]
pub(crate) struct Clean {
    /// The one job to clean up after [default: all that have ended]
    job: Option<String>,
}

impl Debug {
    pub(crate) fn run(mut self) -> Result<ExitCode> {
        if let Some(ranges) = &mut self.only {
            ranges.retain(|range| !range.is_empty());
            ensure!(
                ranges.is_sorted_by(|a, b| a.end <= b.start),
                "the ranges of --only must be in order"
            );
        }
        self.job.run(Purpose::Debug(self.only))
    }
}

fn parse_range(text: &str) -> Result<Range<u64>> {
    let (start, end) = text.split_once("..").context("write START..END")?;
    Ok(start.parse()?..end.parse()?)
}

impl Resume {
    pub(crate) fn run(self, purpose: Purpose) -> Result<ExitCode> {
        ensure!(
            self.files.is_none(),
            "every task would see another file, so start the job anew, with -files"
        );
        let mut job = Unfinished::find(&resume::cards()?, self.job.as_deref())?;
        if purpose != Purpose::Resume {
            job.ensure_task_failed()?;
        }
        let (invocation, mut given) = (job.invocation(), HashMap::new());
        let work_dir = self.work_dir.map(|name| match name.contains("://") {
            true => Ok(name),
            false => std::path::absolute(name).map(|path| path.display().to_string()),
        });
        let own = [
            (own::MEMORY, self.memory),
            (own::JOBS, self.jobs),
            (own::WORK_DIR, work_dir.transpose()?),
        ];
        let own = own.iter().filter_map(|(name, value)| Some(Ok((*name, value.as_deref()?))));
        for setting in self.define.iter().map(|text| split(text)).chain(own) {
            let (name, value) = setting?;
            given.insert(name, value);
            if !invocation.secrets.iter().any(|own| own == name) {
                let stored = resume::without_secret(invocation, name, value);
                invocation.settings.retain(|own| own.0 != name);
                invocation.settings.push((name.to_owned(), stored));
            }
        }
        for setting in &self.cmdenv {
            let (name, value) = split(setting)?;
            ensure!(
                invocation.secrets.iter().any(|own| own == name),
                "the job has no secret {name}; to change another variable, start it anew"
            );
            given.insert(name, value);
        }
        let secrets =
            invocation.secrets.iter().map(|name| secret(name, given.get(&**name).copied()));
        let secrets = secrets.collect::<Result<_>>()?;
        match job.go_on(purpose, secrets, (paths::HOME_VARIABLE, paths::home()?))? {}
    }
}

impl Clean {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let scratch = Location::new(std::env::temp_dir())?;
        let results =
            howdah_runtime::resume::clean(&resume::cards()?, &scratch, self.job.as_deref())?;
        if results.is_empty() {
            terminal::output("Nothing is kept.");
        }
        for result in &results {
            result.as_ref().map_or_else(terminal::report_error, terminal::output);
        }
        Ok(u8::from(results.iter().any(Result::is_err)).into())
    }
}

fn split(setting: &str) -> Result<(&str, &str)> {
    setting.split_once('=').context("-D and -cmdenv need NAME=VALUE")
}

/// The value of the secret `name`: as it was `given`, as a variable has it, or as the user types
/// it.
fn secret(name: &str, given: Option<&str>) -> Result<String> {
    let announce =
        |_: &String| terminal::inform(format_args!("Taking {name} from the environment"));
    match given.map(str::to_owned).or_else(|| std::env::var(name).ok().inspect(announce)) {
        Some(value) => Ok(value),
        None if std::io::stdin().is_terminal() => {
            Ok(rpassword::prompt_password(terminal::visible(format_args!("{name}: ")))?)
        }
        None => bail!(
            "{name} is a secret, and was not stored; give it again with -D {name}=VALUE or -cmdenv {name}=VALUE, or in a variable of that name"
        ),
    }
}
