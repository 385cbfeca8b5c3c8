//! Runs each folder of `cases/`, a small job and what real Hadoop made of it, as two tests: through
//! `howdah streaming`, and through the shim.
//!
//! `job/` is the directory in which the job starts, `expected/` is its output directory, and
//! `case.json` is a [`Case`]. The answers were recorded from Hadoop 3.5.0's local runner with the
//! Streaming front end of 2.7.1, except where `hadoop_differs` says otherwise. Never edit them.

#[path = "../streaming/sandbox.rs"]
#[allow(dead_code)]
mod sandbox;

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};
use sandbox::{Sandbox, read_tree};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    /// The rule that the case pins.
    about: String,
    /// Why Howdah does better than Hadoop here on purpose.
    hadoop_differs: Option<String>,
    /// What follows `howdah streaming`.
    args: Vec<String>,
    /// `0` or `"nonzero"`.
    exit: serde_json::Value,
    compare: Compare,
    /// What a key is, for [`Compare::ValuesUnordered`]: by default, one field before a tab.
    key_fields: Option<usize>,
    separator: Option<String>,
    /// By group and name. Others are free, and an absent one is 0.
    counters: BTreeMap<String, BTreeMap<String, i64>>,
    stderr_has: Vec<String>,
    /// The output directory, if it is not `out`.
    output: Option<String>,
    /// What Git cannot hold: empty directories, and links by name and target.
    mkdir: Vec<String>,
    symlinks: BTreeMap<String, String>,
    /// A second job, which reads the output back. `expected/` is then that job's output, and the
    /// first is checked by the names of its files and by their first bytes.
    then: Vec<String>,
    files: Vec<PathBuf>,
    starts_with_hex: BTreeMap<PathBuf, String>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Compare {
    #[default]
    Exact,
    /// Hadoop gives the values of one key in no particular order.
    ValuesUnordered,
    /// The same text can be compressed in many ways.
    Decompressed,
}

fn main() {
    let cases = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance/cases"));
    let mut folders: Vec<PathBuf> = cases.unwrap().map(|entry| entry.unwrap().path()).collect();
    folders.sort();
    let trials = folders.into_iter().flat_map(|folder| {
        [("", false), ("shim::", true)].map(|(prefix, is_shim)| {
            let folder = folder.clone();
            Trial::test(format!("{prefix}{}", folder.file_name().unwrap().display()), move || {
                check(&folder, is_shim);
                Ok(())
            })
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn check(folder: &Path, is_shim: bool) {
    let case: Case = serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
    let sandbox = Sandbox::new();
    sandbox.copy_in(&folder.join("job"));
    for name in &case.mkdir {
        fs::create_dir_all(sandbox.path(name)).unwrap();
    }
    for (name, target) in &case.symlinks {
        std::os::unix::fs::symlink(target, sandbox.path(name)).unwrap();
    }

    let start = |arguments: &[String]| {
        let mut command = match is_shim {
            true => sandbox
                .under_shim(r#"exec hadoop jar /gone/hadoop-streaming.jar -fs file:/// "$@""#),
            false => sandbox.command(r#""$@""#),
        };
        sandbox.finish(command.arg("howdah").args(arguments))
    };
    let run = start(&case.args);
    let context =
        format!("{}\n{}\n{}", case.about, case.hadoop_differs.as_deref().unwrap_or(""), run.stderr);
    assert_eq!(run.code == 0, case.exit == 0, "{context}");
    for text in &case.stderr_has {
        assert!(run.stderr.contains(text), "stderr lacks {text}: {context}");
    }
    for (group, counters) in &case.counters {
        for (name, &value) in counters {
            assert_eq!(run.counter(group, name).unwrap_or(0), value, "{name}: {context}");
        }
    }
    let comparable = |directory: PathBuf| -> Vec<_> {
        read_tree(&directory)
            .into_iter()
            .map(|(name, bytes)| (lines(&case, &decompressed(&case, &name, bytes)), name))
            .collect()
    };
    let mut output = sandbox.path(case.output.as_deref().unwrap_or("out"));
    if !case.then.is_empty() {
        let files = read_tree(&output);
        assert!(files.keys().eq(&case.files), "{context}");
        for (name, hex) in &case.starts_with_hex {
            let own: String = files[name].iter().map(|byte| format!("{byte:02x}")).collect();
            assert!(own.starts_with(hex), "{own}: {context}");
        }
        start(&case.then).succeeded();
        output = sandbox.path("then-out");
    }
    assert_eq!(comparable(output), comparable(folder.join("expected")), "{context}");
}

fn decompressed(case: &Case, name: &Path, stored: Vec<u8>) -> Vec<u8> {
    let suffix = name.extension().filter(|_| case.compare == Compare::Decompressed);
    let mut reader: Box<dyn Read> = match suffix.and_then(|suffix| suffix.to_str()) {
        Some("gz") => Box::new(flate2::read::GzDecoder::new(&stored[..])),
        Some("deflate") => Box::new(flate2::read::ZlibDecoder::new(&stored[..])),
        Some("bz2") => Box::new(bzip2::read::BzDecoder::new(&stored[..])),
        _ => return stored,
    };
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

/// The lines of a file, escaped, and sorted within each key if the case leaves that order open.
fn lines(case: &Case, bytes: &[u8]) -> Vec<String> {
    let escape = |bytes: &[u8]| bytes.escape_ascii().to_string();
    let mut lines: Vec<String> = bytes.split_inclusive(|&byte| byte == b'\n').map(escape).collect();
    if case.compare == Compare::ValuesUnordered {
        let separator = escape(case.separator.as_deref().unwrap_or("\t").as_bytes());
        let key = |line: &str| -> Vec<String> {
            let fields = line.strip_suffix("\\n").unwrap_or(line).split(&separator);
            fields.take(case.key_fields.unwrap_or(1)).map(str::to_owned).collect()
        };
        lines.chunk_by_mut(|a, b| key(a) == key(b)).for_each(<[String]>::sort);
    }
    lines
}
