//! Each kind of step, on a few records.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU32, Ordering};

use howdah::prelude::*;

use crate::place::{Paths, Place};

#[derive(Serialize, Deserialize)]
enum Case {
    Positions,
    Structs,
    Partitioner,
    HadoopHash,
    LatestFirst,
    TwoInputs,
    NamedOutputs,
    Counting,
    Isolation { field: u32 },
    HotKey,
    LargeValues,
    SmallSets,
    LongKeys,
    Stdin,
    StatefulSteps,
    AnyValue,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Flows(Paths, Case);

#[derive(Serialize)]
enum Skipped {
    ShortLine,
    Never,
    Code(u16),
}

static SET_BY_DRIVER: AtomicU32 = AtomicU32::new(0);

/// Says which of its methods have run, and for which task.
#[derive(Default)]
struct Witness(Vec<String>);

impl Mapper<Line<'_>, String, String> for Witness {
    fn setup(&mut self, task: &Task) -> Result<()> {
        let file = task.file().unwrap().file_name().unwrap().display();
        self.0.push(format!(
            "{}{} {file}",
            task.settings().get::<String>("prefix")?,
            task.number()
        ));
        Ok(())
    }

    fn map(&mut self, line: Line, _: &mut Emitter<String, String>) -> Result<()> {
        self.0.push(line.to_string());
        Ok(())
    }

    fn cleanup(&mut self, out: &mut Emitter<String, String>) -> Result<()> {
        out.emit(&self.0[0], self.0[1..].join("+"));
        Ok(())
    }
}

impl Reducer<String, String, (), String> for Witness {
    fn setup(&mut self, task: &Task) -> Result<()> {
        self.0.push(format!("reducer {}", task.number()));
        Ok(())
    }

    fn reduce(
        &mut self,
        key: &String,
        values: Values<String>,
        _: &mut Emitter<(), String>,
    ) -> Result<()> {
        self.0.extend(values.map(|value| format!("{key}: {value}")));
        Ok(())
    }

    fn cleanup(&mut self, out: &mut Emitter<(), String>) -> Result<()> {
        out.emit_value(self.0.join(", "));
        Ok(())
    }
}

fn words(line: Line, out: &mut Emitter<BString, u8>) -> Result<()> {
    line.words().for_each(|word| out.emit(word, 1_u8));
    Ok(())
}

fn keep_first(word: &BString, mut ones: Values<u8>, out: &mut Emitter<BString, u8>) -> Result<()> {
    out.emit(word, ones.next().context("a group is empty")?);
    Ok(())
}

