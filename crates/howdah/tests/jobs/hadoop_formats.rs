//! Hadoop's formats and codecs, from typed jobs.

use howdah::prelude::*;

use crate::place::{Paths, Place};

#[derive(Serialize, Deserialize)]
pub(crate) struct Case(Paths, Step);

#[derive(Serialize, Deserialize)]
enum Step {
    CopyLines,
    ToSequenceFile,
    FromSequenceFile,
    AsBooleans,
    ByKey,
    Read(String),
}

impl Job for Case {
    fn define(&self, flow: &Flow) -> Result<()> {
        let Paths { input, output, .. } = &self.0;
        match &self.1 {
            Step::CopyLines => {
                let side = flow.side_output(&output.named("offsets"), Format::json_lines());
                let lines = flow.lines(input).map(|line, out| {
                    out.emit_to(&side, (), line.offset());
                    out.emit_value(line);
                    Ok(())
                });
                lines.write_as(output, Format::csv().header(["text"]))
            }
            Step::ToSequenceFile => flow
                .records::<i32, f32>(input, Records::key_value(b','))
                .sort()
                .write_sequence_file(output),
            Step::FromSequenceFile => {
                flow.records::<i64, String>(input, Records::sequence_file()).write(output)
            }
            Step::AsBooleans => flow.records::<(), bool>(input, Records::auto()).write(output),
            Step::ByKey => flow
                .records::<String, i64>(input, Records::key_value(b','))
                .map(|(name, number), out| {
                    out.emit((name, number % 2), (number, "a,b"));
                    Ok(())
                })
                .write_by_key(output, Format::csv()),
            Step::Read(name) => {
                let records = match name.as_str() {
                    "fixed" => Records::fixed_length(4),
                    "xml" => Records::xml("<", ">"),
                    "two lines" => Records::lines().lines_per_split(2),
                    _ => Records::lines().in_manifest().combined(1 << 20),
                };
                flow.records::<BString, BString>(input, records).write(output)
            }
        }
    }
}

fn run(
    place: &Place,
    step: Step,
    (input, output): (&str, &str),
    settings: &str,
) -> Result<Counters> {
    let paths = Paths {
        input: place.path(input).into(),
        output: place.path(output).into(),
        ..place.paths()
    };
    place.session(settings).run(&Case(paths, step))
}

#[test]
fn parts_and_side_outputs_are_compressed_and_read_back_with_true_offsets() {
    let text: String = (0..150_000).map(|number| format!("{number:07}\n")).collect();
    let place = Place::with(&text);
    for (codec, suffix) in [("gzip", "gz"), ("bzip2", "bz2"), ("zstd", "zst"), ("lz4", "lz4")] {
        run(&place, Step::CopyLines, ("in", "packed"), &format!("howdah.compress={codec}"))
            .unwrap();
        assert!(place.path(&format!("packed/offsets/part-00000.{suffix}")).exists());
        run(
            &place,
            Step::CopyLines,
            (&format!("packed/part-00000.{suffix}"), "out"),
            "mapreduce.job.maps=4",
        )
        .unwrap();
        assert!(place.output() == format!("text\ntext\n{text}"), "{codec}");
        assert!(
            place.parts("out/offsets").concat().ends_with(&format!("\n{}\n", text.len() + 5 - 8))
        );
    }
}

#[test]
fn a_sequence_file_keeps_its_types() {
    let place = Place::with(
        (-20_000..20_000).rev().map(|number| format!("{number},{number}.5\n")).collect::<String>(),
    );
    let expected: String =
        (-20_000..20_000).map(|number| format!("{number}\t{number}.5\n")).collect();
    for settings in ["", "howdah.compress=snappy", "mapred.output.compress=true"] {
        run(&place, Step::ToSequenceFile, ("in", "seq"), settings).unwrap();
        let file = std::fs::read(place.path("seq/part-00000")).unwrap();
        assert!(file.starts_with(
            b"SEQ\x06\x20org.apache.hadoop.io.IntWritable\x22org.apache.hadoop.io.FloatWritable"
        ));
        run(&place, Step::FromSequenceFile, ("seq", "read"), "mapreduce.job.maps=3").unwrap();
        assert!(
            place.parts("read").len() > 1 && place.parts("read").concat() == expected,
            "{settings}"
        );
    }
    let result = run(&place, Step::AsBooleans, ("seq", "out"), "");
    place.assert_failed(
        result,
        &["record 1: its value: the FloatWritable `-20000.5` is no bool", "seq/part-00000"],
    );
}

#[test]
fn the_fields_of_a_key_name_directories() {
    let place = Place::with("x,1\ny,2\nx,3\n");
    for _ in 0..2 {
        run(&place, Step::ByKey, ("in", "keyed"), "").unwrap();
    }
    assert_eq!(
        [place.parts("keyed/x/1"), place.parts("keyed/y/0")],
        [["1,\"a,b\"\n3,\"a,b\"\n"], ["2,\"a,b\"\n"]]
    );
    place.write("in", "..,1\n");
    place.assert_failed(run(&place, Step::ByKey, ("in", "out"), ""), &["the key `../1`"]);
}

#[test]
fn the_other_input_formats() {
    let place = Place::with("<a>\n<b>\ncde\n");
    place.write("list", format!("{0}\n{0}\n", place.path("in").display()));
    for (name, input, parts) in [
        ("fixed", "in", &["0\t3c 61 3e 0a\n4\t3c 62 3e 0a\n8\t63 64 65 0a\n"][..]),
        ("xml", "in", &["<a>\t\n<b>\t\n"]),
        ("two lines", "in", &["0\t<a>\n4\t<b>\n", "8\tcde\n"]),
        ("manifest", "list", &["0\t<a>\n4\t<b>\n8\tcde\n0\t<a>\n4\t<b>\n8\tcde\n"]),
    ] {
        run(&place, Step::Read(name.to_owned()), (input, "out"), "").unwrap();
        assert_eq!(place.parts("out"), parts, "{name}");
    }
}
