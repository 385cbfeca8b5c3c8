//! Streaming's command line, and the generic options that Hadoop's other commands share with it.
//! One table gives both the parser and the help.

mod properties;

use std::ffi::OsString;
use std::fmt::Write;

use anyhow::{Context, Result, anyhow, ensure};
use howdah_config::pasted;

pub use properties::Caller;
pub(crate) use properties::PROTOCOLS;

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    Word,
    /// Every word up to the next option.
    Words,
}

/// Declares each option once: its variant, spelling, what follows it, and its line of help.
macro_rules! options {
    ($($variant:ident $spelling:literal $takes:ident $value:literal $help:literal)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub(crate) enum Opt { $($variant,)* }

        const DEFINITIONS: &[Definition] = &[$(Definition {
            option: Opt::$variant, spelling: $spelling, takes: Takes::$takes, value: $value, help: $help,
        },)*];
    };
}

struct Definition {
    option: Opt,
    spelling: &'static str,
    takes: Takes,
    value: &'static str,
    /// Empty for an option that is only accepted.
    help: &'static str,
}

options! {
    Input "-input" Words "PATH..." "Files, directories or globs; repeat it, or list them with commas"
    Output "-output" Word "DIR" "The output directory, which must not exist"
    Mapper "-mapper" Word "COMMAND" "Reads lines and prints key<TAB>value; no shell runs it. Or a stock class"
    Combiner "-combiner" Word "COMMAND" "Shrinks sorted map output before the shuffle"
    Reducer "-reducer" Word "COMMAND" "Reads key<TAB>value in key order; or a class, aggregate, or NONE"
    NumReduceTasks "-numReduceTasks" Word "N" "The number of reducers and part files [1]; 0 is map-only"
    Partitioner "-partitioner" Word "CLASS" "KeyFieldBasedPartitioner or TotalOrderPartitioner"
    InputFormat "-inputformat" Word "CLASS" "KeyValueTextInputFormat, SequenceFileInputFormat and others"
    InputReader "-inputreader" Word "SPEC" "StreamXmlRecordReader,begin=<page>,end=</page>"
    OutputFormat "-outputformat" Word "CLASS" "SequenceFileOutputFormat, MultipleValueOutputFormat and others"
    Io "-io" Word "NAME" "What the commands read and print: text, keyonlytext, rawbytes, typedbytes"
    Files "-files" Word "PATH[#NAME],..." "Files or directories to ship to the tasks"
    File "-file" Words "PATH..." "The same, under their base names"
    CacheFile "-cacheFile" Words "PATH#NAME..." "The same, under the given names"
    Archives "-archives" Word "PATH[#NAME],..." "Zip, jar, tar or tgz files to unpack for the tasks"
    CacheArchive "-cacheArchive" Words "PATH#NAME..." "The same, under the given names"
    CmdEnv "-cmdenv" Word "NAME=VALUE" "An environment variable for the commands"
    Define "-D" Word "NAME=VALUE" "A job property, by its old or its new name"
    JobConf "-jobconf" Word "NAME=VALUE" "The same, but it beats -D"
    Conf "-conf" Word "FILE" "An XML file of job properties"
    Fs "-fs" Word "URI" "Where plain paths are, such as file:/// or hdfs://HOST:PORT"
    LazyOutput "-lazyOutput" Nothing "" "Write no empty part files"
    Verbose "-verbose" Nothing "" "Print the job's properties, and the commands' stderr as it comes"
    Memory "--memory" Word "SIZE" "Memory for Howdah's processes, such as 256M [half of the machine's]"
    Jobs "--jobs" Word "N" "The most tasks to run at once [enough for all cores]"
    WorkDir "--work-dir" Word "DIR" "Where scratch files go [$TMPDIR; on Spark, beside the output]"
    Engine "--engine" Word "NAME" "What runs the tasks: local or spark [local]"
    Master "--master" Word "URL" "Spark's master, such as yarn or spark://HOST:7077 [Spark's own setting]"
    SparkConf "--spark-conf" Word "NAME=VALUE" "A property of Spark's"
    Compress "--compress" Word "CODEC" "Compress the output: gzip, deflate, bzip2, zstd, snappy or lz4"
    Overwrite "--overwrite" Nothing "" "Replace an earlier job's output, once this job has succeeded"
    Quiet "--quiet" Nothing "" "Print only warnings and errors"
    Help "-help" Nothing "" "Print this text"
    ShortHelp "-h" Nothing "" ""
    Info "-info" Nothing "" ""
    AdditionalConf "-additionalconfspec" Word "FILE" ""
    Dfs "-dfs" Word "URI" ""
    JobTracker "-jt" Word "HOST" ""
    LibJars "-libjars" Word "JARS" ""
    TokenCacheFile "-tokenCacheFile" Word "FILE" ""
    MapDebug "-mapdebug" Word "COMMAND" ""
    ReduceDebug "-reducedebug" Word "COMMAND" ""
    Debug "-debug" Nothing "" ""
    Background "-background" Nothing "" ""
    InputTagged "-inputtagged" Nothing "" ""
}

/// The options that may stand at the start of any of Hadoop's commands.
const GENERIC: [Opt; 8] = [
    Opt::Define,
    Opt::Conf,
    Opt::Fs,
    Opt::JobTracker,
    Opt::Files,
    Opt::Archives,
    Opt::LibJars,
    Opt::TokenCacheFile,
];

/// The text of `-help`.
pub fn help() -> String {
    let mut text = String::from(
        "Runs a Hadoop Streaming job.\n\n\
         Usage: howdah streaming -input PATH -output DIR [-mapper COMMAND] [-reducer COMMAND] [OPTIONS]\n       \
         howdah streaming dumptb PATH | loadtb FILE\n\n\
         Options, in any order and with one dash or two:\n",
    );
    for Definition { spelling, value, help, .. } in
        DEFINITIONS.iter().filter(|option| !option.help.is_empty())
    {
        let _ = writeln!(text, "  {:<28}{help}", format!("{spelling} {value}"));
    }
    text + "\nA file that a command names by a relative path is shipped without being asked.\n\
        Each --option is also a property, as in -D howdah.memory=256M.\n\n\
        Example:\n  howdah streaming -input books -output counts -mapper mapper.py -reducer reducer.py\n"
}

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
            let Definition { option, spelling, takes, value, .. } = *definition;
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

impl std::fmt::Display for Opt {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(DEFINITIONS[*self as usize].spelling)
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
    let inner = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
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
            (line.first(Opt::Memory), line.first(Opt::NumReduceTasks)),
            (Some("1G"), Some("-1"))
        );
    }

    #[test]
    fn mistakes_are_named() {
        for (line, message) in [
            ("-mapper -reducer cat", "-mapper needs a value"),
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