impl Job for Flows {
    fn define(&self, flow: &Flow) -> Result<()> {
        let Self(Paths { root, input, output }, case) = self;
        let lines = flow.lines(input);
        match case {
            Case::Positions => lines
                .map(|line, out| {
                    out.emit_value((line.file().strip_prefix(root)?.to_str(), line.offset(), line));
                    Ok(())
                })
                .write(output),
            Case::Structs => lines
                .map_with(Witness::default)
                .group()
                .reducers(2)
                .partition_by(|_, _| 0)
                .reduce_with(Witness::default)
                .write(output),
            Case::Partitioner => lines
                .map(words)
                .group()
                .partition_by(|word, partitions| word.len() as u32 % partitions)
                .fold(Sum)
                .write(output),
            Case::HadoopHash => lines.map(words).fold(Count).write(output),
            Case::LatestFirst => lines
                .map(|line, out| {
                    let [user, time, page] = line.first_words().unwrap();
                    out.emit(user, (Descending(time.parse::<u32>()?), page));
                    Ok(())
                })
                .group()
                .sort_values()
                .reduce(|user, visits, out| {
                    out.emit(user, visits.take(2).map(|(_, page)| page).collect::<Vec<_>>());
                    Ok(())
                })
                .write(output),
            Case::TwoInputs => {
                let lengths = flow.lines(&root.join("other").into()).map(|line, out| {
                    out.emit(line, line.len() as u8);
                    Ok(())
                });
                let counts = lines.map(words).fold(Count).map(|(word, count), out| {
                    out.emit(word, 10 * count as u8);
                    Ok(())
                });
                lengths.union(counts).sort().write(output)
            }
            Case::NamedOutputs => {
                let long = flow
                    .side_output(&output.named("long"), Format::csv().header(["word", "where"]));
                let _unused = flow.side_output::<(), u8>(&output.named("none"), Format::csv());
                flow.lines(input).map(words).write(&output.named("raw"))?;
                lines
                    .map(|line, out| {
                        out.emit_to(&long, line, "mapper");
                        words(line, out)
                    })
                    .reduce(|word, ones, out| {
                        out.emit_to(&long, word, "reducer");
                        out.emit(word, ones.count());
                        Ok(())
                    })
                    .write(output)
            }
            Case::Counting => {
                let (bytes, _untouched) =
                    (flow.counter("Sizes", "Bytes"), flow.counter("Sizes", "None"));
                bytes.add(1000);
                lines
                    .map(|line, out| {
                        bytes.add(line.len() as i64);
                        out.count_named("Lines", line.text()?, 1);
                        out.count(if line.len() < 2 {
                            Skipped::ShortLine
                        } else {
                            Skipped::Code(400 + line.len() as u16)
                        });
                        words(line, out)
                    })
                    .reduce(|_, _, out: &mut Emitter<(), ()>| {
                        bytes.add(-100);
                        out.count_by(Skipped::ShortLine, 10);
                        Ok(())
                    })
                    .write(output)
            }
            Case::Isolation { field } => lines
                .map(|_, out| {
                    let is_here = std::path::Path::new("Cargo.toml").exists();
                    out.emit_value((
                        field,
                        SET_BY_DRIVER.load(Ordering::Relaxed),
                        is_here,
                        std::process::id(),
                    ));
                    Ok(())
                })
                .write(output),
            Case::HotKey => lines
                .map(|_, out| {
                    (0..1_000_000_u64).for_each(|number| {
                        out.emit_value((number, "padding ".repeat(10).as_str()))
                    });
                    Ok(())
                })
                .reduce(|(), values, out| {
                    out.emit_value(values.map(|(number, _)| number).eq(0..1_000_000));
                    Ok(())
                })
                .write(output),
            Case::LargeValues => lines
                .map(|_, out| {
                    (0..100).for_each(|_| out.emit_value(vec![1_u64; 1 << 17]));
                    Ok(())
                })
                .fold_by(|sum, later| sum[0] += later[0])
                .write(output),
            Case::SmallSets => lines
                .map(|_, out| {
                    for key in (0..600_000).map(|index: u32| index / 2) {
                        out.emit(key, &BTreeSet::from([String::new()]));
                    }
                    Ok(())
                })
                .fold_by(|set, mut later| set.append(&mut later))
                .write(output),
            Case::LongKeys => lines
                .map(|_, out| {
                    (0..150_000).for_each(|key| out.emit(format!("{key:<520}"), ()));
                    Ok(())
                })
                .group()
                .reducers(250)
                .total_order()
                .reduce(|_, _, _: &mut Emitter<(), ()>| Ok(()))
                .write(output),
            Case::StatefulSteps => lines
                .map(words)
                .group()
                .combine_with(|| keep_first)
                .pairs()
                .map_with(|| {
                    let mut number = 0_u32;
                    move |(word, _): (BString, u8), out: &mut Emitter<u32, BString>| {
                        number += 1;
                        out.emit(number, word);
                        Ok(())
                    }
                })
                .write(output),
            Case::Stdin => lines
                .map(|line, out| {
                    out.emit(
                        std::io::read_to_string(std::io::stdin())?,
                        line.split('→').map(BStr::to_owned).collect::<Vec<_>>(),
                    );
                    Ok(())
                })
                .write(output),
            Case::AnyValue => flow
                .json_lines::<serde_json::Value>(input)
                .map(|value, out| {
                    out.emit(value["k"].as_f64(), &value["v"]);
                    Ok(())
                })
                .sort()
                .write_as(output, Format::json_lines()),
        }
    }
}

fn run(place: &Place, case: Case, settings: &str) -> Counters {
    place.session(settings).run(&Flows(place.paths(), case)).unwrap()
}

#[test]
fn a_mapper_sees_each_line_with_its_offset_and_file_and_parts_keep_input_order() {
    let place = Place::with("\u{feff}ab\r\n\ncd\ra longer last line");
    run(&place, Case::Positions, "fs.local.block.size=8");
    assert_eq!(place.output(), "in\t0\tab\nin\t7\t\nin\t8\tcd\nin\t11\ta longer last line\n");
    assert_eq!(place.parts("out").len(), 4);
}

