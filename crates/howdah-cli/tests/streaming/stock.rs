//! The stock classes against simple models, whatever the splits, memory and cores.

use std::collections::{BTreeMap, BTreeSet};

use crate::sandbox::{Sandbox, read_tree};

const MACHINES: [&str; 3] = ["", "--memory 1M --jobs 1", "--jobs 4 -D fs.local.block.size=200000"];

fn parts(sandbox: &Sandbox, arguments: &str) -> Vec<String> {
    sandbox.run(&format!("{arguments} -output out --overwrite")).succeeded();
    read_tree(&sandbox.path("out"))
        .into_values()
        .skip(1)
        .map(|bytes| String::from_utf8(bytes).unwrap())
        .collect()
}

#[test]
fn aggregate_agrees_with_a_model() {
    let mut random = fastrand::Rng::with_seed(1);
    let types = [
        "LongValueSum",
        "longvaluemax",
        "LongValueMin",
        "DoubleValueSum",
        "StringValueMax",
        "UniqValueCount",
        "ValueHistogram",
    ];
    let (mut input, mut groups) = (String::new(), BTreeMap::<String, Vec<i64>>::new());
    for _ in 0..150_000 {
        let names = random.choice([3, 9000]).unwrap();
        let (key, value) = (
            format!("{}:n:{}", random.choice(types).unwrap(), random.u32(..names)),
            random.i64(-20..20),
        );
        input += &format!("{key}\t{value}{}\n", if key.starts_with('D') { "e-1" } else { "" });
        groups.entry(key).or_default().push(value);
    }
    let sandbox = Sandbox::with(&[("in", &input)]);
    let results = MACHINES.map(|machine| {
        parts(&sandbox, &format!("-input in -mapper cat -reducer aggregate {machine}")).concat()
    });
    assert!(results.iter().all(|result| *result == results[0]));
    assert_eq!(results[0].lines().count(), groups.len());
    for ((key, values), line) in groups.iter().zip(results[0].lines()) {
        let ((kind, name), fields) =
            (key.split_once(':').unwrap(), line.split('\t').collect::<Vec<_>>());
        let distinct = values.iter().collect::<BTreeSet<_>>().len() as f64;
        let expected = match kind {
            "LongValueSum" => values.iter().sum::<i64>() as f64,
            "longvaluemax" => *values.iter().max().unwrap() as f64,
            "LongValueMin" => *values.iter().min().unwrap() as f64,
            "DoubleValueSum" => values.iter().map(|value| *value as f64 / 10.0).sum(),
            "StringValueMax" => {
                *values.iter().max_by_key(|value| value.to_string()).unwrap() as f64
            }
            _ => distinct,
        };
        assert_eq!((fields[0], fields[1].parse::<f64>().unwrap()), (name, expected), "{key}");
        if kind == "ValueHistogram" {
            assert_eq!(fields[5].parse::<f64>().unwrap(), values.len() as f64 / distinct, "{key}");
        }
    }
}

#[test]
fn a_record_that_cannot_be_aggregated_is_named() {
    for (line, text) in [
        ("words\t1", "not `words`"),
        ("LongValueSum:a\t1.5", "key `LongValueSum:a`: `1.5` is not a whole number"),
        ("DoubleValueSum:a\t1,5", "`1,5` is not a number"),
    ] {
        Sandbox::with(&[("in", line)])
            .run("-input in -output out -mapper cat -reducer aggregate")
            .failed(1, &[text]);
    }
}

#[test]
fn every_way_to_count_words_agrees() {
    let mut random = fastrand::Rng::with_seed(2);
    let words: Vec<String> =
        (0..200_000).map(|_| format!("w{}", random.u32(..50_000) >> random.u32(..12))).collect();
    let mut counts = BTreeMap::<_, u32>::new();
    words.iter().for_each(|word| *counts.entry(word).or_default() += 1);
    let expected: String =
        counts.iter().map(|(word, count)| format!("{word}\t{count}\n")).collect();
    let sandbox = Sandbox::with(&[
        ("in", &words.chunks(7).map(|line| line.join(" \t") + "\n").collect::<String>()),
        ("words.sh", r#"exec awk '{ for (i = 1; i <= NF; i++) print $i "\t1" }'"#),
    ]);
    let (old, new) = ("org.apache.hadoop.mapred.lib", "org.apache.hadoop.mapreduce.lib");
    for job in [
        format!(
            "-mapper {old}.TokenCountMapper -combiner {old}.LongSumReducer -reducer {old}.LongSumReducer"
        ),
        format!("-mapper {new}.map.TokenCounterMapper -reducer {new}.reduce.IntSumReducer"),
        format!(
            r"-mapper {new}.map.RegexMapper -D 'mapreduce.mapper.regex=\w+' -reducer {new}.reduce.LongSumReducer"
        ),
        format!(
            "-mapper words.sh -combiner LongSumReducer -reducer LongSumReducer -partitioner {new}.partition.TotalOrderPartitioner -numReduceTasks 3"
        ),
    ] {
        let results =
            MACHINES.map(|machine| parts(&sandbox, &format!("-input in {job} {machine}")));
        assert!(results.iter().all(|parts| parts.concat() == expected), "{job}");
    }
}

#[test]
fn a_total_order_samples_by_itself_and_follows_the_comparator() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut numbers: Vec<i32> = (0..60_000).map(|_| random.i32(..) >> random.u32(..20)).collect();
    let lines =
        |numbers: &[i32]| numbers.iter().map(|number| format!("{number}\t\n")).collect::<String>();
    let sandbox = Sandbox::with(&[("in", &lines(&numbers))]);
    numbers.sort_by(|a, b| b.cmp(a));
    let job = "-input in -mapper cat -numReduceTasks 5 -partitioner org.apache.hadoop.mapred.lib.TotalOrderPartitioner \
        -D mapred.output.key.comparator.class=KeyFieldBasedComparator -D mapred.text.key.comparator.options=-nr";
    for more in ["-reducer cat", "-combiner cat"] {
        let result = parts(&sandbox, &format!("{job} {more} -D fs.local.block.size=100000"));
        assert!(result.concat() == lines(&numbers));
        assert!(result.iter().all(|part| (9000..15_000).contains(&part.lines().count())));
        assert!(
            result
                == parts(
                    &sandbox,
                    &format!("{job} {more} -D fs.local.block.size=100000 --memory 1M --jobs 1")
                )
        );
    }
}

