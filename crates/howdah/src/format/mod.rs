//! How pairs are written to part files.

mod fields;
mod json;

use anyhow::{Result, ensure};
use howdah_config::{Configuration, output};
use howdah_io::codec::Codec;
use howdah_io::output::{Lines, OutputFormat};

pub(crate) use fields::describe;
use fields::{Fields, Quoting};

use crate::Emit;
use crate::codec::{Form, saved};

/// The format of an output.
///
/// As text, CSV or TSV, a pair is one line of fields: those of the key, and then those of the
/// value.
///
/// | Type | Fields |
/// |---|---|
/// | number, string, bytes, `Vec<u8>` | one; a float has the fewest digits that read back the same |
/// | `()` | none, so a line without a key has no stray separator |
/// | `None` | an empty one |
/// | tuple, struct, list, map | those of each part |
/// | enum | the name of the variant, and those of its parts |
#[derive(Clone)]
pub struct Format {
    style: Style,
    header: Vec<String>,
    /// What becomes of the records on their way into a part file.
    pub(crate) stored: OutputFormat,
}

#[derive(Clone)]
enum Style {
    Fields {
        separator: Vec<u8>,
        quoting: Quoting,
    },
    JsonLines,
    Dataset(Form),
    /// Each value is a record that `stored` has prepared.
    Prepared,
}

impl Format {
    /// Fields as they are, with `separator` between them.
    pub fn text(separator: &str) -> Self {
        Self::new(Style::Fields { separator: separator.into(), quoting: Quoting::Never })
    }

    /// Comma-separated values. A field that holds a comma, a quote or a line break is quoted.
    pub fn csv() -> Self {
        Self::delimited(b',')
    }

    /// The same between tabs.
    pub fn tsv() -> Self {
        Self::delimited(b'\t')
    }

    /// The same with any separator.
    pub fn delimited(separator: u8) -> Self {
        Self::new(Style::Fields { separator: vec![separator], quoting: Quoting::Standard })
    }

    /// A line of JSON for each pair: `{"key":…,"value":…}`, or only one of them if the other is
    /// `()`.
    ///
    /// Bytes are a string if they are UTF-8, and else an array of numbers.
    pub fn json_lines() -> Self {
        Self::new(Style::JsonLines)
    }

    /// Quotes a field only if it holds the separator or a line break, and not for its own quotes.
    #[must_use]
    pub fn keep_quotes(mut self) -> Self {
        if let Style::Fields { quoting: quoting @ Quoting::Standard, .. } = &mut self.style {
            *quoting = Quoting::OnlyBreaks;
        }
        self
    }

    /// Begins each part file with a line of these names.
    #[must_use]
    pub fn header(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { header: names.into_iter().map(Into::into).collect(), ..self }
    }

    pub(crate) fn dataset(form: Form) -> Self {
        Self::new(Style::Dataset(form))
    }

    pub(crate) fn prepared(stored: OutputFormat) -> Self {
        Self { stored, ..Self::new(Style::Prepared) }
    }

    fn new(style: Style) -> Self {
        Self { style, header: Vec::new(), stored: OutputFormat::Text(Lines::tabbed(Codec::Plain)) }
    }

    /// Checks the format, and gives it the codec that `config` asks for.
    pub(crate) fn for_output(self, config: &Configuration) -> Result<Self> {
        let has_fields = matches!(self.style, Style::Fields { .. });
        ensure!(has_fields || self.header.is_empty(), "JSON lines cannot have a header");
        Ok(Self { stored: OutputFormat::Text(Lines::tabbed(output::codec(config)?)), ..self })
    }

    pub(crate) fn has_header(&self) -> bool {
        !self.header.is_empty()
    }

    /// What a part file begins with.
    pub(crate) fn beginning(&self) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        if !self.header.is_empty() {
            self.write(&(), &&self.header, &mut line)?;
        }
        Ok(line)
    }

    /// Appends one record.
    #[inline(always)]
    pub(crate) fn write(
        &self,
        key: &impl Emit,
        value: &impl Emit,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        match &self.style {
            Style::Fields { separator, quoting } => {
                Fields::new(out, separator, *quoting).line(&(key.view(), value.view()))
            }
            Style::JsonLines => json::write_line(key, value, out),
            Style::Prepared => Fields::new(out, b"", Quoting::Never).push(&value.view()),
            Style::Dataset(form) => saved::write_record(&(key.view(), value.view()), *form, out),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use bstr::BStr;
    use serde::Serialize;

    use super::*;

    fn line(format: &Format, key: impl Emit, value: impl Emit) -> String {
        let mut out = Vec::new();
        format.write(&key, &value, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[derive(Clone, Serialize)]
    enum Event {
        Start,
        Click { at: (i8, f32), note: Option<char> },
    }

    #[test]
    fn a_line_is_the_fields_of_the_key_and_of_the_value() {
        let text = Format::text("\t");
        assert_eq!(line(&text, (), "a\tb"), "a\tb\n");
        assert_eq!(line(&text, "a", ()), "a\n");
        assert_eq!(line(&text, "", ""), "\t\n");
        assert_eq!(
            line(&text, b"hi".to_vec(), (Vec::<u8>::new(), 7_u8, vec![1_u16, 2])),
            "hi\t\t7\t1\t2\n"
        );
        let click = Event::Click { at: (-1, 0.1), note: None };
        assert_eq!(line(&text, &Event::Start, &click), "Start\tClick\t-1\t0.1\t\n");
        assert_eq!(
            line(&Format::text(", "), true, &BTreeMap::from([("x", 2.0)])),
            "true, x, 2.0\n"
        );
    }

    #[test]
    fn a_table_quotes_only_what_it_must() {
        let fields = ("a,b", "say \"hi\"", "one\ntwo", -1.5);
        assert_eq!(
            line(&Format::csv(), (), fields),
            "\"a,b\",\"say \"\"hi\"\"\",\"one\ntwo\",-1.5\n"
        );
        assert_eq!(
            line(&Format::tsv().keep_quotes(), (), fields),
            "a,b\tsay \"hi\"\t\"one\ntwo\"\t-1.5\n"
        );
        assert_eq!(line(&Format::delimited(b'.'), b"a.".to_vec(), 1.5), "\"a.\".\"1.5\"\n");
        assert_eq!(line(&Format::csv(), (), ""), "\"\"\n");
    }

    #[test]
    fn json_leaves_out_a_key_or_value_that_is_nothing() {
        let json = Format::json_lines();
        assert_eq!(line(&json, BStr::new("é\n"), vec![1]), "{\"key\":\"é\\n\",\"value\":[1]}\n");
        assert_eq!(line(&json, (), &Event::Start), "\"Start\"\n");
        assert_eq!(line(&json, BStr::new(b"\xff"), ()), "[255]\n");
        assert_eq!(line(&json, None::<u8>, 1), "{\"key\":null,\"value\":1}\n");
    }
}
