//! What goes wrong, and what the user is told.

use std::cmp::Reverse;

use howdah::prelude::*;

use crate::place::{Paths, Place};

#[derive(Clone, Serialize, Deserialize)]
enum Case {
    MapperError,
    MapperPanic,
    CleanupPanic,
    FoldPanic,
    LaterMapperPanic,
    ReducerError,
    ReducerPanic,
    CombinerError,
    Overflow,
    Exit,
    BadPartition,
    Check,
    Setting,
    Nested,
    ReverseKey,
    NeverWritten,
    TwoOutputs,
    Escape,
    Large(Vec<f64>),
    LocalFile,
    OtherFlow,
    CountsText,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Failing(Paths, Case);

fn numbers(line: Line, out: &mut Emitter<(u8, String), u64>) -> Result<()> {
    out.emit((1_u8, "k"), line.parse::<u64>()?);
    Ok(())
}

struct LatePanic;

impl Mapper<Line<'_>, (u8, String), u64> for LatePanic {
    fn map(&mut self, _: Line, _: &mut Emitter<(u8, String), u64>) -> Result<()> {
        Ok(())
    }

    fn cleanup(&mut self, _: &mut Emitter<(u8, String), u64>) -> Result<()> {
        panic!("late")
    }
}

impl Job for Failing {
    fn define(&self, flow: &Flow) -> Result<()> {
        let Self(Paths { root, input, output }, case) = self;
        let pairs = flow.lines(input).map(numbers);
        let pairs = match case {
            Case::MapperError | Case::Check | Case::Large(_) => pairs,
            Case::MapperPanic => flow.lines(input).map(|line, out| {
                assert!(line.len() < 2, "too long: {line}");
                numbers(line, out)
            }),
            Case::CleanupPanic => flow.lines(input).map_with(|| LatePanic),
            Case::FoldPanic => pairs.fold_by(|_, later| assert!(later < 10)),
            Case::LaterMapperPanic => pairs.map(|(key, number), out| {
                out.emit(key, [0_u64; 10][number as usize]);
                Ok(())
            }),
            Case::ReducerError => pairs.reduce(|_, _, _| bail!("no good")),
            Case::ReducerPanic => pairs.reduce(|_, _, _| panic!("no good")),
            Case::CombinerError => pairs.group().combine(|_, _, _| bail!("no good")).pairs(),
            Case::Overflow => pairs.fold(Sum),
            Case::Exit => pairs.map(|_, _| std::process::exit(0)),
            Case::BadPartition => pairs.group().partition_by(|_, count| count).pairs(),
            Case::Setting => {
                let least: u64 = flow.settings().get("least")?;
                pairs.map(move |(key, number), out| {
                    out.emit(key, number.max(least));
                    Ok(())
                })
            }
            Case::Nested => pairs.map(|_, _| Session::new().map(drop)),
            Case::ReverseKey => {
                let reversed = pairs.map(|(_, number), out| {
                    out.emit(&Reverse(number), ());
                    Ok(())
                });
                return reversed.sort().write(output);
            }
            Case::NeverWritten => {
                let _ = pairs.fold(Sum);
                return Ok(());
            }
            Case::TwoOutputs => {
                pairs.write(&root.join("second").into())?;
                flow.lines(input).map(numbers)
            }
            Case::Escape => return pairs.write(&output.named("../up")),
            Case::OtherFlow => return pairs.write(&output.named(&std::process::id().to_string())),
            Case::CountsText => pairs.map(|_, out| {
                out.count("text");
                Ok(())
            }),
            Case::LocalFile => {
                std::fs::read("Cargo.toml")?;
                pairs
            }
        };
        pairs.write(output)
    }

    fn check(&self, counters: &Counters) -> Result<()> {
        ensure!(!matches!(self.1, Case::Check), "only {} records", counters.input_records());
        Ok(())
    }
}

#[track_caller]
fn assert_fails(input: &str, case: Case, settings: &str, texts: &[&str]) {
    let place = Place::with(input);
    place.assert_failed(place.session(settings).run(&Failing(place.paths(), case)), texts);
}

