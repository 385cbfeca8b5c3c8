//! What a run has written, and whether two runs agree.
//!
//! They do if they have the same lines, in any order and in any part files, but for the rounding of
//! floats.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use howdah_io::Location;
use howdah_io::input::{Auto, InputFormat, UnitInput};
use howdah_io::listing::InputFile;
use howdah_io::split::Split;
use howdah_io::text::{Delimiter, excerpt};
use walkdir::WalkDir;

/// So many lines of each side are shown.
const SHOWN_LINES: usize = 4;

/// Its lines, each behind the folder of its file if that has one, and how often each occurs.
#[derive(Default)]
pub(crate) struct Answer(BTreeMap<String, usize>);

impl Answer {
    /// That of a run that has written its outputs into `outputs`, and has `printed` this.
    pub(crate) fn read(outputs: &Path, printed: &str) -> Result<Self> {
        let mut answer = Self::default();
        printed.lines().for_each(|line| answer.add(format!("(printed) {line}")));
        for entry in WalkDir::new(outputs).min_depth(2) {
            let entry = entry?;
            if entry.file_type().is_file() {
                let folder =
                    entry.path().parent().unwrap_or(outputs).strip_prefix(outputs)?.iter().skip(1);
                let folder: String = folder.map(|name| format!("{}/ ", name.display())).collect();
                // A script may leave any bytes beside the part files.
                let lines = read_lines(entry.path())
                    .or_else(|_| std::fs::read(entry.path()).map(|bytes| vec![bytes]))?;
                lines.iter().for_each(|line| answer.add(folder.clone() + &as_text(line)));
            }
        }
        Ok(answer)
    }

    pub(crate) fn line_count(&self) -> usize {
        self.0.values().sum()
    }

    /// Whether any line has `key` among its words or fields.
    pub(crate) fn mentions(&self, key: &str) -> bool {
        let is_edge = |next: Option<char>| next.is_none_or(|own| !own.is_alphanumeric());
        self.0.keys().any(|line| {
            line.match_indices(key).any(|(at, _)| {
                is_edge(line[..at].chars().next_back())
                    && is_edge(line[at + key.len()..].chars().next())
            })
        })
    }

    /// How `other` differs from it, if it does.
    pub(crate) fn difference(&self, other: &Self) -> Option<Difference> {
        // Lines that differ only in their numbers meet under one shape, where they pair off in
        // order.
        let mut shapes: BTreeMap<Vec<&str>, [Vec<Numbered<'_>>; 2]> = BTreeMap::new();
        for (side, (own, theirs)) in [(self, other), (other, self)].into_iter().enumerate() {
            for (line, count) in &own.0 {
                for _ in theirs.0.get(line).copied().unwrap_or(0)..*count {
                    let (shape, numbers) = take_apart(line);
                    shapes.entry(shape).or_default()[side].push((numbers, line));
                }
            }
        }
        let mut sides: [Vec<String>; 2] = Default::default();
        for mut lines in shapes.into_values() {
            for own in &mut lines {
                let values =
                    |numbers: &[Number<'_>]| Vec::from_iter(numbers.iter().map(|own| own.value));
                own.sort_by(|a, b| {
                    values(&a.0).partial_cmp(&values(&b.0)).unwrap_or(std::cmp::Ordering::Equal)
                });
            }
            let is_paired = lines[0].len() == lines[1].len();
            let is_rounding = |index: usize| {
                is_paired
                    && lines[0][index].0.iter().zip(&lines[1][index].0).all(|(a, b)| a.is_near(b))
            };
            for (side, own) in sides.iter_mut().zip(&lines) {
                side.extend(
                    own.iter()
                        .enumerate()
                        .filter(|own| !is_rounding(own.0))
                        .map(|own| own.1.1.to_owned()),
                );
            }
        }
        sides.iter_mut().for_each(|side| side.sort());
        sides.iter().any(|side| !side.is_empty()).then_some(Difference(sides))
    }

    fn add(&mut self, line: String) {
        *self.0.entry(line).or_default() += 1;
    }
}

/// The lines that only the first answer has, and those that only the second has.
pub(crate) struct Difference(pub(crate) [Vec<String>; 2]);

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [gone, new] = self.0.each_ref().map(Vec::len);
        write!(formatter, "lines that go (-): {gone}; lines that come (+): {new}")?;
        for (sign, lines) in ['-', '+'].into_iter().zip(&self.0) {
            lines.iter().take(SHOWN_LINES).try_for_each(|line| {
                write!(formatter, "\n    {sign} {}", excerpt(line.as_bytes()))
            })?;
        }
        Ok(())
    }
}

