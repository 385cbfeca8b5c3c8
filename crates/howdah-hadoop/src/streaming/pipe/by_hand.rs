//! A script as a user would run it in a shell, in the directory in which the job started.

use std::path::Path;

use howdah_config::shipping;
use howdah_io::listing::InputFile;
use howdah_io::secrets;
use howdah_runtime::SideFile;

use super::environment::variable_name;
use super::{Environment, Script, command, named};

/// There is none if it needs files or variables that only a task has.
pub(crate) fn as_shell_command(
    script: &Script,
    environment: &Environment,
    input: Option<&InputFile>,
    shipped: &[SideFile],
) -> Option<String> {
    let is_here = |file: &SideFile| {
        !file.unpack
            && Path::new(&file.name).canonicalize().is_ok_and(|own| own == file.source.identity())
    };
    if !shipped.iter().all(is_here) {
        return None;
    }
    let quote = |word: &str| shlex::try_quote(word).ok().map(String::from);
    let mut words = script.words.clone();
    let program = shipping::tidy(&words[0]);
    if program.is_file() {
        words[0] = Path::new(".").join(&program).display().to_string();
        // A task needs no run bit.
        words.splice(..0, command::interpreter_words(&program));
    }

    // Of all properties, only those that its code mentions.
    let files = named::files_named_by(script, environment, shipped).into_iter();
    let code: String =
        files.filter_map(|file| named::read_script(&file)).chain([script.text.clone()]).collect();
    let of_tasks = [
        "mapreduce_task_",
        "mapreduce_map_input_start",
        "mapreduce_map_input_length",
        "mapreduce_job_id",
        "mapred_task_",
    ];
    if of_tasks.iter().any(|name| code.contains(name)) {
        return None;
    }
    let properties = environment
        .properties
        .names()
        .filter_map(|name| Some((variable_name(name), environment.properties.get(name).ok()??)));
    let of_input = input.into_iter().flat_map(|file| {
        ["mapreduce_map_input_file", "map_input_file"]
            .map(|name| (name.to_owned(), file.location.uri().display().to_string()))
    });
    let variables = properties.chain(of_input).filter(|(name, _)| code.contains(name));
    let assign = |(name, value): (String, String)| match secrets::is_secret(&name) {
        true => Some(format!("{}=\"${{{}}}\"", quote(&name)?, variable_name(&name))),
        false => {
            quote(&format!("{name}={}", secrets::hide(environment.properties.expand(&value).ok()?)))
        }
    };
    let variables: Vec<_> =
        variables.chain(environment.variables.clone()).map(assign).collect::<Option<_>>()?;
    let env = (!variables.is_empty()).then(|| "env".to_owned());
    let words = words.iter().map(|word| quote(word)).collect::<Option<Vec<_>>>()?;
    Some(env.into_iter().chain(variables).chain(words).collect::<Vec<_>>().join(" "))
}
