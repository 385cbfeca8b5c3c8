//! Tables through whole jobs, cut at every kind of place.

use fastrand::Rng;
use howdah::prelude::*;

use crate::place::{Paths, Place};

/// Writes each row again, as JSON or as a table with this separator.
#[derive(Serialize, Deserialize)]
pub(crate) struct Copy(Paths, Table, Option<u8>);

impl Job for Copy {
    fn define(&self, flow: &Flow) -> Result<()> {
        flow.rows(&self.0.input, self.1)
            .map(|row, out| {
                out.emit_value(row.fields().map(BStr::to_owned).collect::<Vec<_>>());
                Ok(())
            })
            .write_as(&self.0.output, self.2.map_or(Format::json_lines(), Format::delimited))
    }
}

#[test]
fn a_quoted_line_break_never_breaks_a_row() {
    for seed in 0..24 {
        let random = &mut Rng::with_seed(seed);
        let separator = b",\t"[seed as usize % 2];
        let pieces =
            ["a", "\"", ",", "\t", "\n", "\r\n", "\n\n", "\",\"", "\"\n\"", "x,y\nx,y\n", " "];
        let mut field =
            || (0..random.usize(..5)).map(|_| *random.choice(&pieces).unwrap()).collect::<String>();
        let rows: Vec<[String; 3]> = (0..12).map(|_| [field(), field() + "z", field()]).collect();

        let terminator = [csv::Terminator::Any(b'\n'), csv::Terminator::CRLF][random.usize(..2)];
        let style = [csv::QuoteStyle::Necessary, csv::QuoteStyle::Always][random.usize(..2)];
        let mut builder = csv::WriterBuilder::new();
        let mut writer = builder
            .delimiter(separator)
            .terminator(terminator)
            .quote_style(style)
            .from_writer(Vec::new());
        writer.write_record(["first\nname", "b", "c"]).unwrap();
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        let place = Place::with(writer.into_inner().unwrap());

        let session = place.session(&format!("fs.local.block.size={}", random.usize(2..40)));
        let table = Table::delimited(separator).header(true);
        let counters = session.run(&Copy(place.paths(), table, None)).unwrap();
        let read: Vec<[String; 3]> =
            place.output().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(read, rows, "seed {seed}");
        assert_eq!(
            (counters.input_records(), counters.get("Rows without data", "Header rows")),
            (12, 1)
        );

        session.run(&Copy(place.paths(), table, Some(separator))).unwrap();
        let written = place.output();
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .from_reader(written.as_bytes());
        assert_eq!(reader.deserialize().collect::<Result<Vec<[String; 3]>, _>>().unwrap(), rows);
    }
}

#[test]
fn bad_quoting_is_an_error_at_the_row_where_it_began() {
    for (text, message) in [
        ("1,2\n3,\"4\n5,6\n7,8\n", "never closed"),
        ("1,2\n3,\"4\n5,6\n\"7\",8\n", "goes on after its closing quote"),
    ] {
        for size in [3, 100] {
            let place = Place::with(text);
            let session = place.session(&format!("fs.local.block.size={size}"));
            let result = session.run(&Copy(place.paths(), Table::csv(), None));
            place.assert_failed(result, &[message, "line 2, at byte offset 4", "--quoted no"]);
        }
    }
}

#[test]
fn quotes_that_begin_beyond_the_sample_are_not_taken_for_text() {
    let place = Place::with("1\t2\n".repeat(500) + "3\t\"one\ntwo\"\n");
    let result = place.session("").run(&Copy(place.paths(), Table::detect(), None));
    place.assert_failed(result, &["line 502", "--quoted yes"]);
}
