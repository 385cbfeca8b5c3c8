//! The jobs, how each contender runs them, and the targets.

use crate::inputs::Input;

/// What `--memory 256M` must hold to.
const SMALL_PEAK: Target = Target::PeakMebibytes(1.25 * 256.0);

/// A job that several contenders do.
pub(crate) struct Case {
    pub(crate) name: &'static str,
    pub(crate) input: Input,
    /// Runs for each round. A short case needs many to have a steady median.
    pub(crate) repeats: u16,
    /// Howdah, and then the others.
    pub(crate) contenders: Vec<Contender>,
}

/// A way to do a job. Its commands run in bash, read `$IN` and leave part files in `$OUT`.
#[derive(Clone)]
pub(crate) struct Contender {
    pub(crate) name: String,
    /// The programs that must be on `PATH`, and the files that must be in the bench's directory.
    pub(crate) needs: &'static [&'static str],
    /// Each command, and the share of its time that counts.
    pub(crate) steps: Vec<(String, f64)>,
    /// Whether the values of one key must come in the same order as Howdah's.
    pub(crate) is_stable: bool,
    pub(crate) target: Option<Target>,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// Howdah is at least this many times as fast.
    Faster(f64),
    /// Howdah takes at most this many percent longer.
    Within(f64),
    /// All of Howdah's processes together stay within this.
    PeakMebibytes(f64),
}

impl Contender {
    fn new(name: &str, command: String, target: Option<Target>) -> Self {
        Self {
            name: name.to_owned(),
            needs: &[],
            steps: vec![(command, 1.0)],
            is_stable: true,
            target,
        }
    }

