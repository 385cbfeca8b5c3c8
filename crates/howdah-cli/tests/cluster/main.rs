//! HDFS, S3, Spark and YARN, on the real servers that `scripts/cluster` starts.

mod flaky;
mod insight;
mod jobs;
mod resume;
#[path = "../streaming/sandbox.rs"]
#[allow(dead_code)]
mod sandbox;
mod settings;
mod spark;
mod stores;
mod typed;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use sandbox::{Run, Sandbox, read_tree};

const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/peers/spark/bin/python");

/// One of the facts that `scripts/cluster` gives.
fn cluster(name: &str) -> String {
    std::env::var(format!("CLUSTER_{name}"))
        .expect("these tests need the servers of scripts/cluster")
}

fn fresh_name() -> String {
    format!("t{:x}", fastrand::u64(..))
}

/// A sandbox whose scripts have a fresh directory on a remote store as `$R`.
struct Site {
    sandbox: Sandbox,
    root: String,
}

impl Site {
    fn on_hdfs() -> Self {
        Self::at(cluster("HDFS"))
    }

    fn on_s3() -> Self {
        Self::at("s3a://bucket".to_owned())
    }

    fn on_both() -> [Self; 2] {
        [Self::on_hdfs(), Self::on_s3()]
    }

    fn at(store: String) -> Self {
        let site = Self { sandbox: Sandbox::new(), root: format!("{store}/{}", fresh_name()) };
        site.output("fs -mkdir $R");
        site
    }

    /// In `script`, `fs`, `streaming` and `example` are Howdah's, and `hadoop_fs` is Hadoop's.
    fn command(&self, script: &str) -> Command {
        let functions = r#"for name in fs streaming example; do eval "$name() { \"\$HOWDAH\" $name \"\$@\"; }"; done
            hadoop_fs() { java -XX:TieredStopAtLevel=1 -cp "$CLUSTER_CLASSPATH" org.apache.hadoop.fs.FsShell "$@"; }"#;
        let mut command = self.sandbox.shell(&format!("set -e; {functions}\n{script}"));
        command
            .env("R", &self.root)
            .env("EXAMPLES", concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples"));
        command.env("AWS_ENDPOINT_URL", cluster("S3")).env("AWS_ACCESS_KEY_ID", cluster("S3_KEY"));
        command.env("AWS_SECRET_ACCESS_KEY", cluster("S3_SECRET"));
        command
    }

    fn run(&self, script: &str) -> Run {
        self.sandbox.finish(&mut self.command(script))
    }

    #[track_caller]
    fn output(&self, script: &str) -> String {
        self.run(script).succeeded().stdout
    }

    /// The files of the remote directory `name`.
    fn tree(&self, name: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        self.output(&format!("rm -rf ../copy; fs -get $R/{name} ../copy"));
        read_tree(&self.sandbox.path("../copy"))
    }

    /// What is in `$R` by the word of the store's own client, hidden files and open uploads
    /// included.
    fn remains(&self) -> Vec<String> {
        let script = match self.root.strip_prefix("s3a://bucket/") {
            Some(prefix) => {
                self.sandbox.write("../list.py", include_str!("list_s3.py"));
                format!("'{PYTHON}' ../list.py {prefix}/")
            }
            None => "hadoop_fs -ls -R -C $R | sed \"s|^$R/||\"".to_owned(),
        };
        let listed = self.command(&script).output().unwrap();
        assert!(listed.status.success(), "{listed:?}");
        let listing = String::from_utf8(listed.stdout).unwrap();
        let mut names: Vec<_> = listing.lines().map(str::to_owned).collect();
        names.sort();
        names
    }

    /// Writes about `bytes` of seeded lines of words.
    fn write_words(&self, name: &str, bytes: usize) {
        let (mut random, mut text) = (fastrand::Rng::with_seed(bytes as u64), String::new());
        while text.len() < bytes {
            let size = 1 << random.u32(1..18);
            text += &format!(
                "w{}{}",
                random.u32(..size),
                random.choice(['\n', ' ', ' ', '\t']).unwrap()
            );
        }
        self.sandbox.write(name, text);
    }
}

impl Run {
    /// The counters that neither the engine nor the store may change.
    fn records(&self) -> Vec<&str> {
        let is_fixed = |line: &&str| {
            let names = [
                "Map input",
                "Map output records",
                "Map output bytes",
                "Reduce input groups",
                "Reduce output",
                "Launched",
                "Bytes ",
                "own",
            ];
            names
                .iter()
                .any(|name| line.strip_prefix("\t\t").is_some_and(|line| line.starts_with(name)))
        };
        let lines: Vec<_> = self.stderr.lines().filter(is_fixed).collect();
        assert!(lines.len() > 3, "{}", self.stderr);
        lines
    }
}
