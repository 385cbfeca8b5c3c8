//! The environment variables that Hadoop gives a script.

use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;
use howdah_config::{Configuration, own, paths, resume, shipping};
use howdah_io::secrets;
use howdah_runtime::resume::Recipe;
use howdah_runtime::{Secrets, Unit};
use serde::{Deserialize, Serialize};

/// Linux starts no program that has a longer `NAME=value`.
const MAX_VARIABLE_BYTES: usize = (128 << 10) - 1;

/// What a job adds to the environment that it inherits. The inherited part is never stored.
#[derive(Serialize, Deserialize)]
pub(crate) struct Environment {
    pub(crate) properties: Configuration,
    /// From `-cmdenv`, in order.
    pub(crate) variables: Vec<(String, String)>,
    /// `stream.jobconf.truncate.limit`, in characters.
    pub(crate) truncate_at: Option<usize>,
}

impl Environment {
    /// The values of its secret variables, in order, and then its secret properties.
    pub(crate) fn take_secrets(&mut self) -> Secrets {
        let variables =
            self.secret_variables().map(|(name, value)| (name.clone(), std::mem::take(value)));
        let mut taken: Secrets = variables.inspect(|(_, value)| secrets::note(value)).collect();
        taken.extend(self.properties.take_secrets());
        taken
    }

    pub(crate) fn restore(&mut self, taken: Secrets) {
        let mut taken = taken.into_iter();
        self.secret_variables().zip(&mut taken).for_each(|(own, whole)| *own = whole);
        taken.for_each(|(name, value)| self.properties.set(&name, value));
        for (name, value) in &self.variables {
            if secrets::is_secret(name) {
                secrets::note(&self.properties.expand(value).unwrap_or_default());
            }
        }
        // For its effect: what a secret refers to is one too.
        self.properties.expanded();
    }

    /// Adds all that it sets to `recipe`. The reducer's command counts from `reducing_stage`.
    pub(crate) fn describe(&self, recipe: &mut Recipe, reducing_stage: usize) -> Result<()> {
        let stage_of =
            |name: &str| if name == "stream.reduce.streamprocessor" { reducing_stage } else { 0 };
        resume::describe(&self.properties, recipe, stage_of)?;
        for (name, raw) in &self.variables {
            match self.properties.expand(raw)? {
                value if secrets::is_secret(name) || value != *raw => {
                    recipe.add_private(name, &value)?
                }
                value => recipe.add(format_args!("-cmdenv {name}"), 0, &value)?,
            }
        }
        // The mapper may learn the name of a shipped file from any of them.
        let properties = self
            .properties
            .names()
            .filter(|name| stage_of(name) == 0 && !shipping::CACHE_PROPERTIES.contains(name));
        let values = properties.filter_map(|name| self.properties.raw(name));
        let values = values.chain(self.variables.iter().map(|(_, value)| &**value));
        let paths = values.flat_map(|value| value.split([',', ':', ' ', '='])).map(shipping::tidy);
        paths.filter(|path| path.is_relative()).try_for_each(|path| recipe.add_named(path, 0))
    }

    fn secret_variables(&mut self) -> impl Iterator<Item = &mut (String, String)> {
        self.variables.iter_mut().filter(|(name, _)| secrets::is_secret(name))
    }

    /// Sets the variables of a script that runs in `unit`. Later settings win.
    pub(super) fn apply(&self, command: &mut Command, unit: &Unit<'_>) -> Result<()> {
        // It makes a Python script write each line separately, which is ten times slower.
        command.env_remove("PYTHONUNBUFFERED");
        command.env("PWD", &unit.directory);

        // The job's values may refer to the task's, so they are expanded anew for each unit.
        let own = task_properties(unit);
        let mut properties = self.properties.clone();
        for (name, value) in &own {
            properties.set(name, value.display());
        }
        for name in self.properties.names() {
            let Some(mut value) = properties.get(name)? else { continue };
            if let Some((at, _)) =
                self.truncate_at.and_then(|limit| value.char_indices().nth(limit))
            {
                value.truncate(at);
            }
            if !name.is_empty() && name.len() + 1 + value.len() <= MAX_VARIABLE_BYTES {
                command.env(variable_name(name), value);
            }
        }
        for (name, value) in own {
            command.envs(howdah_config::old_name(name).map(|old| (variable_name(old), &value)));
            command.env(variable_name(name), value);
        }

        // So that `hadoop fs` finds the same files in the script as it does where the job started.
        if std::env::var_os(paths::HOME_VARIABLE).is_some() {
            command.env(paths::HOME_VARIABLE, paths::home()?);
        }
        command.envs(
            properties.get(own::LOCAL_HOSTS)?.map(|hosts| (paths::LOCAL_HOSTS_VARIABLE, hosts)),
        );
        command.env("HADOOP_ROOT_LOGGER", "");
        for (name, value) in &self.variables {
            command.env(name, properties.expand(value)?);
        }
        command.env("TMPDIR", &*unit.temporary_directory);
        Ok(())
    }
}

/// The properties that tell tasks apart. They alone appear under their old names too.
fn task_properties(unit: &Unit<'_>) -> Vec<(&'static str, OsString)> {
    let kind = if unit.input.is_some() { 'm' } else { 'r' };
    let task = format!("{}_{kind}_{:06}", unit.job_id.trim_start_matches("job_"), unit.number);
    let mut properties = vec![
        ("mapreduce.job.id", unit.job_id.into()),
        ("mapreduce.task.id", format!("task_{task}").into()),
        ("mapreduce.task.attempt.id", format!("attempt_{task}_{}", unit.failures).into()),
        ("mapreduce.task.partition", unit.number.to_string().into()),
        ("mapreduce.task.ismap", unit.input.is_some().to_string().into()),
        ("mapreduce.task.output.dir", unit.output_directories[0].on_disk().uri()),
        ("mapreduce.cluster.local.dir", unit.temporary_directory.as_os_str().into()),
    ];
    if let Some((file, split)) = unit.input {
        properties.extend([
            ("mapreduce.map.input.file", file.location.uri()),
            ("mapreduce.map.input.start", split.start.to_string().into()),
            ("mapreduce.map.input.length", split.length.to_string().into()),
        ]);
    }
    properties
}

/// Each UTF-16 unit that is not an ASCII letter or digit becomes an underscore.
pub(super) fn variable_name(property: &str) -> String {
    let keep = |unit: u16| char::from_u32(unit.into()).filter(char::is_ascii_alphanumeric);
    property.encode_utf16().map(|unit| keep(unit).unwrap_or('_')).collect()
}
