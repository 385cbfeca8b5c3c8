//! `howdah check`.

use crate::sandbox::{Run, Sandbox};

const SUM: &str = "BEGIN { FS = OFS = \"\\t\"; OFMT = CONVFMT = \"%.17g\" } NR > 1 && $1 != key { print key, sum / (mean ? n : 1); sum = n = 0 }
    { key = $1; sum += $2; n++ } END { if (NR && !forgets) print key, sum / (mean ? n : 1) }";

fn with_rows(count: usize) -> Sandbox {
    let mut random = fastrand::Rng::with_seed(1);
    let rows: String = (0..count)
        .map(|_| format!("Key{}\t{:.3}\n", random.usize(..count.min(80) / 3), random.f64()))
        .collect();
    Sandbox::with(&[("in/rows", &rows), ("sum.awk", SUM), ("stop.txt", "Key1\n")])
}

fn check(sandbox: &Sandbox, arguments: &str) -> Run {
    let before = sandbox.list(".");
    let run = sandbox
        .finish(&mut sandbox.shell(&format!("$HOWDAH check -input in -output out {arguments}")));
    assert_eq!(sandbox.list("."), before);
    run
}

#[test]
fn each_dependence_is_named_with_a_small_difference() {
    let (sum, mean) = ("'awk -f sum.awk'", "'awk -v mean=1 -f sum.awk'");
    for sandbox in [with_rows(45), with_rows(3000)] {
        sandbox.write("optional.sh", "[ -e stop.txt ] && exec grep -vwFf stop.txt; cat");
        for (arguments, texts) in [
            (
                "-mapper 'sed 1d'".to_owned(),
                &["depends on split boundaries", "header", "    - Key"][..],
            ),
            (
                format!("-mapper cat -combiner {mean} -reducer {mean}"),
                &["how often the combiner runs", "    + Key"],
            ),
            (
                format!("-mapper cat -combiner 'tr K k' -reducer {sum}"),
                &["combiner `tr K k` changes keys"],
            ),
            (
                "-mapper cat -reducer \"awk '!seen[\\$1]++'\"".to_owned(),
                &["the order of values", "secondary sort"],
            ),
            (
                "-mapper cat -reducer 'awk -v forgets=1 -f sum.awk'".to_owned(),
                &["forgets its last key"],
            ),
            (
                "-mapper cat -reducer 'awk -v forgets=1 -f sum.awk' -numReduceTasks 1".to_owned(),
                &["forgets its last key"],
            ),
            (
                "-mapper cat -reducer \"sh -c 'sort -k2 | head'\"".to_owned(),
                &["the number of reducers", "top ten"],
            ),
            (
                "-mapper cat -reducer \"sh -c 'sort -k2 | head'\" -numReduceTasks 50".to_owned(),
                &["the number of reducers"],
            ),
            (
                "-mapper 'sed 1d' -reducer \"sh -c 'cut -f1 | uniq'\"".to_owned(),
                &["split boundaries", "the mappers give"],
            ),
            (
                "-mapper 'sed s/Key[0-9]*/all/' -reducer 'awk -v forgets=1 -f sum.awk'".to_owned(),
                &["forgets its last key", "+ all"],
            ),
            ("-mapper \"awk 'BEGIN { srand() } rand() < 0.5'\"".to_owned(), &["depends on chance"]),
            ("-mapper 'shuf -n 9'".to_owned(), &["depends on chance", "unseeded"]),
            (
                "-mapper optional.sh".to_owned(),
                &["a file that is not shipped", "with stop.txt shipped too"],
            ),
            (
                "-mapper \"grep -vwFf $PWD/stop.txt\"".to_owned(),
                &["a file that is not shipped", "job/stop.txt"],
            ),
        ] {
            assert!(check(&sandbox, &arguments).printed(1, texts).stdout.lines().count() < 25);
        }
        sandbox.write("needs.sh", "grep -vwFf stop.txt");
        check(&sandbox, "-mapper needs.sh").failed(1, &["add `-files stop.txt`"]);
    }
}

#[test]
fn correct_jobs_raise_no_alarm() {
    let sandbox = with_rows(3000);
    sandbox.write("needs.sh", "grep -vwFf stop.txt");
    sandbox.write("rounded.awk", SUM.replace("%.17g", "%.2f"));
    let first = "-reducer \"awk '!seen[\\$1]++'\"";
    for arguments in [
        "-mapper cat -combiner 'awk -f sum.awk' -reducer 'awk -f sum.awk'".to_owned(),
        "-mapper cat -reducer \"sh -c 'sort -k2 | head'\" -numReduceTasks 1".to_owned(),
        format!("-mapper cat {first} -D howdah.input-order=true"),
        format!("-mapper cat {first} -D stream.num.map.output.key.fields=2 -partitioner KeyFieldBasedPartitioner -D num.key.fields.for.partition=1"),
        "-mapper cat -reducer \"awk -f rounded.awk\"".to_owned(),
        "-mapper 'sed 1d' -D mapreduce.input.fileinputformat.split.minsize=999999999".to_owned(),
        "-mapper needs.sh -files stop.txt -reducer NONE --compress gzip --engine spark".to_owned(),
        "-mapper 'sed s/^/DoubleValueSum:/' -reducer aggregate -outputformat SequenceFileOutputFormat".to_owned(),
    ] {
        check(&sandbox, &arguments).printed(0, &["The sample has 3000 records", "The answer holds."]);
    }
}

#[test]
fn only_a_sample_of_a_large_input_is_read() {
    let sandbox = Sandbox::new();
    sandbox
        .finish(&mut sandbox.shell("mkdir in; seq 3000000 | tee in/a | gzip -1 > in/b.gz"))
        .succeeded();
    check(&sandbox, "-mapper \"awk '\\$1 % 1000 == 0'\"")
        .printed(0, &["The sample has 331", "holds"]);
}

#[test]
fn the_bundled_examples_hold() {
    let sandbox = Sandbox::new();
    sandbox.copy_in(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples").as_ref());
    let manual = include_str!("../../../../docs/examples.md");
    for arguments in manual.lines().filter_map(|line| line.strip_prefix("howdah example ")) {
        sandbox
            .howdah(&format!("example {} --check", arguments.replace("examples/", "")))
            .printed(0, &["The answer holds."]);
    }
    let job = "check -input wordcount/books -mapper wordcount/mapper.py -combiner wordcount/reducer.py -reducer wordcount/reducer.py";
    sandbox.howdah(job).printed(0, &["combiner run twice", "The answer holds."]);
    assert!(!sandbox.path("out").exists() && !sandbox.path("../home").exists());
}