#[test]
fn each_split_and_partition_gets_a_fresh_struct_with_setup_and_cleanup() {
    let place = Place::with("a\nb\nc\nd\ne\n");
    run(&place, Case::Structs, "fs.local.block.size=5 prefix=split-");
    assert_eq!(
        place.parts("out"),
        ["reducer 0, split-0 in: a+b+c, split-1 in: d+e\n", "reducer 1\n"]
    );
}

#[test]
fn a_partitioner_or_else_hadoops_hash_picks_the_part() {
    let place = Place::with("a bb c a dd eee");
    run(&place, Case::Partitioner, "mapreduce.job.reduces=3");
    assert_eq!(place.parts("out"), ["eee\t1\n", "a\t2\nc\t1\n", "bb\t1\ndd\t1\n"]);
    // `Text` hashes "a" to 31 + 97, "c" to 31 + 99, and "b" to 31 + 98.
    place.write("in", "a b c");
    run(&place, Case::HadoopHash, "mapreduce.job.reduces=3 mapred.textoutputformat.separator=:");
    assert_eq!(place.parts("out"), ["b:1\n", "c:1\n", "a:1\n"]);
}

#[test]
fn sorted_values_come_in_order_and_unread_ones_are_skipped() {
    let place = Place::with("al 9 a\nala 5 x\nal 100 b\nal 10 c\nbo 1 d\n");
    run(&place, Case::LatestFirst, "");
    assert_eq!(place.output(), "al\tb\tc\nala\tx\nbo\td\n");
}

#[test]
fn inputs_and_stages_meet_in_the_order_of_their_union() {
    let place = Place::with("b a b");
    place.write("other", "b\ncc\n");
    run(&place, Case::TwoInputs, "");
    assert_eq!(place.output(), "a\t10\nb\t1\nb\t20\ncc\t2\n");
}

#[test]
fn named_outputs_appear_with_the_main_one_and_can_be_overwritten() {
    let place = Place::with("b a,\nb");
    for _ in 0..2 {
        run(&place, Case::NamedOutputs, "");
        assert_eq!(place.parts("out"), ["a,\t1\nb\t2\n"]);
        assert_eq!(place.parts("out/raw"), ["b\t1\na,\t1\nb\t1\n"]);
        let long =
            ["word,where\n\"b a,\",mapper\nb,mapper\n", "word,where\n\"a,\",reducer\nb,reducer\n"];
        assert_eq!(place.parts("out/long"), long);
        assert_eq!(place.parts("out/none"), [""; 0]);
    }
    // Another job knows nothing of these directories.
    let error = place.session("").run(&Flows(place.paths(), Case::HadoopHash)).unwrap_err();
    assert!(error.to_string().contains("which is not a part file"));
}

#[test]
fn counters_of_all_kinds_add_up_over_tasks() {
    let place = Place::with("a\nbb\na\nccc\n");
    let counters = run(&place, Case::Counting, "fs.local.block.size=3");
    let expected = [
        ("Lines", "a", 2),
        ("Lines", "bb", 1),
        ("Lines", "ccc", 1),
        ("Sizes", "Bytes", 1000 + 7 - 300),
        ("Sizes", "None", 0),
        ("Skipped", "Code, 402", 1),
        ("Skipped", "Code, 403", 1),
        ("Skipped", "ShortLine", 32),
    ];
    assert_eq!(counters.iter().collect::<Vec<_>>(), expected);
    assert_eq!([Skipped::ShortLine, Skipped::Never].map(|counter| counters.of(counter)), [32, 0]);
    assert_eq!(counters.get("File Input Format Counters", "Bytes Read"), 11);
}

#[test]
fn a_task_sees_the_jobs_fields_but_no_static_or_file_of_the_driver() {
    let place = Place::with("one line");
    SET_BY_DRIVER.store(7, Ordering::Relaxed);
    assert!(std::path::Path::new("Cargo.toml").exists());
    run(&place, Case::Isolation { field: 7 }, "");
    let process =
        place.output().strip_prefix("7\t0\tfalse\t").unwrap().trim().parse::<u32>().unwrap();
    assert_ne!(process, std::process::id());
}

