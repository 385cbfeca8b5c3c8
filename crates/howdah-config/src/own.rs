//! Howdah's own properties, and the options that set them in Streaming and in typed jobs alike.

macro_rules! properties {
    ($($constant:ident $name:literal $meaning:literal)*) => {
        $(#[doc = $meaning] pub const $constant: &str = $name;)*

        pub(crate) const ALL: &[&str] = &[$($constant),*];
    };
}

properties! {
    ENGINE "howdah.engine" "What runs the tasks."
    MASTER "howdah.master" "Spark's master."
    MEMORY "howdah.memory" "The memory of Howdah's own processes."
    JOBS "howdah.jobs" "The most tasks to run at once."
    WORK_DIR "howdah.work-dir" "Where scratch goes."
    QUIET "howdah.quiet" "Whether only warnings and errors are printed."
    OVERWRITE "howdah.overwrite" "Whether an earlier output is replaced."
    COMPRESS "howdah.compress" "The codec of the output. It beats Hadoop's properties."
    INPUT_ORDER "howdah.input-order" "Whether `howdah check` lets reducers rely on the order of values."
    SAMPLE_PIECES "howdah.sample-pieces" "If set, only a sample is read, each file in so many splits."
    HAS_NEW_PART_NAMES "howdah.new-part-names" "Whether part files are named like `part-r-00000`."
    LOCAL_HOSTS "howdah.hdfs.local-hosts" "The hosts for which the stand-in for HDFS serves."
}

/// An option that sets a property.
#[derive(Clone, Copy, PartialEq)]
pub struct Setter {
    /// Its name, without dashes.
    pub name: &'static str,
    /// What its value is called. It is empty for a flag.
    pub value: &'static str,
    /// What it sets.
    pub property: &'static str,
    /// Its line of help.
    pub help: &'static str,
}

/// Those that every job has.
#[rustfmt::skip]
pub const SETTERS: [Setter; 8] = [
    setter("memory", "SIZE", MEMORY, "Memory for Howdah, such as 256M [default: half of the machine's]"),
    setter("jobs", "N", JOBS, "The most tasks to run at once [default: enough for all cores]"),
    setter("work-dir", "DIR", WORK_DIR, "Where scratch goes [default: $TMPDIR; on Spark, beside the output]"),
    setter("engine", "NAME", ENGINE, "What runs the tasks: local or spark [default: local]"),
    setter("master", "URL", MASTER, "Spark's master, such as yarn or spark://HOST:7077"),
    setter("compress", "CODEC", COMPRESS, "Compress the output: gzip, deflate, bzip2, zstd, snappy or lz4"),
    setter("overwrite", "", OVERWRITE, "Replace an earlier job's output, once this job has succeeded"),
    setter("quiet", "", QUIET, "Print only warnings and errors"),
];

const fn setter(
    name: &'static str,
    value: &'static str,
    property: &'static str,
    help: &'static str,
) -> Setter {
    Setter { name, value, property, help }
}
