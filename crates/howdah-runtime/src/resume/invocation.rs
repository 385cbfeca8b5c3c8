//! How a driver's process was started, and how it is started again.

use std::env;
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Error, Result};
use howdah_io::secrets;
use serde::{Deserialize, Serialize};

/// It holds a [`Request`].
const VARIABLE: &str = "HOWDAH_RESUME";

/// A command line without its secrets.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    program: OsString,
    directory: OsString,
    /// What followed the program's name.
    pub arguments: Vec<OsString>,
    /// The few variables that say where things are, whether they were set or not.
    pub variables: Vec<(String, Option<OsString>)>,
    /// Properties that `howdah resume` was given, and that beat all others.
    pub settings: Vec<(String, String)>,
    /// The names of the secrets, whose values are [references](Self::refer_to) in the above.
    pub secrets: Vec<String>,
}

/// What a process is told that is to go on with a job.
#[derive(Serialize, Deserialize)]
pub struct Request {
    /// Its scripts inherit the variable, and may start jobs of their own.
    process: u32,
    pub(super) id: String,
    /// Those of the invocation.
    pub settings: Vec<(String, String)>,
    pub(super) secrets: Vec<String>,
    /// What for.
    pub purpose: Purpose,
}

/// Why a job is started again.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    /// To complete it.
    Resume,
    /// To find the records that make a task fail, or else to try those with these numbers.
    Debug(Option<Vec<Range<u64>>>),
}

impl Request {
    /// That of this process, if it has one.
    pub fn own() -> Option<Self> {
        let request: Self = serde_json::from_str(&env::var(VARIABLE).ok()?).ok()?;
        (request.process == std::process::id()).then_some(request)
    }
}

impl Invocation {
    /// This program in this directory, as yet without arguments.
    pub fn here() -> Result<Self> {
        let (program, directory) = (env::current_exe()?.into(), env::current_dir()?.into());
        Ok(Self { program, directory, ..Self::default() })
    }

    /// Adds the secret `name`, and returns what expands to its value in a resumed job.
    pub fn refer_to(&mut self, name: &str) -> String {
        let index = self.secrets.iter().position(|own| own == name).unwrap_or_else(|| {
            self.secrets.push(name.to_owned());
            self.secrets.len() - 1
        });
        reference(index)
    }

    /// One of its arguments, as users see it.
    pub fn shown(&self, word: &OsStr) -> String {
        let references = (0..self.secrets.len()).map(reference);
        references
            .fold(secrets::hide(word.display()), |word, own| word.replace(&own, secrets::HIDDEN))
    }

    /// Runs it in the place of this process, to go on with the job `id`.
    pub(super) fn exec(
        &self,
        id: &str,
        purpose: Purpose,
        secrets: Vec<String>,
        home: (&str, PathBuf),
    ) -> Error {
        let (process, settings) = (std::process::id(), self.settings.clone());
        let request = serde_json::json!(Request {
            process,
            id: id.to_owned(),
            settings,
            purpose,
            secrets: self.secrets.clone()
        });
        let mut command = Command::new(&self.program);
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.envs((0..).map(secret_variable).zip(secrets)).env(VARIABLE, request.to_string());
        command.current_dir(&self.directory).env("PWD", &self.directory).envs([home]);
        let (program, directory) = (self.program.display(), self.directory.display());
        Error::new(command.args(&self.arguments).exec())
            .context(format!("cannot run {program} in {directory}, as {id} did"))
    }
}

fn reference(index: usize) -> String {
    format!("${{env.{}}}", secret_variable(index))
}

fn secret_variable(index: usize) -> String {
    format!("HOWDAH_SECRET_{index}")
}
