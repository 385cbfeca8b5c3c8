//! The jobs, how each contender runs them, and the targets.

mod cluster;
mod codecs;
pub(crate) mod limits;
mod streaming;

use std::path::Path;

use anyhow::Result;

use crate::inputs::Input;

/// What `--memory 256M` must hold to.
const SMALL_PEAK: Target = Target::PeakMebibytes(1.25 * 256.0);

/// A job that several contenders do.
pub(crate) struct Case {
    pub(crate) name: &'static str,
    pub(crate) input: Input,
    /// Commands that make further inputs of `$IN`, and do nothing if they have.
    pub(crate) preparation: Vec<String>,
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
    /// An untimed command that makes text of the part files, so that they can be compared.
    pub(crate) unpack: Option<String>,
    pub(crate) order: Order,
    pub(crate) target: Option<Target>,
}

/// How far the order of a contender's lines must be Howdah's.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    Same,
    /// The values of one key may come in any.
    SameKeys,
    Any,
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
            unpack: None,
            order: Order::Same,
            target,
        }
    }

    /// Hadoop's local runner on a Streaming job.
    fn hadoop(arguments: &str, target: Option<Target>) -> Self {
        let java =
            "java -cp 'peers/hadoop:peers/hadoop/*' org.apache.hadoop.streaming.HadoopStreaming";
        let command = format!(r#"{java} {arguments} -input "$IN" -output "$OUT""#);
        Self {
            needs: &["java", "peers/hadoop/installed"],
            order: Order::SameKeys,
            ..Self::new("Hadoop, local", command, target)
        }
    }

    /// A pipeline that prints its result.
    fn pipeline(name: &str, pipeline: &str, target: Option<Target>) -> Self {
        Self::new(name, format!(r#"mkdir "$OUT" && {pipeline} > "$OUT/part-00000""#), target)
    }
}

impl Case {
    /// Makes another `binary` of Howdah's the only peer.
    pub(crate) fn set_against(&mut self, binary: &Path) -> Result<()> {
        let (mut other, binary) = (self.contenders[0].clone(), binary.to_string_lossy());
        for (command, _) in &mut other.steps {
            *command = format!("HOWDAH={}; {command}", shlex::try_quote(&binary)?);
        }
        self.contenders.truncate(1);
        self.contenders.push(Contender { name: "the other build".to_owned(), ..other });
        Ok(())
    }

    /// A Streaming job with these `arguments`, as a shell would read them.
    fn streaming(name: &'static str, input: Input, arguments: &str, peers: Vec<Contender>) -> Self {
        let command = format!(r#""$HOWDAH" streaming {arguments} -input "$IN" -output "$OUT""#);
        let contenders = [Contender::new("Howdah", command, None)].into_iter().chain(peers);
        Self { name, input, preparation: Vec::new(), repeats: 1, contenders: contenders.collect() }
    }

    /// A bundled example, which must be `ratio` times as fast as either dataframe library.
    fn example(name: &'static str, input: Input, ratio: f64) -> Self {
        let job = name.trim_start_matches("typed-");
        let command = format!(r#""$HOWDAH" example {job} "$IN" "$OUT""#);
        let peer = |name: &str| {
            let script = name.to_lowercase() + "_jobs.py";
            let command = format!(
                r#"mkdir "$OUT" && peers/dataframes/bin/python {script} {job} "$IN" "$OUT/part-00000""#
            );
            Contender {
                needs: &["peers/dataframes/installed"],
                ..Contender::new(name, command, Some(Target::Faster(ratio)))
            }
        };
        let contenders = vec![
            Contender::new("Howdah", command.clone(), None),
            Contender::new("Howdah, `--memory 256M`", command + " --memory 256M", Some(SMALL_PEAK)),
            peer("DuckDB"),
            peer("Polars"),
        ];
        Self { name, input, preparation: Vec::new(), repeats: 1, contenders }
    }
}

/// Beside a cluster there are only the cases that need one, since its servers would disturb others.
pub(crate) fn all(cores: usize, hadoop_everywhere: bool) -> Vec<Case> {
    if std::env::var_os("CLUSTER_HDFS").is_some() {
        return cluster::all();
    }
    let mut cases = streaming::all(cores, hadoop_everywhere);
    cases.extend([
        Case::example("typed-wordcount", Input::ManyWords, 3.0),
        Case::example("typed-max-temperature", Input::Weather, 5.0),
        Case::example("typed-log-filter", Input::RouterLog, 4.0),
        Case::example("typed-sort", Input::RandomKeys, 3.0),
        Case::example("typed-sum", Input::Urls, 2.5),
    ]);
    cases.extend(codecs::all(cores));
    cases.extend(limits::all(cores));
    cases.extend([
        mrjob("mrjob", Input::FewWords, Some(Target::Faster(1.0))),
        mrjob("mrjob-two-lines", Input::TwoLines, None),
    ]);
    cases
}

/// mrjob's own word count from start to end, with its uploads and its printing of the result.
fn mrjob(name: &'static str, input: Input, target: Option<Target>) -> Case {
    let runner = |name: &str, runner: &str, target| {
        let job = format!(
            r#"HOWDAH_HOME=$PWD/home HADOOP_HOME=$PWD/shim PATH=$PWD/peers/clients/bin:$PATH \
               python -m mrjob.examples.mr_word_freq_count --no-conf --quiet -r {runner} "$IN""#
        );
        Contender {
            needs: &["peers/clients/installed"],
            order: Order::Any,
            ..Contender::pipeline(name, &job, target)
        }
    };
    let contenders = vec![
        runner("Howdah, `-r hadoop`", "hadoop", None),
        runner("`-r local`", "local", target),
        runner("`-r inline`", "inline", target),
    ];
    Case {
        name,
        input,
        preparation: vec![r#""$HOWDAH" shim install shim"#.to_owned()],
        repeats: 1,
        contenders,
    }
}
