//! Howdah's interfaces and its peers, each set up as a competent user would.

use crate::case::{Agreement, CORES, Contender, Role, Target};

/// Where the engine takes the time, Howdah is to be twice as fast as any peer.
pub(super) const TWICE: Target = Target::Faster(2.0);

/// Where something else takes it, Howdah is to add little.
pub(super) const NEARLY: Target = Target::Within(15.0);

/// What `--memory 256M` must hold to.
pub(super) const SMALL_PEAK: Target = Target::PeakMebibytes(1.25 * 256.0);

pub(super) const CATS: &str = "-mapper cat -reducer cat";

/// It must come before [`shim`].
pub(super) const INSTALL_SHIM: &str = r#""$HOWDAH" shim install shim"#;

pub(super) const HADOOP_JAVA: &str = "java -XX:+UseParallelGC -cp 'peers/hadoop:peers/hadoop/*'";

/// A Streaming job's `arguments`, as a shell would read them, with `$IN` unless they name an input.
fn whole(arguments: &str) -> String {
    let input = if arguments.contains("-input ") { "" } else { r#"-input "$IN""# };
    format!(r#"{arguments} {input} -output "$OUT""#)
}

pub(super) fn streaming(arguments: &str) -> Contender {
    let command = format!(r#""$HOWDAH" streaming {}"#, whole(arguments));
    Contender::new(Role::Howdah, "Streaming", &command)
}

pub(super) fn shim(arguments: &str) -> Contender {
    let arguments = whole(arguments).replace(r#" "$"#, r#" "file://$"#);
    let command = format!("shim/bin/hadoop jar hadoop-streaming.jar {arguments}");
    Contender::new(Role::Howdah, "shim", &command)
}

/// A bundled example with its `arguments`, which come before its output.
pub(super) fn example(arguments: &str) -> Contender {
    Contender::new(Role::Howdah, "library", &format!(r#""$HOWDAH" example {arguments} "$OUT""#))
}

/// Hadoop's local runner on all cores. A script that it runs must have an absolute path.
pub(super) fn hadoop(arguments: &str) -> Contender {
    let cores = *CORES;
    let command = format!(
        "{HADOOP_JAVA} org.apache.hadoop.streaming.HadoopStreaming -D hadoop.tmp.dir=$PWD/hadoop-tmp \
         -D mapreduce.local.map.tasks.maximum={cores} -D mapreduce.local.reduce.tasks.maximum={cores} {}",
        whole(arguments)
    );
    Contender::new(Role::Peer, "Hadoop", &command)
        .needing("java")
        .needing("peers/hadoop/installed")
        .agreeing(Agreement::SameKeys)
        .aiming(Target::Faster(10.0))
}

/// The command of GNU sort with `arguments`, which may override its memory.
pub(super) fn sort(arguments: &str) -> String {
    let memory = if arguments.contains("-S ") { "" } else { "-S 4G" };
    format!(r"LC_ALL=C sort --parallel={} {memory} -t$'\t' {arguments}", *CORES)
}

/// The command that runs `script` on a share of the file `$IN` for each core.
pub(super) fn parallel(script: &str) -> String {
    format!(r#"parallel --pipepart -a "$IN" --block -1 -q {script}"#)
}

/// A shell `pipeline` that prints its result.
pub(super) fn peer(name: &str, pipeline: &str, target: impl Into<Option<Target>>) -> Contender {
    let tools = ["parallel", "mawk", "rg"].into_iter();
    let needs = tools.filter(|tool| pipeline.split(' ').any(|word| word == *tool));
    needs.fold(Contender::printing(Role::Peer, name, pipeline).aiming(target), Contender::needing)
}

/// A job of `NAME_jobs.py`, with its inputs.
pub(super) fn python(name: &str, arguments: &str) -> Contender {
    let command = format!(
        r#"mkdir "$OUT" && peers/dataframes/bin/python {}_jobs.py "$OUT/part-00000" {arguments}"#,
        name.to_lowercase()
    );
    Contender::new(Role::Peer, name, &command).needing("peers/dataframes/installed")
}

/// The same in both libraries. They need not keep the order of a key's values.
pub(super) fn dataframes(arguments: &str, target: Target) -> [Contender; 2] {
    ["DuckDB", "Polars"]
        .map(|name| python(name, arguments).agreeing(Agreement::SameKeys).aiming(target))
}

/// Every peer that can sort the file `input` by its keys, but Hadoop.
pub(super) fn sorters(input: &str) -> [Contender; 3] {
    let [duckdb, polars] = dataframes(&format!("sort {input}"), TWICE);
    [peer("sort", &sort(input), TWICE).agreeing(Agreement::SameKeys), duckdb, polars]
}

/// Counts words in a hash table. By itself mawk does not part them at a form feed.
pub(super) const AWK_COUNT: &str = r#"mawk '/\f/ {gsub(/\f/, " ")}
    {for (i = 1; i <= NF; i++) n[$i]++} END {for (w in n) print w "\t" n[w]}'"#;

/// Adds up the counts of each key in a hash table.
pub(super) const AWK_ADD: &str =
    r#"mawk -F'\t' '{n[$1] += $2} END {for (w in n) printf "%s\t%.0f\n", w, n[w]}'"#;

/// Every peer that can count the words of the file `$IN`, but Hadoop.
pub(super) fn word_counters(job: &str, target: Target) -> [Contender; 3] {
    let [duckdb, polars] = dataframes(&format!(r#"{job} "$IN""#), target);
    let awk = format!("{} | {AWK_ADD} | {}", parallel(AWK_COUNT), sort("-k1,1"));
    [duckdb, polars, peer("mawk", &awk, target)]
}
