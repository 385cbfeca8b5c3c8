use clap::builder::BoolishValueParser;
use howdah_io::table::{BLANKS, Given};
use serde::{Deserialize, Serialize};

/// What is known of a table. The rest is detected from the first rows of each file.
///
/// As a `#[command(flatten)]` field of a job, it gives the options `--separator`, `--header` and
/// `--quoted`.
#[derive(Clone, Copy, Debug, Default, clap::Args, Serialize, Deserialize)]
#[command(about = None, long_about = None)]
pub struct Table {
    /// What separates the fields of a table: one character, `tab` or `blank` [default: detected]
    #[arg(long, value_name = "CHARACTER", value_parser = parse_separator)]
    separator: Option<u8>,
    /// Whether a table has a row that names its columns [default: detected]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,
    /// Whether a field may stand in double quotes [default: yes, but detected between tabs]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    quoted: Option<bool>,
}

impl Table {
    /// Detects everything.
    pub fn detect() -> Self {
        Self::default()
    }

    /// Comma-separated values, which may be quoted.
    pub fn csv() -> Self {
        Self::delimited(b',')
    }

    /// Tab-separated values, which may be quoted.
    pub fn tsv() -> Self {
        Self::delimited(b'\t')
    }

    /// Fields between `separator`s, which may be quoted. A space stands for any run of blanks.
    pub fn delimited(separator: u8) -> Self {
        Self { separator: Some(separator), header: None, quoted: Some(true) }
    }

    /// Says whether each file has a header.
    #[must_use]
    pub fn header(self, has_header: bool) -> Self {
        Self { header: Some(has_header), ..self }
    }

    /// Says whether fields may be quoted. If not, quotes are plain text.
    #[must_use]
    pub fn quoted(self, is_quoted: bool) -> Self {
        Self { quoted: Some(is_quoted), ..self }
    }

    pub(crate) fn given(self) -> Given {
        Given { separator: self.separator, is_quoted: self.quoted, has_header: self.header }
    }
}

fn parse_separator(text: &str) -> Result<u8, &'static str> {
    match text.to_ascii_lowercase().as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"blank" | b"space" => Ok(BLANKS),
        [byte] if !b"\"\n\r".contains(byte) => Ok(text.as_bytes()[0]),
        _ => Err("give one ASCII character other than a quote, or `tab` or `blank`"),
    }
}
