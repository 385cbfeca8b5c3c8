//! Fixed-width records, an enum of counters, and a check before the output is committed.

use howdah::prelude::*;

/// Finds the highest reading of each year in NCDC weather records
#[derive(Parser, Serialize, Deserialize)]
#[command(after_help = "Example:\n  howdah example max-temperature readings highest")]
pub(crate) struct MaxTemperature {
    /// Lines with a year in bytes 15..19, tenths of a degree in 87..92 and a quality code in 92
    input: Input,
    /// The directory for `year<TAB>tenths of a degree`
    output: Output,
}

#[derive(Serialize)]
enum Skipped {
    Missing,
    BadQuality,
    Malformed,
}

impl Job for MaxTemperature {
    fn define(&self, flow: &Flow) -> Result<()> {
        flow.lines(&self.input).map(readings).fold(Max).write(&self.output)
    }

    fn check(&self, counters: &Counters) -> Result<()> {
        ensure!(
            counters.input_records() > counters.of(Skipped::Malformed),
            "no line of {} is an NCDC record, with a year in bytes 15..19 and a reading in 87..93",
            self.input
        );
        Ok(())
    }
}

fn readings(line: Line, out: &mut Emitter<BString, i32>) -> Result<()> {
    match parse(&line) {
        None => out.count(Skipped::Malformed),
        Some((_, 9999, _)) => out.count(Skipped::Missing),
        Some((year, tenths, b'0' | b'1' | b'4' | b'5' | b'9')) => out.emit(year, tenths),
        Some(_) => out.count(Skipped::BadQuality),
    }
    Ok(())
}

fn parse(line: &[u8]) -> Option<(&[u8], i32, u8)> {
    let (quality, year, reading) = (*line.get(92)?, &line[15..19], &line[87..92]);
    let is_sound = year.iter().all(u8::is_ascii_digit) && matches!(reading[0], b'+' | b'-');
    is_sound.then_some((year, reading.parse().ok()?, quality))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sound_readings_are_emitted() -> Result<()> {
        let line = |reading| format!("{:15}1950{:68}{reading}\n", "", "");
        let text = ["-00111", "+99999", "+00222", "+0x221", "+0022"].map(line).concat();
        let result = Trial::new().map_lines(readings, text)?;
        assert_eq!(result.pairs, [("1950".into(), -11)]);
        let skipped = [Skipped::Missing, Skipped::BadQuality, Skipped::Malformed];
        assert_eq!(skipped.map(|counter| result.counters.of(counter)), [1, 1, 2]);
        Ok(())
    }
}
