//! Streaming's command line, and the generic options that Hadoop's other commands share with it.

mod options;
mod properties;

use std::ffi::OsString;

use anyhow::{Context, Result, anyhow, ensure};
use howdah_config::pasted;

pub(crate) use options::Opt;
use options::{DEFINITIONS, GENERIC, Takes};
pub use options::{Definition, EPILOGUE, documented, help};
pub use properties::Caller;
pub(crate) use properties::PROTOCOLS;

/// The options of `howdah streaming`, in the order given.
pub struct CommandLine {
    values: Vec<(Opt, String)>,
}

impl CommandLine {
    /// Parses the arguments that follow `streaming`.
    pub fn parse(arguments: &[OsString]) -> Result<Self> {
        let mut words = utf8(arguments)?.into_iter().peekable();
        let mut values = Vec::new();
        while let Some(word) = words.next() {
            let (definition, attached) = recognise(word).ok_or_else(|| unknown(word))?;
            let Definition { option, ref spelling, takes, value, .. } = *definition;
            if takes == Takes::Nothing {
                ensure!(attached.is_none(), "{spelling} takes no value, but got `{word}`");
                values.push((option, "true".to_owned()));
                continue;
            }
            let first = attached.or_else(|| words.next_if(|next| recognise(next).is_none()));
            values.push((
                option,
                unquote(
                    first
                        .with_context(|| format!("{spelling} needs a value: {spelling} {value}"))?,
                ),
            ));
            while let Some(more) =
                words.next_if(|next| takes == Takes::Words && !looks_like_option(next))
            {
                values.push((option, unquote(more)));
            }
        }
        Ok(Self { values })
    }

    /// Parses the generic options at the start of `arguments`, and returns the other words.
    pub fn parse_generic(arguments: &[OsString]) -> Result<(Self, Vec<&str>)> {
        let (mut words, mut count) = (utf8(arguments)?, 0);
        while let Some((definition, attached)) = words.get(count).and_then(|word| recognise(word))
            && GENERIC.contains(&definition.option)
        {
            count = words.len().min(count + if attached.is_some() { 1 } else { 2 });
        }
        Ok((Self::parse(&arguments[..count])?, words.split_off(count)))
    }

    /// Whether the user asked for help.
    pub fn wants_help(&self) -> bool {
        [Opt::Help, Opt::ShortHelp, Opt::Info].into_iter().any(|option| self.has(option))
    }

    pub(crate) fn has(&self, option: Opt) -> bool {
        self.first(option).is_some()
    }

    /// The value of an option that has one. If it is repeated, the first counts.
    pub(crate) fn first(&self, option: Opt) -> Option<&str> {
        self.all(option).next()
    }

    pub(crate) fn required(&self, option: Opt) -> Result<&str> {
        self.first(option)
            .with_context(|| format!("{option} is required; see `howdah streaming -help`"))
    }

    /// The values of an option that adds up.
    pub(crate) fn all(&self, option: Opt) -> impl Iterator<Item = &str> {
        self.values
            .iter()
            .filter(move |(given, _)| *given == option)
            .map(|(_, value)| value.as_str())
    }
}

fn utf8(arguments: &[OsString]) -> Result<Vec<&str>> {
    let words = arguments.iter().map(|word| {
        word.to_str().with_context(|| {
            format!(
                "the argument {} is not UTF-8; a quoted glob can match such a name",
                word.display()
            )
        })
    });
    words.collect()
}

/// The option that `word` is, and the value attached to it in `-Dk=v` or `--memory=1G`.
fn recognise(word: &str) -> Option<(&'static Definition, Option<&str>)> {
    let text = word.strip_prefix("--").or_else(|| word.strip_prefix('-'))?;
    let (name, attached) = match (text.strip_prefix('D'), text.split_once('=')) {
        (Some(property), _) if !property.is_empty() => ("D", Some(property)),
        (_, Some((name, value))) => (name, Some(value)),
        _ => (text, None),
    };
    let definition =
        DEFINITIONS.iter().find(|option| option.spelling.trim_start_matches('-') == name)?;
    Some((definition, attached))
}

fn looks_like_option(word: &str) -> bool {
    word.starts_with('-') || recognise(&word.replace(pasted::DASHES, "-")).is_some()
}

/// Removes one pair of double quotes from around the whole value.
fn unquote(value: &str) -> String {
    let inner = value.strip_circumfix('"', '"');
    inner.filter(|inner| !inner.contains('"')).unwrap_or(value).to_owned()
}

fn unknown(word: &str) -> anyhow::Error {
    if word.starts_with(pasted::DASHES) {
        return anyhow!("`{word}` starts with a typographic dash; type a plain - instead");
    }
    if !word.starts_with('-') {
        return anyhow!(
            "`{word}` belongs to no option; most take one word, so quote a command that has \
             arguments, and join a list of -files with commas"
        );
    }
    let name = word.trim_start_matches('-').to_ascii_lowercase();
    if name == "reducers" {
        return anyhow!("{word} is for typed jobs; in Streaming it is {}", Opt::NumReduceTasks);
    }
    let distance = |option: &&Definition| {
        strsim::osa_distance(&name, &option.spelling.trim_start_matches('-').to_ascii_lowercase())
    };
    match DEFINITIONS
        .iter()
        .min_by_key(distance)
        .filter(|nearest| 3 * distance(nearest) <= name.len())
    {
        Some(nearest) => anyhow!("unknown option {word}; did you mean {}?", nearest.spelling),
        None => anyhow!("unknown option {word}; see `howdah streaming -help`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<CommandLine> {
        CommandLine::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn values_may_be_attached_listed_or_start_with_a_dash() {
        let line =
            parse("-input a b -Dk=v=w --memory=1G -D x=-k1 -input c -numReduceTasks -1").unwrap();
        assert_eq!(line.all(Opt::Input).collect::<Vec<_>>(), ["a", "b", "c"]);
        assert_eq!(line.all(Opt::Define).collect::<Vec<_>>(), ["k=v=w", "x=-k1"]);
        assert_eq!(
            (line.first(Opt::Sets(howdah_config::own::MEMORY)), line.first(Opt::NumReduceTasks)),
            (Some("1G"), Some("-1"))
        );
    }

    #[test]
    fn mistakes_are_named() {
        for (line, message) in [
            ("-mapper -reducer cat", "-mapper needs a value"),
            ("--reducers 3", "it is -numReduceTasks"),
            ("-mapper wc -l", "unknown option -l"),
            ("-mapper python m.py", "`m.py` belongs to no option"),
            ("-input a -numreducetasks 2", "did you mean -numReduceTasks?"),
            ("-input a –output b", "`–output` starts with a typographic dash"),
            ("--overwrite=false", "takes no value"),
        ] {
            let error = parse(line).err().unwrap().to_string();
            assert!(error.contains(message), "{line}: {error}");
        }
    }
}
