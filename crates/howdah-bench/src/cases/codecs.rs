//! Each codec in a job that does little else, beside the tools that do nothing else.

use super::{Case, Contender, Order, Target};
use crate::inputs::Input;

const TARGET: Option<Target> = Some(Target::Within(20.0));
const TOOLS: &[&str] = &["peers/codecs/installed", "peers/rapidgzip/installed"];

/// Tools take the name of a file, print their result, and have `N` for the number of cores.
struct Codec {
    name: &'static str,
    suffix: &'static str,
    cases: [&'static str; 2],
    /// They compress about as well as Howdah does. The first also makes the input for reading.
    writers: &'static [&'static str],
    /// The first also checks what is written.
    readers: &'static [&'static str],
}

const CODECS: [Codec; 7] = [
    Codec {
        name: "gzip",
        suffix: "gz",
        cases: ["read-gzip", "write-gzip"],
        writers: &["pigz -c -p N", "libdeflate-gzip -c"],
        readers: &["igzip -dc", "libdeflate-gzip -dc", "rapidgzip -dc -P N"],
    },
    Codec {
        name: "deflate",
        suffix: "deflate",
        cases: ["read-deflate", "write-deflate"],
        writers: &["pigz -zc -p N"],
        readers: &["pigz -dc -S .deflate", "rapidgzip -dc -P N"],
    },
    Codec {
        name: "bzip2",
        suffix: "bz2",
        cases: ["read-bzip2", "write-bzip2"],
        writers: &["lbzip2 -c -n N"],
        readers: &["lbzip2 -dc -n N"],
    },
    Codec {
        name: "zstd",
        suffix: "zst",
        cases: ["read-zstd", "write-zstd"],
        writers: &["zstd -c -TN"],
        readers: &["zstd -dc"],
    },
    Codec {
        name: "snappy",
        suffix: "snappy",
        cases: ["read-snappy", "write-snappy"],
        writers: &["snzip -c -t hadoop-snappy"],
        readers: &["snzip -dc -t hadoop-snappy"],
    },
    Codec {
        name: "lz4",
        suffix: "lz4",
        cases: ["read-lz4", "write-lz4"],
        writers: &["lz4 -c -TN"],
        readers: &["lz4 -dc"],
    },
    Codec {
        name: "xz",
        suffix: "xz",
        cases: ["read-xz", ""],
        writers: &["xz -1 -c -TN"],
        readers: &["xz -dc -TN"],
    },
];

pub(super) fn all(cores: usize) -> Vec<Case> {
    let reads = CODECS.iter().map(|codec| codec.read(cores));
    reads
        .chain(
            CODECS
                .iter()
                .filter(|codec| !codec.cases[1].is_empty())
                .map(|codec| codec.write(cores)),
        )
        .collect()
}

/// The name of `tool` in the table, and its command.
fn spell(tool: &str, cores: usize) -> (String, String) {
    let tool = tool.replace('N', &cores.to_string());
    let home = if tool.starts_with("rapidgzip") { "rapidgzip" } else { "codecs" };
    (format!("`{tool}`"), format!("peers/{home}/bin/{tool}"))
}

impl Codec {
    /// No tool knows Hadoop's framing of LZ4, so there each side has a file of its own.
    fn has_own_framing(&self) -> bool {
        self.name == "lz4"
    }

    /// Counts the lines of one compressed file.
    fn read(&self, cores: usize) -> Case {
        let theirs = format!(r#""$IN.{}""#, self.suffix);
        let ours = if self.has_own_framing() {
            format!(r#""$IN.{}-parts""#, self.name)
        } else {
            theirs.clone()
        };
        let count = r#"printf "lines\t"; wc -l"#;
        let job = format!(
            r#""$HOWDAH" streaming -input {ours} -output "$OUT" -mapper "sh -c '{}'" -reducer LongSumReducer"#,
            count.replace('"', r#"\""#)
        );
        let peers = self.readers.iter().map(|tool| {
            let (name, command) = spell(tool, cores);
            Contender {
                needs: TOOLS,
                ..Contender::pipeline(
                    &name,
                    &format!("{command} {theirs} | {{ {count}; }}"),
                    TARGET,
                )
            }
        });
        let mut preparation = vec![format!(
            r#"[ -e {theirs} ] || {{ {} "$IN" > draft && mv draft {theirs}; }}"#,
            spell(self.writers[0], cores).1
        )];
        if self.has_own_framing() {
            preparation.push(format!(
                r#"[ -e {ours} ] || "$HOWDAH" streaming -input "$IN" -output {ours} -mapper cat -reducer NONE --compress {} -D mapred.min.split.size={}"#,
                self.name,
                i64::MAX
            ));
        }
        let contenders = [Contender { needs: TOOLS, ..Contender::new("Howdah", job, None) }]
            .into_iter()
            .chain(peers);
        Case {
            name: self.cases[0],
            input: Input::FewerUrls,
            preparation,
            repeats: 1,
            contenders: contenders.collect(),
        }
    }

    /// Compresses the lines of one file, in a job without a script.
    fn write(&self, cores: usize) -> Case {
        let unpack = |reader: &str| {
            Some(format!(
                r#"for part in "$OUT"/*.{}; do {reader} "$part" > "${{part%.*}}" || exit; done"#,
                self.suffix
            ))
        };
        let tool_reader = spell(self.readers[0], cores).1;
        let peers = self.writers.iter().map(|tool| {
            let (name, command) = spell(tool, cores);
            // Howdah syncs its output, and here the disk is much of the time.
            let command = format!(
                r#"mkdir "$OUT" && {command} "$IN" > "$OUT/part-00000.{}" && sync "$OUT"/*"#,
                self.suffix
            );
            Contender {
                needs: TOOLS,
                unpack: unpack(&tool_reader),
                order: Order::Any,
                ..Contender::new(&name, command, TARGET)
            }
        });
        let job =
            format!("-inputformat KeyValueTextInputFormat -reducer NONE --compress {}", self.name);
        let mut case = Case::streaming(self.cases[1], Input::FewerUrls, &job, peers.collect());
        case.contenders[0].needs = TOOLS;
        case.contenders[0].unpack =
            unpack(if self.has_own_framing() { r#""$HOWDAH" fs -text"# } else { &tool_reader });
        case
    }
}