#[test]
fn a_partition_file_gives_the_first_key_of_each_later_part() {
    let sandbox = Sandbox::with(&[("in", "c\nb\na\nd\nca\n"), ("starts", "b\nca\n")]);
    sandbox
        .run("-input starts -mapper cat -outputformat SequenceFileOutputFormat -output p")
        .succeeded();
    let job = "-input in -mapper cat -partitioner TotalOrderPartitioner";
    for given in
        ["-D total.order.partitioner.path=p/part-00000", "-files p/part-00000#_partition.lst"]
    {
        let result = parts(&sandbox, &format!("{job} {given} -numReduceTasks 3"));
        assert_eq!(result, ["a\t\n", "b\t\nc\t\n", "ca\t\nd\t\n"]);
        sandbox
            .run(&format!("{job} {given} -numReduceTasks 2 -output x"))
            .failed(1, &["for 3 reducers, not 2"]);
    }
    sandbox
        .run(&format!("{job} -D total.order.partitioner.path=gone -numReduceTasks 2 -output x"))
        .failed(1, &["partition file gone"]);
}

#[test]
fn a_sum_of_text_passes_over_blank_lines_and_names_a_missing_tab() {
    let sandbox =
        Sandbox::with(&[("in", "a\t1\n\n  \nb\t 2 \r\n\t\na\t3\t\n\n"), ("csv", "a,1\n")]);
    for combiner in ["", "-combiner LongSumReducer"] {
        let job = format!("-mapper cat {combiner} -reducer LongSumReducer");
        assert_eq!(sandbox.result_of(&format!("-input in {job}")), "a\t4\nb\t2\n");
        sandbox
            .run(&format!("-input csv -output bad {job}"))
            .failed(1, &["`a,1`", "without a tab"]);
    }
}

#[test]
fn unique_values_are_counted_to_one_past_the_limit_as_in_hadoop() {
    let lines: String = (1..=4).map(|value| format!("UniqValueCount:a\t{value}\n")).collect();
    let job = "-input in -mapper cat -reducer aggregate -D aggregate.max.num.unique.values=2";
    assert_eq!(Sandbox::with(&[("in", &lines)]).result_of(job), "a\t3\n");
}

#[test]
fn only_a_stock_mapper_before_a_shuffle_gets_finer_splits_than_in_hadoop() {
    let sandbox = Sandbox::with(&[("in", &("a".repeat(999) + "\n").repeat(5000))]);
    for (job, maps) in [
        ("-mapper TokenCountMapper -reducer LongSumReducer", 3),
        ("-mapper TokenCountMapper -reducer NONE", 1),
        ("-mapper TokenCountMapper -D mapred.min.split.size=9000000", 1),
        ("-mapper cat", 1),
    ] {
        let run = sandbox.run(&format!("-input in -output out --overwrite {job}")).succeeded();
        assert_eq!(run.counter("Job Counters ", "Launched map tasks"), Some(maps), "{job}");
        assert_eq!(run.framework("Map output records"), 5000);
    }
}

#[test]
fn regex_mapper_finds_in_many_lines_at_once_what_it_would_in_each() {
    let text = "abc one\nx ABC\nsinging abc\n\nabc\nend abc";
    for text in [text.to_owned() + "\n", text.replace('\n', "\r\n")] {
        let sandbox = Sandbox::with(&[("in", &text)]);
        for (pattern, expected) in [
            ("^abc", "abc\t2\n"),
            ("(?i)abc$", "ABC\t1\nabc\t3\n"),
            (r"one\s*x?", "one\t1\n"),
            ("(?<=end )abc", "abc\t1\n"),
            (r"one\nx", ""),
        ] {
            let job =
                "-input in -output out --overwrite -mapper RegexMapper -reducer LongSumReducer";
            let run =
                sandbox.run(&format!("{job} -D 'mapreduce.mapper.regex={pattern}'")).succeeded();
            assert_eq!(sandbox.read("out/part-00000"), expected, "{pattern}");
            assert_eq!(run.framework("Map input records"), 6);
        }
    }
}
