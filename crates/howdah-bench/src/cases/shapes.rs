//! One job, a sort, on inputs of every size and shape.

use super::codecs;
use super::contenders::*;
use crate::case::{Agreement, Case, Contender, Role, Target};
use crate::inputs::{GB, Input, KB, MB, Shape};

const IN: &str = r#""$IN""#;

/// The case that the shapes are compared with, and its input.
pub(super) const ORDINARY: &str = "ordinary";
pub(super) const ORDINARY_INPUT: Input = Input::File(Shape::RandomKeys, 200.0 * MB);

fn howdah(input: &str) -> [Contender; 2] {
    [streaming(&format!("{CATS} -input {input}")), example(&format!("sort {input}"))]
}

pub(super) fn sizes() -> Vec<Case> {
    let size = |name, job, bytes| {
        Case::new(name, job, Input::File(Shape::RandomKeys, bytes), howdah(IN))
            .and([shim(CATS)])
            .prepared_by(INSTALL_SHIM)
    };
    let scripts = Contender::printing(Role::Bare, "scripts", r#"cat "$IN" | cat"#)
        .agreeing(Agreement::AnyOrder)
        .aiming(Target::WithinMilliseconds(30.0));
    let [gnu, duckdb, polars] = sorters(IN);
    let limited = |memory: &str| {
        let howdah = [
            streaming(&format!("{CATS} --memory {memory}")),
            example(&format!("sort {IN} --memory {memory}")),
        ];
        let duckdb = python("DuckDB", &format!("sort {IN} --memory {memory}iB")).aiming(TWICE);
        let gnu = peer("sort", &sort(&format!("-S {memory} {IN}")), TWICE);
        howdah.into_iter().chain([gnu, duckdb])
    };
    let mut little = Case::new(
        "little-memory",
        "1 GB in 256 MiB",
        Input::File(Shape::RandomKeys, GB),
        limited("256M"),
    );
    little.contenders[..2].iter_mut().for_each(|own| own.target = Some(SMALL_PEAK));
    let tenth = format!(r#""$HOWDAH" streaming {CATS} -input "$IN.tenth" -output "$OUT""#);
    let copy = r#"dd if="$IN" of="$OUT/copy" bs=1M conv=fsync"#;
    let allowance = Contender::in_steps(Role::Bare, "allowance", &[(&tenth, 15.0), (copy, 1.0)]);
    vec![
        size("1-kB", "1 kB", KB).and([scripts, hadoop(CATS).aiming(Target::Faster(50.0))]),
        size("10-MB", "10 MB", 10.0 * MB).and(sorters(IN)).and([hadoop(CATS)]),
        size("1-GB", "1 GB", GB)
            .and([gnu.aiming(Target::Faster(3.0)), duckdb, polars, hadoop(CATS)])
            .scaled(),
        little,
        Case::new(
            "10-GB",
            "10 GB in 1 GiB",
            Input::File(Shape::RandomKeys, 10.0 * GB),
            limited("1G"),
        )
        .and([allowance.agreeing(Agreement::None).aiming(Target::Within(0.0))])
        .needing_file(r#""$IN.tenth""#, r#"head -c $(($(stat -c %s "$IN") / 10)) "$IN" > draft"#),
    ]
}

pub(super) fn shapes() -> Vec<Case> {
    let sorting = |name, job, input| Case::new(name, job, input, howdah(IN)).and([hadoop(CATS)]);
    let shape = |name, job, shape| {
        sorting(name, job, Input::File(shape, 200.0 * MB)).and(sorters(IN)).beside(ORDINARY)
    };
    // With many equal keys, `sort` is faster if it looks at nothing else.
    let tied = |name, job, shape| {
        sorting(name, job, Input::File(shape, 200.0 * MB))
            .and([peer("sort", &sort(r#"-s -k1,1 "$IN""#), TWICE)])
            .and(dataframes(r#"sort "$IN""#, TWICE))
            .beside(ORDINARY)
    };
    vec![
        sorting(ORDINARY, "100-byte lines, random keys", ORDINARY_INPUT).and(sorters(IN)),
        shape("sorted", "Keys in order", Shape::Sorted),
        shape("reversed", "Keys in reverse", Shape::Reversed),
        tied("equal-keys", "One key", Shape::EqualKeys),
        tied("hot-key", "Half of the lines have one key", Shape::HotKey),
        sorting("tiny-records", "2-byte lines, 50 MB", Input::File(Shape::TinyRecords, 50.0 * MB))
            .and([peer("sort", &sort(IN), TWICE)])
            .and(dataframes(r#"sort-lines "$IN""#, TWICE))
            .beside(ORDINARY),
        shape("huge-records", "1 MB lines", Shape::HugeRecords),
        shape("shared-head", "Keys share 200 bytes", Shape::SharedHead),
        shape("non-ascii", "Cyrillic and Chinese", Shape::NonAscii),
        sorting("urls", "URLs, 1 GB", Input::File(Shape::Urls, GB))
            .and([peer("sort", &sort(r#"-s -k1,1 "$IN""#), Target::Faster(3.0))])
            .and(dataframes(r#"sort "$IN""#, TWICE))
            .beside(ORDINARY),
        reducers(16),
        reducers(1000),
        many_files(),
        compressed("gzip"),
        compressed("bzip2"),
        compressed("zstd"),
    ]
}

/// The other tools write one file.
fn reducers(count: u32) -> Case {
    let arguments = format!("{CATS} -numReduceTasks {count}");
    let library = example(&format!("sort {IN} --reducers {count}"));
    let others = [library].into_iter().chain(sorters(IN));
    let howdah = [streaming(&arguments), hadoop(&arguments)];
    Case::new(&format!("{count}-reducers"), &format!("{count} part files"), ORDINARY_INPUT, howdah)
        .and(others.map(|own| own.agreeing(Agreement::AnyOrder)))
        .beside(ORDINARY)
}

fn many_files() -> Case {
    let combined =
        format!("-inputformat org.apache.hadoop.mapred.lib.CombineTextInputFormat {CATS}");
    let combined = format!(
        "-D stream.map.input.ignoreKey=true -D mapreduce.input.fileinputformat.split.maxsize=33554432 {combined}"
    );
    let cat = format!(r#"find "$IN" -type f | xargs cat | {}"#, sort(""));
    let contenders = [
        streaming(&combined),
        example(&format!("sort {IN}")),
        peer("sort", &cat, TWICE),
        hadoop(&combined),
    ];
    let input = Input::Files(Shape::RandomKeys, 50_000, 4.0 * KB);
    Case::new("many-files", "50,000 files, combined into splits", input, contenders)
        .and(dataframes(r#"sort "$IN/*""#, TWICE))
        .beside(ORDINARY)
}

/// The dataframe libraries read no bzip2. Hadoop's jars read no zstd, and fail on lbzip2's file.
fn compressed(name: &str) -> Case {
    let codec = codecs::named(name);
    let (file, reader) = (codec.file(), codec.best_reader());
    let pipeline = peer("sort", &format!("{reader} {file} | {}", sort("")), TWICE);
    let case = Case::new(name, &format!("One {name} file"), ORDINARY_INPUT, howdah(&file));
    let case = codec.prepare(case);
    let hadoop = hadoop(&format!("{CATS} -input {file}"));
    match name {
        "bzip2" => {
            let alone = format!("{reader} {file} > /dev/null");
            let alone = Contender::new(Role::Bare, "codec", &alone).agreeing(Agreement::None);
            case.and([pipeline.aiming(None), alone.aiming(NEARLY)])
        }
        "zstd" => case.and([pipeline]).and(dataframes(&format!("sort {file}"), TWICE)),
        _ => case.and([pipeline, hadoop]).and(dataframes(&format!("sort {file}"), TWICE)),
    }
}
