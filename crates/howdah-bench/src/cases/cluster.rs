//! Jobs on the Spark cluster and the HDFS of `scripts/cluster`, from HDFS to HDFS.

use super::{Case, Contender, Order, Target};
use crate::inputs::Input;

const INPUT: &str = r#""$CLUSTER_HDFS/${IN##*/}""#;
const OUTPUT: &str = r#""$CLUSTER_HDFS/output""#;
const HADOOP_FS: &str = r#"java -cp "$CLUSTER_CLASSPATH" org.apache.hadoop.fs.FsShell"#;

pub(super) fn all() -> Vec<Case> {
    let howdah = |job: &str| on_hdfs("Howdah", &format!(r#""$HOWDAH" {job} --engine spark"#), None);
    let example = |name| howdah(&format!("example {name} {INPUT} {OUTPUT} --reducers 2"));
    let spark = |name, job, target, order| {
        let command =
            format!("spark-submit --executor-memory 4g spark_jobs.py {job} {INPUT} {OUTPUT}");
        Contender { order, ..on_hdfs(name, &command, target) }
    };
    let streaming = format!(
        "streaming -input {INPUT} -output {OUTPUT} -mapper plain_mapper.py -reducer plain_reducer.py -numReduceTasks 2"
    );
    let shells = [
        ("Howdah", r#""$HOWDAH" fs"#, None),
        ("Hadoop's `fs`", HADOOP_FS, Some(Target::Faster(1.0))),
    ];
    let thrice = Some(Target::Faster(3.0));
    vec![
        case(
            "spark-wordcount",
            Input::MostWords,
            [example("wordcount"), spark("DataFrame", "wordcount", thrice, Order::Any)],
        ),
        case(
            "spark-sort",
            Input::MoreRandomKeys,
            [example("sort"), spark("DataFrame", "sort", thrice, Order::Same)],
        ),
        case(
            "spark-streaming",
            Input::Words,
            [howdah(&streaming), spark("`RDD.pipe`", "pipe", None, Order::Any)],
        ),
        case(
            "hdfs-read",
            Input::MoreRandomKeys,
            shells.map(|(name, shell, target)| {
                Contender::pipeline(name, &format!("{shell} -cat {INPUT} | cksum"), target)
            }),
        ),
        case(
            "hdfs-write",
            Input::MoreRandomKeys,
            shells.map(|(name, shell, target)| {
                on_hdfs(
                    name,
                    &format!(r#""$HOWDAH" fs -mkdir {OUTPUT}; {shell} -put "$IN" {OUTPUT}/part"#),
                    target,
                )
            }),
        ),
    ]
}

fn case(name: &'static str, input: Input, contenders: [Contender; 2]) -> Case {
    let upload = format!(r#""$HOWDAH" fs -test -e {INPUT} || "$HOWDAH" fs -put "$IN" {INPUT}"#);
    Case { name, input, preparation: vec![upload], repeats: 1, contenders: contenders.into() }
}

/// A `command` that leaves its part files on HDFS.
fn on_hdfs(name: &str, command: &str, target: Option<Target>) -> Contender {
    // A DataNode deletes blocks at its next heartbeat.
    let clear = format!(r#""$HOWDAH" fs -rm -r -f -skipTrash {OUTPUT}; sleep 4"#);
    Contender {
        steps: vec![(clear, 0.0), (command.to_owned(), 1.0)],
        unpack: Some(format!(r#""$HOWDAH" fs -getmerge {OUTPUT}/'part*' "$OUT/part-00000""#)),
        ..Contender::new(name, String::new(), target)
    }
}
