//! Jobs on the Spark, the HDFS and the S3 of `scripts/cluster`.

use super::contenders::{CATS, NEARLY};
use crate::case::{Agreement, Case, Contender, Role, Target};
use crate::inputs::{GB, Input, KB, MB, Shape};

const LINES: Input = Input::File(Shape::RandomKeys, 2.0 * GB);
const FILES: Input = Input::Files(Shape::RandomKeys, 5000, 4.0 * KB);

const HDFS: Store = Store { name: "hdfs", root: "$CLUSTER_HDFS" };
const S3: Store = Store { name: "s3", root: "s3://bucket" };

const FS: &str = r#""$HOWDAH" fs"#;
const HADOOP_FS: &str = r#"java -cp "$CLUSTER_CLASSPATH" org.apache.hadoop.fs.FsShell"#;
const S5CMD: &str = r#"peers/s5cmd/bin/s5cmd --endpoint-url "$CLUSTER_S3""#;

/// Before every command, so that none reaches any S3 but the one on loopback.
const PRELUDE: &str = "export AWS_ENDPOINT_URL=${CLUSTER_S3:?run this under scripts/cluster} \
    AWS_ACCESS_KEY_ID=$CLUSTER_S3_KEY AWS_SECRET_ACCESS_KEY=$CLUSTER_S3_SECRET \
    AWS_REGION=us-east-1 AWS_EC2_METADATA_DISABLED=true";