#[test]
fn a_mappers_error_or_panic_names_the_file_and_the_record() {
    let place = "/in, line 3, at byte offset 4\n  record: 12";
    for settings in ["", "fs.local.block.size=3"] {
        assert_fails(
            "1\n2\n12x\n3\n",
            Case::MapperError,
            settings,
            &["`12x` is not a valid u64", place],
        );
        let input = "1\n2\n12\n3\n";
        assert_fails(
            input,
            Case::MapperPanic,
            settings,
            &["panicked at", "failures.rs:", "too long: 12", place],
        );
        assert_fails(input, Case::LaterMapperPanic, settings, &["index out of bounds", place]);
    }
    // The fold gets its values some records later.
    assert_fails("1\n2\n12\n3\n", Case::FoldPanic, "", &["later < 10", place]);

    let place = Place::with("1\n");
    let error =
        place.session("").run(&Failing(place.paths(), Case::CleanupPanic)).unwrap_err().to_string();
    assert!(error.contains(": late\n  input: ") && error.ends_with("/in"), "{error}");
}

#[test]
fn a_reducers_error_or_panic_names_the_key() {
    assert_fails("1", Case::ReducerError, "", &["a reducer failed: no good\n  key: 1, k"]);
    assert_fails("1", Case::ReducerPanic, "", &["failures.rs:", "no good\n  key: 1, k"]);
    assert_fails("1", Case::CombinerError, "", &["a combiner failed: no good\n  key: 1, k"]);
}

#[test]
fn nothing_that_goes_wrong_in_a_task_leaves_an_output() {
    assert_fails(&format!("{}\n1\n", u64::MAX), Case::Overflow, "", &["does not fit in 64 bits"]);
    assert_fails("1", Case::Exit, "", &["died (exit status: 0)", "/in, bytes 0 to 1"]);
    assert_fails("1", Case::BadPartition, "", &["chose partition 1, but there are 1", "key: 1, k"]);
    assert_fails("1", Case::Nested, "", &["a task cannot start a job"]);
    assert_fails("1", Case::LocalFile, "", &["`define` failed in a task", "No such file"]);
    assert_fails("1", Case::OtherFlow, "", &["made another flow in a task"]);
    assert_fails("1", Case::CountsText, "", &["use `count_named`"]);
    assert_fails("1\n2", Case::Check, "", &["only 2 records"]);
}

/// The input would fail any task that ran.
#[test]
fn a_mistake_in_the_job_fails_before_any_task() {
    let refused = |case, settings, text| assert_fails("x", case, settings, &[text]);
    refused(Case::Setting, "", "the setting least is missing; add -D least=VALUE");
    refused(Case::Setting, "least=1.5", "the setting least must be a u64, not `1.5`");
    refused(Case::ReverseKey, "", "use howdah::Descending");
    refused(Case::NeverWritten, "", "end each flow with `write` or `save`");
    refused(Case::TwoOutputs, "", "one output directory");
    refused(Case::Escape, "", "`../up` cannot name an output");
    refused(Case::Overflow, "mapreduce.job.reduces=0", "must be from 1 up");
    refused(
        Case::Large(vec![0.5; 200_000]),
        "",
        "put large values into the cache with `Session::share`",
    );
}

#[test]
fn a_setting_reaches_the_tasks() {
    let place = Place::with("1\n20\n");
    place.session("least=${base}0 base=1").run(&Failing(place.paths(), Case::Setting)).unwrap();
    assert_eq!(place.output(), "1\tk\t10\n1\tk\t20\n");
}

#[test]
fn a_job_that_the_macro_does_not_name_is_pointed_out() {
    #[derive(Serialize, Deserialize)]
    struct Forgotten(Paths);

    impl Job for Forgotten {
        fn define(&self, flow: &Flow) -> Result<()> {
            flow.lines(&self.0.input).map(numbers).write(&self.0.output)
        }
    }
    let place = Place::with("1");
    place.assert_failed(
        place.session("").run(&Forgotten(place.paths())),
        &["Forgotten; add it to the list"],
    );
}
