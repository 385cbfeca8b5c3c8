//! A map-only job whose output has no key.

use howdah::prelude::*;

/// Keeps the time and the station of each line of a router's log
#[derive(Parser, Serialize, Deserialize)]
#[command(after_help = "Example:\n  howdah example log-filter router.log stations")]
pub(crate) struct LogFilter {
    /// Lines such as `Apr 15 10:04:42 hostapd: wlan0: STA 14:7D:C5:9E:84`
    input: Input,
    /// The directory for fields 0, 1, 2 and 6, joined by a space, in input order
    output: Output,
}

#[derive(Serialize)]
enum Counter {
    #[serde(rename = "LINESKIP")]
    ShortLine,
}

impl Job for LogFilter {
    fn define(&self, flow: &Flow) -> Result<()> {
        flow.lines(&self.input)
            .map(|line, out| {
                match line.first_words() {
                    Some([month, day, time, _, _, _, station]) => {
                        out.emit_value((month, day, time, station));
                    }
                    None => out.count(Counter::ShortLine),
                }
                Ok(())
            })
            .write_as(&self.output, Format::text(" "))
    }

    fn check(&self, counters: &Counters) -> Result<()> {
        ensure!(
            counters.input_records() > counters.of(Counter::ShortLine),
            "no line of {} has the seven blank-separated fields of a router's log",
            self.input
        );
        Ok(())
    }
}