    /// Hadoop's local runner on a Streaming job.
    fn hadoop(arguments: &str, target: Option<Target>) -> Self {
        let java = "java -cp 'hadoop:hadoop/*' org.apache.hadoop.streaming.HadoopStreaming";
        let command = format!(r#"{java} {arguments} -input "$IN" -output "$OUT""#);
        Self {
            needs: &["java", "./hadoop/core-site.xml"],
            is_stable: false,
            ..Self::new("Hadoop, local", command, target)
        }
    }

    /// A pipeline that prints its result.
    fn pipeline(name: &str, pipeline: &str, target: Option<Target>) -> Self {
        Self::new(name, format!(r#"mkdir "$OUT" && {pipeline} > "$OUT/part-00000""#), target)
    }
}

impl Case {
    /// A Streaming job with these `arguments`, as a shell would read them.
    fn streaming(name: &'static str, input: Input, arguments: &str, peers: Vec<Contender>) -> Self {
        let command = format!(r#""$HOWDAH" streaming {arguments} -input "$IN" -output "$OUT""#);
        let contenders = [Contender::new("Howdah", command, None)].into_iter().chain(peers);
        Self { name, input, repeats: 1, contenders: contenders.collect() }
    }

    /// A bundled example, which must be `ratio` times as fast as either dataframe library.
    fn example(name: &'static str, input: Input, ratio: f64) -> Self {
        let job = name.trim_start_matches("typed-");
        let command = format!(r#""$HOWDAH" example {job} "$IN" "$OUT""#);
        let peer = |name: &str| {
            let script = name.to_lowercase() + "_jobs.py";
            let command = format!(
                r#"mkdir "$OUT" && python/bin/python {script} {job} "$IN" "$OUT/part-00000""#
            );
            Contender {
                needs: &["./python/installed"],
                ..Contender::new(name, command, Some(Target::Faster(ratio)))
            }
        };
        let contenders = vec![
            Contender::new("Howdah", command.clone(), None),
            Contender::new("Howdah, `--memory 256M`", command + " --memory 256M", Some(SMALL_PEAK)),
            peer("DuckDB"),
            peer("Polars"),
        ];
        Self { name, input, repeats: 1, contenders }
    }
}

pub(crate) fn all(cores: usize, hadoop_everywhere: bool) -> Vec<Case> {
    let mut cases = streaming(cores, hadoop_everywhere);
    cases.extend([
        Case::example("typed-wordcount", Input::ManyWords, 3.0),
        Case::example("typed-max-temperature", Input::Weather, 5.0),
        Case::example("typed-log-filter", Input::RouterLog, 4.0),
        Case::example("typed-sort", Input::RandomKeys, 3.0),
        Case::example("typed-sum", Input::Urls, 2.5),
    ]);
    cases
}

fn streaming(cores: usize, hadoop_everywhere: bool) -> Vec<Case> {
    let case = |name, input, arguments: &str, mut peers: Vec<Contender>| {
        peers.extend(hadoop_everywhere.then(|| Contender::hadoop(arguments, None)));
        Case::streaming(name, input, arguments, peers)
    };
    let sort =
        |memory: &str, keys: &str| format!("LC_ALL=C sort --parallel={cores} -S {memory} {keys}");
    let sort_peer = |memory, keys: &str, ratio| {
        let name = format!("`sort -S {memory} {keys}`").replace(" `", "`").replace(r"-t$'\t' ", "");
        vec![Contender::pipeline(
            &name,
            &format!(r#"{} "$IN""#, sort(memory, keys)),
            Some(Target::Faster(ratio)),
        )]
    };
    let cats = "-mapper cat -reducer cat";
    let by_count = format!(
        "-D stream.num.map.output.key.fields=2 -D 'mapreduce.partition.keycomparator.options=-k2,2nr -k1,1' \
         -D mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator {cats}"
    );

    let wordcount = |name, mapper: &str, reducer: &str| {
        let sort = sort("4G", "");
        let scripts_alone = Contender {
            name: "scripts alone".to_owned(),
            needs: &[],
            steps: vec![
                (format!(r#"{mapper} < "$IN" > /dev/null"#), 1.0 / cores as f64),
                (format!(r#"mkdir "$OUT" && {mapper} < "$IN" | {sort} > "$OUT/sorted""#), 0.0),
                (format!(r#"{reducer} < "$OUT/sorted" > "$OUT/part-00000""#), 1.0),
            ],
            is_stable: true,
            target: Some(Target::Within(15.0)),
        };
        let parallel =
            format!(r#"parallel --pipepart -a "$IN" --block -1 {mapper} | {sort} | {reducer}"#);
        let parallel = Contender {
            needs: &["parallel"],
            ..Contender::pipeline("`parallel`, `sort`", &parallel, None)
        };
        case(
            name,
            Input::Words,
            &format!("-mapper {mapper} -reducer {reducer}"),
            vec![scripts_alone, parallel],
        )
    };
    let xargs = format!(r#"find "$IN" -type f | xargs -P{cores} -n1 cat | {}"#, sort("4G", ""));
    let xargs = Contender::pipeline("`xargs cat`, `sort`", &xargs, Some(Target::Faster(1.0)));
    let hadoop = Contender::hadoop(cats, Some(Target::Faster(50.0)));
    let mut little_memory = Case::streaming(
        "little-memory",
        Input::RandomKeys,
        &format!("{cats} --memory 256M"),
        sort_peer("256M", "", 2.0),
    );
    little_memory.contenders[0].target = Some(SMALL_PEAK);

    vec![
        case("random-keys", Input::RandomKeys, cats, sort_peer("4G", "", 3.0)),
        case("urls", Input::Urls, cats, sort_peer("4G", r"-s -t$'\t' -k1,1", 3.0)),
        case(
            "urls-by-count",
            Input::Urls,
            &by_count,
            sort_peer("4G", r"-t$'\t' -k2,2nr -k1,1", 4.0),
        ),
        wordcount("wordcount", "./plain_mapper.py", "./plain_reducer.py"),
        wordcount("wordcount-tuned", "./mapper.py", "./reducer.py"),
        Case { repeats: 3, ..case("small-files", Input::SmallFiles, cats, vec![xargs]) },
        Case { repeats: 5, ..Case::streaming("two-lines", Input::TwoLines, cats, vec![hadoop]) },
        little_memory,
    ]
}