#[test]
fn a_group_may_be_much_larger_than_the_memory() {
    let place = Place::with("one line");
    let counters = run(&place, Case::HotKey, "howdah.memory=32M");
    assert_eq!(place.output(), "true\n");
    let framework = |name| counters.get("Map-Reduce Framework", name);
    assert!(framework("Map output bytes") > 80 << 20);
    assert!(framework("Peak Reduce Physical memory (bytes)") < 60 << 20);
}

#[test]
fn folds_and_samples_stay_within_the_memory() {
    let place = Place::with("one line");
    for case in [Case::LargeValues, Case::SmallSets, Case::LongKeys] {
        let counters = run(&place, case, "howdah.memory=32M");
        let peak = counters.get("Map-Reduce Framework", "Peak Map Physical memory (bytes)");
        assert!(peak < 45 << 20, "{peak}");
    }
}

#[test]
fn a_struct_after_a_shuffle_gets_its_partition_in_one_piece() {
    // Enough for several slices, which steps without state would share out among threads.
    let place =
        Place::with((0..100_000).map(|word| format!("{word:06} {word:06}\n")).collect::<String>());
    let counters = run(&place, Case::StatefulSteps, "howdah.jobs=4");
    assert!(place.output().lines().eq((0..100_000).map(|word| format!("{}\t{word:06}", word + 1))));
    let combined = ["Combine input records", "Combine output records"];
    assert_eq!(combined.map(|name| counters.get("Map-Reduce Framework", name)), [200_000, 100_000]);
}

#[test]
fn a_trial_maps_any_records() {
    let double = |(key, number): (char, u8), out: &mut Emitter<char, u8>| {
        out.emit(key, 2 * number);
        Ok(())
    };
    assert_eq!(Trial::new().map(double, [('a', 1), ('b', 4)]).unwrap().pairs, [('a', 2), ('b', 8)]);
}

#[test]
fn a_mapper_finds_stdin_empty() {
    let place = Place::with("a→→b");
    run(&place, Case::Stdin, "");
    assert_eq!(place.output(), "\ta\t\tb\n");
}

#[test]
fn a_value_may_be_of_a_type_without_a_fixed_shape() {
    let place =
        Place::with("{\"k\": 10, \"v\": [1, {\"a\": null}]}\n\n{\"k\": -2.5, \"v\": \"x\"}\r\n{}");
    let counters = run(&place, Case::AnyValue, "");
    let expected = r#"{"key":null,"value":null}
{"key":-2.5,"value":"x"}
{"key":10.0,"value":[1,{"a":null}]}
"#;
    assert_eq!(place.output(), expected);
    assert_eq!((counters.input_records(), counters.get("Rows without data", "Blank rows")), (3, 1));
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Halve {
    input: Input,
    before: Option<Dataset<BString, f64>>,
    after: Dataset<BString, f64>,
}

impl Job for Halve {
    fn define(&self, flow: &Flow) -> Result<()> {
        let large = flow.counter("Halve", "Large");
        let numbers = match &self.before {
            Some(before) => flow.load(before),
            None => flow.lines(&self.input).map(|line, out| {
                out.emit(line, line.len() as f64);
                Ok(())
            }),
        };
        numbers
            .map(|(key, number), out| {
                large.add((number > 1.0).into());
                out.emit(key, number / 2.0);
                Ok(())
            })
            .save(&self.after)
    }
}

#[test]
fn a_driver_loops_on_a_counter_and_old_datasets_go() {
    let place = Place::with(b"\x1f\x8a\0\x01\xff\n\nx\n");
    let session = place.session("fs.local.block.size=7");
    let mut job = Halve { input: place.paths().input, before: None, after: session.dataset() };
    while session.run(&job).unwrap().get("Halve", "Large") > 0 {
        job = Halve { input: job.input, before: Some(job.after), after: session.dataset() };
    }
    let pairs: Vec<_> = job.after.read().unwrap().map(Result::unwrap).collect();
    assert_eq!(
        pairs,
        [(b"\x1f\x8a\0\x01\xff".into(), 0.3125), ("".into(), 0.0), ("x".into(), 0.0625)]
    );

    let scratch =
        || std::fs::read_dir(place.path("scratch")).unwrap().map(|entry| entry.unwrap().path());
    // The card, what only this run needs, and the two datasets that still have a handle.
    assert_eq!(scratch().next().unwrap().read_dir().unwrap().count(), 4);
    assert!(session.run(&job).unwrap_err().to_string().contains("saved twice"));
    drop(session);
    assert_eq!(scratch().count(), 0);
}
