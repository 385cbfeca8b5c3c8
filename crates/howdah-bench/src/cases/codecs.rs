//! Each codec in a job that does little else, beside the tools that do nothing else.

use super::contenders::{NEARLY, streaming};
use crate::case::{Agreement, CORES, Case, Contender, Role};
use crate::inputs::{Input, MB, Shape};

const INPUT: Input = Input::File(Shape::Urls, 400.0 * MB);

/// Tools take the name of a file, print their result, and have `N` for the number of cores.
pub(super) struct Codec {
    name: &'static str,
    suffix: &'static str,
    /// They compress about as well as Howdah does. The first also makes the input for reading.
    writers: &'static [&'static str],
    /// The first also checks what is written.
    readers: &'static [&'static str],
}

const CODECS: [Codec; 7] = [
    Codec {
        name: "gzip",
        suffix: "gz",
        writers: &["pigz -c -p N", "libdeflate-gzip -c"],
        readers: &["igzip -dc", "libdeflate-gzip -dc", "rapidgzip -dc -P N"],
    },
    Codec {
        name: "deflate",
        suffix: "deflate",
        writers: &["pigz -zc -p N"],
        readers: &["pigz -dc -S .deflate", "rapidgzip -dc -P N"],
    },
    Codec {
        name: "bzip2",
        suffix: "bz2",
        writers: &["lbzip2 -c -n N"],
        readers: &["lbzip2 -dc -n N"],
    },
    Codec { name: "zstd", suffix: "zst", writers: &["zstd -c -TN"], readers: &["zstd -dc"] },
    Codec {
        name: "snappy",
        suffix: "snappy",
        writers: &["snzip -c -t hadoop-snappy"],
        readers: &["snzip -dc -t hadoop-snappy"],
    },
    Codec { name: "lz4", suffix: "lz4", writers: &["lz4 -c -TN"], readers: &["lz4 -dc"] },
    Codec { name: "xz", suffix: "xz", writers: &["xz -1 -c -TN"], readers: &["xz -dc -TN"] },
];

pub(super) fn all() -> Vec<Case> {
    let written = CODECS.iter().filter(|codec| codec.name != "xz");
    CODECS.iter().map(Codec::read).chain(written.map(Codec::write)).collect()
}

pub(super) fn named(name: &str) -> &'static Codec {
    CODECS.iter().find(|codec| codec.name == name).expect("the cases name only these codecs")
}

fn command(tool: &str) -> String {
    let home = if tool.starts_with("rapidgzip") { "rapidgzip" } else { "codecs" };
    format!("peers/{home}/bin/{}", tool.replace('N', &CORES.to_string()))
}

fn with_tools(contender: Contender) -> Contender {
    contender.needing("peers/codecs/installed").needing("peers/rapidgzip/installed")
}

/// A `tool` that does the work of a codec in `job`.
fn alone(tool: &str, job: &str) -> Contender {
    let name = tool.split(' ').next().unwrap_or(tool);
    let job = format!(r#"mkdir "$OUT" && {} {job}"#, command(tool));
    with_tools(Contender::new(Role::Bare, name, &job)).aiming(NEARLY)
}

impl Codec {
    /// `$IN`, as a tool has compressed it.
    pub(super) fn file(&self) -> String {
        format!(r#""$IN.{}""#, self.suffix)
    }

    /// Has `case` make that file first.
    pub(super) fn prepare(&self, mut case: Case) -> Case {
        case.contenders = case.contenders.into_iter().map(with_tools).collect();
        case.needing_file(&self.file(), &format!(r#"{} "$IN" > draft"#, command(self.writers[0])))
    }

    pub(super) fn best_reader(&self) -> String {
        command(self.readers[0])
    }

    /// No tool knows Hadoop's framing of LZ4, so there each side has a file of its own.
    fn has_own_framing(&self) -> bool {
        self.name == "lz4"
    }

    /// Counts the lines of one compressed file.
    fn read(&self) -> Case {
        let ours = if self.has_own_framing() { r#""$IN.parts""#.to_owned() } else { self.file() };
        let count = r#"printf "lines\t"; wc -l"#;
        let mapper = format!("sh -c '{}'", count.replace('"', r#"\""#));
        let howdah =
            streaming(&format!(r#"-input {ours} -mapper "{mapper}" -reducer LongSumReducer"#));
        let job = format!(r#"{} | {{ {count}; }} > "$OUT/part-00000""#, self.file());
        let case = Case::new(&format!("read-{}", self.name), "Count lines", INPUT, [howdah]);
        let case = self.prepare(case).and(self.readers.iter().map(|tool| alone(tool, &job)));
        let own = format!(
            r#""$HOWDAH" streaming -input "$IN" -output draft -mapper cat -reducer NONE \
               --compress {} -D mapred.min.split.size={}"#,
            self.name,
            i64::MAX
        );
        if self.has_own_framing() { case.needing_file(&ours, &own) } else { case }
    }

    /// Compresses the lines of one file, in a job without a script.
    fn write(&self) -> Case {
        let (suffix, reader) = (self.suffix, self.best_reader());
        let unpack = |reader: &str| {
            format!(
                r#"for part in "$OUT"/*.{suffix}; do
                     {reader} "$part" > "${{part%.*}}" && rm "$part" || exit
                   done"#
            )
        };
        // Howdah syncs its output, and here the disk is much of the time.
        let job = format!(r#""$IN" > "$OUT/part-00000.{suffix}" && sync "$OUT"/*"#);
        let tools = self.writers.iter().map(|tool| {
            alone(tool, &job).unpacked_by(&unpack(&reader)).agreeing(Agreement::AnyOrder)
        });
        let howdah = streaming(&format!(
            "-inputformat KeyValueTextInputFormat -reducer NONE --compress {}",
            self.name
        ));
        let own_reader = if self.has_own_framing() { r#""$HOWDAH" fs -text"# } else { &reader };
        let howdah = with_tools(howdah).unpacked_by(&unpack(own_reader));
        Case::new(&format!("write-{}", self.name), "Compress", INPUT, [howdah]).and(tools)
    }
}
