//! The jobs, how each contender runs them, and the targets.

use crate::inputs::Input;

/// A job that several contenders do.
pub(crate) struct Case {
    pub(crate) name: &'static str,
    pub(crate) input: Input,
    /// Runs for each round. A short case needs many to have a steady median.
    pub(crate) repeats: u16,
    /// Streaming's arguments besides `-input` and `-output`, as a shell would read them.
    arguments: String,
    /// Howdah's own options.
    options: &'static str,
    own_target: Option<Target>,
    hadoop_target: Option<Target>,
    peers: Vec<Contender>,
}

/// A way to do a job. Its commands run in bash, read `$IN` and leave the file `$OUT/part-00000`.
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

    /// A pipeline that prints its result.
    fn pipeline(name: &str, pipeline: &str, target: Option<Target>) -> Self {
        Self::new(name, format!(r#"mkdir "$OUT" && {pipeline} > "$OUT/part-00000""#), target)
    }
}

impl Case {
    fn new(name: &'static str, input: Input, arguments: &str, peers: Vec<Contender>) -> Self {
        let arguments = arguments.to_owned();
        Self {
            name,
            input,
            repeats: 1,
            arguments,
            options: "",
            own_target: None,
            hadoop_target: None,
            peers,
        }
    }

    /// Howdah, and then the others.
    pub(crate) fn contenders(&self, hadoop_everywhere: bool) -> impl Iterator<Item = Contender> {
        let job = format!(r#"{} -input "$IN" -output "$OUT""#, self.arguments);
        let howdah = Contender::new(
            "Howdah",
            format!(r#""$HOWDAH" streaming {job} {}"#, self.options),
            self.own_target,
        );
        let hadoop =
            format!("java -cp 'hadoop:hadoop/*' org.apache.hadoop.streaming.HadoopStreaming {job}");
        let hadoop = Contender {
            needs: &["java", "./hadoop/core-site.xml"],
            is_stable: false,
            ..Contender::new("Hadoop, local", hadoop, self.hadoop_target)
        };
        let hadoop = (hadoop_everywhere || self.hadoop_target.is_some()).then_some(hadoop);
        [howdah].into_iter().chain(self.peers.clone()).chain(hadoop)
    }
}

pub(crate) fn all(cores: usize) -> Vec<Case> {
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
        Case::new(
            name,
            Input::Words,
            &format!("-mapper {mapper} -reducer {reducer}"),
            vec![scripts_alone, parallel],
        )
    };
    let xargs = format!(r#"find "$IN" -type f | xargs -P{cores} -n1 cat | {}"#, sort("4G", ""));
    let xargs = Contender::pipeline("`xargs cat`, `sort`", &xargs, Some(Target::Faster(1.0)));

    vec![
        Case::new("random-keys", Input::RandomKeys, cats, sort_peer("4G", "", 3.0)),
        Case::new("urls", Input::Urls, cats, sort_peer("4G", r"-s -t$'\t' -k1,1", 3.0)),
        Case::new(
            "urls-by-count",
            Input::Urls,
            &by_count,
            sort_peer("4G", r"-t$'\t' -k2,2nr -k1,1", 4.0),
        ),
        wordcount("wordcount", "./plain_mapper.py", "./plain_reducer.py"),
        wordcount("wordcount-tuned", "./mapper.py", "./reducer.py"),
        Case { repeats: 3, ..Case::new("small-files", Input::SmallFiles, cats, vec![xargs]) },
        Case {
            repeats: 5,
            hadoop_target: Some(Target::Faster(50.0)),
            ..Case::new("two-lines", Input::TwoLines, cats, vec![])
        },
        Case {
            options: "--memory 256M",
            own_target: Some(Target::PeakMebibytes(1.25 * 256.0)),
            ..Case::new("little-memory", Input::RandomKeys, cats, sort_peer("256M", "", 2.0))
        },
    ]
}
