//! The files that a command may run or read, as far as can be told without running it.

use std::env;
use std::path::{Path, PathBuf};

use howdah_config::shipping;
use howdah_runtime::SideFile;

use super::{Environment, Script, command, words};

/// A larger file is not taken for a script.
const MOST_SCRIPT_BYTES: u64 = 1 << 20;

/// Each as an absolute path, or as one in the task's directory. Most of them will not exist.
pub(crate) fn files_named_by(
    script: &Script,
    environment: &Environment,
    shipped: &[SideFile],
) -> Vec<PathBuf> {
    let variable = |name: &str| {
        let given = environment.variables.iter().rfind(|own| own.0 == name);
        given.map(|own| own.1.clone()).or_else(|| env::var(name).ok())
    };
    let in_quotes = words::shell_script(&script.words).and_then(shlex::split).unwrap_or_default();
    let in_quotes = in_quotes.iter().map(String::as_str).filter(|word| word.contains(' '));
    let mut names = Vec::new();
    for word in words::paths_named_by(&script.words).chain(in_quotes) {
        let word = shellexpand::full_with_context_no_errors(word, || variable("HOME"), variable);
        // As in `awk -f/a/b.awk`, `python3 -m a.b` and `python3 a`.
        let attached = word.find('/').filter(|_| word.starts_with('-')).map(|at| &word[at..]);
        let word = attached.unwrap_or(&word);
        names.extend([
            word.to_owned(),
            word.replace('.', "/") + ".py",
            format!("{word}/__main__.py"),
        ]);
    }
    let mut named: Vec<_> = names.iter().map(|name| shipping::tidy(name)).collect();
    for path in named.clone() {
        let source =
            shipped.iter().find(|file| path == *file.name).map_or(&*path, |file| &file.source);
        if let Some(text) = read_script(source) {
            let interpreter =
                command::interpreter_words(source).into_iter().filter(|_| text.starts_with("#!"));
            named.extend(interpreter.map(PathBuf::from));
            named.extend(
                shipped
                    .iter()
                    .filter(|file| mentions(&text, &file.name))
                    .map(|file| (&file.name).into()),
            );
        }
    }
    let mut paths = vec![variable("PATH"), env::var("PATH").ok()];
    paths.dedup();
    let bare: Vec<_> = named.iter().filter(|name| name.iter().count() == 1).cloned().collect();
    for (name, path) in bare.iter().flat_map(|name| paths.iter().map(move |path| (name, path))) {
        named.extend(which::which_in(name, path.as_ref(), "/").ok());
    }
    named.sort();
    named.dedup();
    named
}

pub(super) fn read_script(file: &Path) -> Option<String> {
    let is_small = file.metadata().is_ok_and(|own| own.is_file() && own.len() <= MOST_SCRIPT_BYTES);
    let is_text = is_small && command::header_of(file).is_some_and(|head| !head.contains(&0));
    is_text.then(|| std::fs::read(file).ok().map(String::from_utf8_lossy_owned))?
}

/// Whether a line of code, less any comment, has the name of `file` in quotes, or imports it.
fn mentions(text: &str, file: &str) -> bool {
    let module = file.strip_suffix(".py");
    text.lines().map(|line| line.split('#').next().unwrap_or_default()).any(|line| {
        let words = line.split(|own: char| !(own.is_alphanumeric() || "._-".contains(own)));
        let imports = |name| line.contains("import ") && words.clone().any(|word| word == name);
        module.is_some_and(imports)
            || ["'", "\""].iter().any(|quote| line.contains(&[quote, file, quote].concat()))
    })
}
