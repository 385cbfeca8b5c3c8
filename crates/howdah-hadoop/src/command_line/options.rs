//! Streaming's options. One table gives the parser, the help, the manual page and the completions.

use std::fmt::Write;
use std::sync::LazyLock;

use howdah_config::own;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Takes {
    Nothing,
    Word,
    /// Every word up to the next option.
    Words,
}

/// Declares each option once: its variant, spelling, what follows it, and its line of help.
macro_rules! options {
    ($($variant:ident $spelling:literal $takes:ident $value:literal $help:literal)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub(crate) enum Opt {
            $($variant,)*
            /// One that typed jobs have too, by the property that it sets.
            Sets(&'static str),
        }

        pub(super) static DEFINITIONS: LazyLock<Vec<Definition>> = LazyLock::new(|| {
            let listed = [$(Definition {
                option: Opt::$variant, spelling: $spelling.into(), takes: Takes::$takes, value: $value, help: $help,
            },)*];
            listed.into_iter().chain(own::SETTERS.map(Definition::from)).collect()
        });
    };
}

/// One option.
pub struct Definition {
    pub(super) option: Opt,
    /// Its name, after its usual dashes.
    pub spelling: String,
    pub(super) takes: Takes,
    /// What its value is called. It is empty for a flag.
    pub value: &'static str,
    /// It is empty for an option that is only accepted.
    pub help: &'static str,
}

impl From<own::Setter> for Definition {
    fn from(own::Setter { name, value, property, help }: own::Setter) -> Self {
        let takes = if value.is_empty() { Takes::Nothing } else { Takes::Word };
        Self { option: Opt::Sets(property), spelling: format!("--{name}"), takes, value, help }
    }
}

options! {
    Input "-input" Words "PATH..." "Files, directories or globs; repeat it, or list them with commas"
    Output "-output" Word "DIR" "The output directory, which must not exist"
    Mapper "-mapper" Word "COMMAND" "Reads lines and prints key<TAB>value; no shell runs it. Or a stock class"
    Combiner "-combiner" Word "COMMAND" "Shrinks sorted map output before the shuffle"
    Reducer "-reducer" Word "COMMAND" "Reads key<TAB>value in key order; or a class, aggregate, or NONE"
    NumReduceTasks "-numReduceTasks" Word "N" "The number of reducers and part files; 0 is map-only [default: 1]"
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
    Help "-help" Nothing "" "Print this text"
    SparkConf "--spark-conf" Word "NAME=VALUE" "A property of Spark's"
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
pub(super) const GENERIC: [Opt; 8] = [
    Opt::Define,
    Opt::Conf,
    Opt::Fs,
    Opt::JobTracker,
    Opt::Files,
    Opt::Archives,
    Opt::LibJars,
    Opt::TokenCacheFile,
];

/// What `-help` says after the options.
pub const EPILOGUE: &str = "\
A file that a command names by a relative path is shipped without being asked.
Each --option is also a property, as in -D howdah.memory=256M.

Examples:
  howdah streaming -input sample -output counts -mapper mapper.py -reducer reducer.py
  howdah streaming -input sample -output found -mapper 'sed -n /river/p' -numReduceTasks 0";

/// The options that `-help` lists.
pub fn documented() -> impl Iterator<Item = &'static Definition> {
    DEFINITIONS.iter().filter(|option| !option.help.is_empty())
}

/// The text of `-help`.
pub fn help() -> String {
    let mut text = String::from(
        "Runs a Hadoop Streaming job.\n\n\
         Usage: howdah streaming -input PATH -output DIR [-mapper COMMAND] [-reducer COMMAND] [OPTIONS]\n       \
         howdah streaming dumptb PATH | loadtb FILE\n\n\
         Options, in any order and with one dash or two:\n",
    );
    for Definition { spelling, value, help, .. } in documented() {
        let _ = writeln!(text, "  {:<28}{help}", format!("{spelling} {value}"));
    }
    text + "\n" + EPILOGUE
}

impl std::fmt::Display for Opt {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let own = DEFINITIONS.iter().find(|own| own.option == *self);
        formatter.write_str(own.map_or("", |own| &own.spelling))
    }
}
