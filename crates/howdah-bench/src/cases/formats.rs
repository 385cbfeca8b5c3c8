//! Each of Hadoop's formats and pipe protocols, in a sort of 200 MB.

use super::contenders::*;
use super::shapes::{ORDINARY, ORDINARY_INPUT};
use crate::case::{Agreement, Case};
use crate::inputs::{Input, MB, Shape};

const MAPRED: &str = "org.apache.hadoop.mapred";

pub(super) fn all() -> Vec<Case> {
    let case = |name, job, arguments: &str| {
        Case::new(name, job, ORDINARY_INPUT, [streaming(arguments), hadoop(arguments)])
            .beside(ORDINARY)
    };
    let write_sequence = format!("{CATS} -outputformat {MAPRED}.SequenceFileOutputFormat");
    let from_sequence = |name, job, format: &str, rest: &str| {
        let file = r#""$IN.sequence""#;
        let make = format!(r#""$HOWDAH" streaming -input "$IN" -output draft {write_sequence}"#);
        case(name, job, &format!("{rest} {CATS} -inputformat {MAPRED}.{format} -input {file}"))
            .needing_file(file, &make)
    };
    let mut to_sequence = case("write-sequence", "To a sequence file", &write_sequence);
    for own in &mut to_sequence.contenders {
        own.unpack = Some(
            r#""$HOWDAH" fs -text "$OUT/part-00000" > text && mv text "$OUT/part-00000""#.into(),
        );
    }
    let pairs = format!("{CATS} -inputformat {MAPRED}.KeyValueTextInputFormat");
    vec![
        case("key-value", "Text pairs", &pairs).and(sorters(r#""$IN""#)),
        case(
            "n-lines",
            "100,000 lines to a split",
            &format!(
                "-D mapreduce.input.lineinputformat.linespermap=100000 \
                 -D stream.map.input.ignoreKey=true {CATS} -inputformat {MAPRED}.lib.NLineInputFormat"
            ),
        ),
        case(
            "fixed-length",
            "Records of 100 bytes, in hex",
            &format!(
                "-D fixedlengthinputformat.record.length=100 {CATS} \
                 -inputformat {MAPRED}.FixedLengthInputFormat"
            ),
        ),
        xml(),
        to_sequence,
        from_sequence("read-sequence", "From a sequence file", "SequenceFileInputFormat", ""),
        from_sequence(
            "typed-bytes",
            "The same, `-io typedbytes`",
            "SequenceFileInputFormat",
            "-io typedbytes",
        ),
        from_sequence(
            "raw-bytes",
            "The same, `-io rawbytes`",
            "SequenceFileInputFormat",
            "-io rawbytes",
        ),
        by_key(),
    ]
}

/// Each element is a line, so `sort` can do the job.
fn xml() -> Case {
    let job = format!("{CATS} -inputreader 'StreamXmlRecordReader,begin=<page>,end=</page>'");
    let contenders = [streaming(&job), peer("sort", &sort(r#""$IN""#), TWICE), hadoop(&job)];
    Case::new("xml", "`StreamXmlRecordReader`", Input::File(Shape::Pages, 200.0 * MB), contenders)
        .beside(ORDINARY)
}

fn by_key() -> Case {
    let gather = r#"cat "$OUT"/*/part-* > "$OUT/part-00000""#;
    let job = "-inputformat KeyValueTextInputFormat -reducer NONE \
               -D mapreduce.input.keyvaluelinerecordreader.key.value.separator=' ' \
               -outputformat nicknack.MultipleTextOutputFormatByKey";
    let awk = r#"mkdir "$OUT"/{Jan,Apr,Jul,Oct} && mawk -v out="$OUT" \
                 '{print $1 "\t" substr($0, 5) > (out "/" $1 "/part-00000")}' "$IN" && sync "$OUT"/*/*"#;
    let contenders = [streaming(job), peer("mawk", awk, TWICE)]
        .map(|own| own.unpacked_by(gather).agreeing(Agreement::AnyOrder));
    let input = Input::File(Shape::RouterLog, 200.0 * MB);
    Case::new("by-key", "A directory for each month, unsorted", input, contenders)
}