/// The lines of a part file in any codec, or the pairs of a sequence file as text.
fn read_lines(path: &Path) -> Result<Vec<Vec<u8>>> {
    let (file, mut lines) = (InputFile::at(Location::new(path)?)?, Vec::new());
    let (splits, format) = (&[Split::whole(&file)], &InputFormat::Auto(Auto(Delimiter::LineEnd)));
    for reader in
        (UnitInput { files: std::slice::from_ref(&file), splits, format, threads: 1 }).readers()
    {
        let mut reader = reader?;
        let (kinds, has_keys) = (reader.kinds(), reader.as_text().is_none());
        reader.for_each(|key, value| {
            let line = lines.push_mut(Vec::new());
            if has_keys {
                kinds.0.show(key, line);
                line.push(b'\t');
            }
            kinds.1.show(value, line);
            Ok(())
        })?;
    }
    Ok(lines)
}

/// No two lines become the same.
fn as_text(line: &[u8]) -> String {
    str::from_utf8(line).map_or_else(|_| line.escape_ascii().to_string(), str::to_owned)
}

/// A line after its numbers.
type Numbered<'a> = (Vec<Number<'a>>, &'a str);

struct Number<'a> {
    text: &'a str,
    value: f64,
}

impl Number<'_> {
    /// Whether both could be one sum, added up in two orders and printed in one way.
    fn is_near(&self, other: &Self) -> bool {
        let mantissas =
            [self, other].map(|own| own.text.split(['e', 'E']).next().unwrap_or_default());
        let digits = mantissas.map(|own| {
            own.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count()
        });
        let is_float = [self, other].iter().any(|own| own.text.contains(['.', 'e', 'E']));
        let tolerance = if digits[0].max(digits[1]) > 9 { 1e-9 } else { 1e-6 };
        // Any format may round the other way in its last place.
        let decimals = [self, other].map(|own| {
            own.text
                .split_once('.')
                .filter(|own| !own.1.contains(['e', 'E']))
                .map(|own| own.1.len() as i32)
        });
        let last_place =
            decimals[0].max(decimals[1]).map_or(0.0, |places| 1.01 * 10f64.powi(-places));
        let in_exponent_form = if self.text.contains(['e', 'E']) {
            10f64.powi(1 - digits[0].max(digits[1]).max(4) as i32)
        } else {
            0.0
        };
        let tolerance = in_exponent_form.max(tolerance);
        // What cancels out leaves only noise.
        let size = self.value.abs().max(other.value.abs());
        self.text == other.text
            || is_float
                && (self.value - other.value).abs() <= (tolerance * size).max(last_place).max(1e-10)
    }
}

/// The text around the numbers of `line`, and those.
fn take_apart(line: &str) -> (Vec<&str>, Vec<Number<'_>>) {
    let (mut shape, mut numbers) = (Vec::new(), Vec::new());
    let is_boundary = |own: char| !(own.is_alphanumeric() || ".-+".contains(own));
    for piece in line.split_inclusive(is_boundary) {
        let text = piece.trim_end_matches(is_boundary);
        let number = text
            .parse()
            .ok()
            .filter(|value: &f64| value.is_finite())
            .map(|value| Number { text, value });
        shape.extend(if number.is_some() { ["\n", &piece[text.len()..]] } else { [piece, ""] });
        numbers.extend(number);
    }
    (shape, numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agree(a: &str, b: &str) -> bool {
        let [a, b] =
            [a, b].map(|text| Answer::read(tempfile::tempdir().unwrap().path(), text).unwrap());
        a.difference(&b).is_none()
    }

    #[test]
    fn only_order_and_rounding_are_forgiven() {
        for (a, b) in [
            ("a\nb", "b\na"),
            ("a\t0.30000000000000004", "a\t0.3"),
            ("7\t3\n8\t[1.5,1e-17]", "8\t[1.5,-2e-16]\n7\t2.9999999999999996"),
            ("a\t4.40", "a\t4.41"),
        ] {
            assert!(agree(a, b), "{a}");
        }
        for (a, b) in [
            ("a\na", "a"),
            ("a\t1000000000000", "a\t1000000000001"),
            ("a\t2.5", "a\t2.7"),
            ("a\t1234.5678901", "a\t1234.5688901"),
            ("a\t1.5", "b\t1.5"),
            ("10.0.0.1", "10.0.0.2"),
        ] {
            assert!(!agree(a, b), "{a}");
        }
    }
}