pub(super) fn all() -> Vec<Case> {
    let (input, output) = (HDFS.input(), HDFS.output());
    let on_spark = |name, job: String| {
        HDFS.writer(Role::Howdah, name, &format!(r#""$HOWDAH" {job} --engine spark"#))
    };
    let example =
        |name| on_spark("library", format!("example {name} {input} {output} --reducers 2"));
    let spark = |name, job| {
        let command =
            format!("spark-submit --executor-memory 4g spark_jobs.py {job} {input} {output}");
        HDFS.writer(Role::Peer, name, &command).aiming(Target::Faster(3.0))
    };
    let streaming = format!(
        "streaming -input {input} -output {output} -mapper plain_mapper.py -reducer plain_reducer.py \
         -numReduceTasks 2"
    );
    let hadoop = |own: Contender| own.aiming(Target::Faster(1.0));
    let s5cmd = |own: Contender| own.needing("peers/s5cmd/installed").aiming(NEARLY);
    let cases = [
        HDFS.case(
            "spark-wordcount",
            "Count 2 GB of words",
            Input::File(Shape::Words, 2.0 * GB),
            [example("wordcount"), spark("DataFrame", "wordcount").agreeing(Agreement::AnyOrder)],
        ),
        HDFS.case("spark-sort", "Sort 2 GB", LINES, [example("sort"), spark("DataFrame", "sort")]),
        HDFS.case(
            "spark-streaming",
            "The scripts of wordcount",
            Input::File(Shape::Words, 100.0 * MB),
            [
                on_spark("Streaming", streaming),
                spark("`RDD.pipe`", "pipe").agreeing(Agreement::AnyOrder).aiming(None),
            ],
        ),
        HDFS.read(hadoop(HDFS.reader(Role::Peer, "Hadoop", &format!("{HADOOP_FS} -cat")))),
        HDFS.write(hadoop(HDFS.putter(Role::Peer, "Hadoop", &format!("{HADOOP_FS} -put")))),
        HDFS.list(hadoop(HDFS.lister(Role::Peer, "Hadoop", &format!("{HADOOP_FS} -ls -R")))),
        HDFS.sort(),
        S3.read(s5cmd(S3.reader(Role::Bare, "s5cmd", &format!("{S5CMD} cat")))),
        S3.write(s5cmd(S3.putter(Role::Bare, "s5cmd", &format!("{S5CMD} cp")))),
        S3.list(s5cmd(S3.lister(Role::Bare, "s5cmd", &format!("{S5CMD} ls")))),
        S3.write_files(s5cmd(S3.writer(
            Role::Bare,
            "s5cmd",
            &format!(r#"{S5CMD} cp "$IN/" {}/"#, S3.output()),
        ))),
        S3.sort(),
    ];
    cases.map(|case| Case { prelude: PRELUDE, ..case }).into()
}

struct Store {
    name: &'static str,
    root: &'static str,
}

impl Store {
    fn input(&self) -> String {
        format!(r#""{}/${{IN##*/}}""#, self.root)
    }

    fn output(&self) -> String {
        format!(r#""{}/output""#, self.root)
    }

    fn case(&self, name: &str, job: &str, input: Input, contenders: [Contender; 2]) -> Case {
        let copy = self.input();
        Case::new(name, job, input, contenders)
            .prepared_by(&format!(r#"{FS} -test -e {copy} || {FS} -put "$IN" {copy}"#))
    }

    /// A `command` that leaves its part files in the store.
    fn writer(&self, role: Role, name: &str, command: &str) -> Contender {
        let output = self.output();
        // A DataNode deletes blocks at its next heartbeat.
        let clear = format!("{FS} -rm -r -f -skipTrash {output}; sleep 4");
        Contender::in_steps(role, name, &[(&clear, 0.0), (command, 1.0)])
            .unpacked_by(&format!(r#"{FS} -getmerge {output}/'part*' "$OUT/part-00000""#))
    }

    fn reader(&self, role: Role, name: &str, tool: &str) -> Contender {
        Contender::printing(role, name, &format!("{tool} {} | cksum", self.input()))
    }

    fn putter(&self, role: Role, name: &str, tool: &str) -> Contender {
        let output = self.output();
        self.writer(role, name, &format!(r#"{FS} -mkdir {output}; {tool} "$IN" {output}/part"#))
    }

    fn lister(&self, role: Role, name: &str, tool: &str) -> Contender {
        Contender::printing(
            role,
            name,
            &format!("{tool} {}/ | grep -o '[0-9]*.txt$'", self.input()),
        )
    }

    fn read(&self, other: Contender) -> Case {
        let howdah = self.reader(Role::Howdah, "`fs`", &format!("{FS} -cat"));
        self.case(&format!("{}-read", self.name), "Print 2 GB", LINES, [howdah, other])
    }

    fn write(&self, other: Contender) -> Case {
        let howdah = self.putter(Role::Howdah, "`fs`", &format!("{FS} -put"));
        self.case(&format!("{}-write", self.name), "Store 2 GB", LINES, [howdah, other])
    }

    fn write_files(&self, other: Contender) -> Case {
        let output = self.output();
        let howdah = self.writer(Role::Howdah, "`fs`", &format!(r#"{FS} -put "$IN" {output}"#));
        let gather = format!(r#"{FS} -getmerge {output} "$OUT/part-00000""#);
        let contenders = [howdah, other].map(|own| own.unpacked_by(&gather));
        self.case(&format!("{}-write-files", self.name), "Store 5,000 files", FILES, contenders)
    }

    fn list(&self, other: Contender) -> Case {
        let howdah = self.lister(Role::Howdah, "`fs`", &format!("{FS} -ls -R"));
        self.case(&format!("{}-list", self.name), "List 5,000 files", FILES, [howdah, other])
    }

    /// The local engine from store to store, beside fetching, the same job, and storing.
    fn sort(&self) -> Case {
        let (input, output) = (self.input(), self.output());
        let job = |input: &str, output: &str| {
            format!(r#""$HOWDAH" streaming {CATS} -input {input} -output {output}"#)
        };
        let by_hand = format!(
            "rm -rf fetched sorted && {FS} -get {input} fetched && {} && {FS} -put sorted {output}",
            job("fetched", "sorted")
        );
        let contenders = [
            self.writer(Role::Howdah, "Streaming", &job(&input, &output)),
            self.writer(Role::Bare, "through the disk", &by_hand).aiming(NEARLY),
        ];
        self.case(&format!("{}-sort", self.name), "Sort 2 GB without Spark", LINES, contenders)
    }
}
