//! What a script says on stderr: counters, its status, and plain text.

use std::collections::VecDeque;

use anyhow::Result;
use howdah_runtime::{Unit, UserCounters, live};

/// How many of the last lines are kept, and how many for the sake of a traceback that starts them.
const TAIL_LINES: usize = 15;
const TRACEBACK_LINES: usize = 80;
const TRACEBACK: &str = "Traceback (most recent call last)";
const KEPT_FRAMES: usize = 2;

/// Longer lines are cut before they are kept.
const KEPT_LINE_CHARACTERS: usize = 400;

/// Hadoop cuts longer names to one less than this.
const MAX_GROUP_CHARACTERS: usize = 128;
const MAX_NAME_CHARACTERS: usize = 64;

#[derive(Default)]
pub(crate) struct Messages {
    pub(super) counters: UserCounters,
    pub(super) status: Option<String>,
    /// The last lines that were not understood as reports.
    pub(super) tail: VecDeque<String>,
    pub(super) lines_left_out: u64,
    /// The end of all lines but the counters, for the history.
    pub(super) log: String,
    /// How many frames of a stack trace have come in a row.
    frames: usize,
    /// The first line that began like a report but was none.
    malformed: Option<String>,
}

impl Messages {
    /// Takes one line of stderr, and returns whether it was a counter. Reports begin with `prefix`.
    pub(super) fn take(&mut self, line: &str, prefix: &str) -> Result<bool> {
        let report = line.strip_prefix(prefix).unwrap_or_default();
        if let Some((group, name, amount)) = report.strip_prefix("counter:").and_then(parse_counter)
        {
            self.counters.add(
                cut(group, MAX_GROUP_CHARACTERS),
                cut(name, MAX_NAME_CHARACTERS),
                amount,
            )?;
            return Ok(true);
        }
        self.log.extend([line, "\n"]);
        if self.log.len() > 2 * live::LOG_BYTES {
            live::keep_end(&mut self.log, live::LOG_BYTES);
        }
        if let Some(status) = report.strip_prefix("status:") {
            self.status = Some(abridged(trim(status)));
            return Ok(false);
        }
        if line.starts_with(prefix) {
            self.malformed.get_or_insert_with(|| abridged(line));
        }
        // Node and Java print the message first, and a long trace would push it out.
        self.frames = if line.trim_start().starts_with("at ") { self.frames + 1 } else { 0 };
        if self.frames > KEPT_FRAMES {
            self.lines_left_out += 1;
            return Ok(false);
        }
        self.tail.push_back(abridged(line));
        while self.tail.len()
            > if self.tail[0].starts_with(TRACEBACK) { TRACEBACK_LINES } else { TAIL_LINES }
        {
            self.tail.pop_front();
            self.lines_left_out += 1;
        }
        Ok(false)
    }

    /// Makes the counters and the status those of `unit`.
    pub(crate) fn report_to(self, unit: &Unit<'_>) -> Result<()> {
        if let Some(status) = self.status {
            unit.set_status(status);
        }
        if let Some(line) = self.malformed {
            unit.warn(format!(
                "ignored `{line}`, which is not counter:GROUP,NAME,AMOUNT or status:TEXT"
            ));
        }
        unit.count_user(&self.counters)
    }
}

/// `GROUP,NAME,AMOUNT`, trimmed at its two ends only. Empty parts at the end do not count.
fn parse_counter(text: &str) -> Option<(&str, &str, i64)> {
    let (group, rest) = trim(text).trim_end_matches(',').split_once(',')?;
    let (name, amount) = rest.split_once(',')?;
    Some((group, name, amount.parse().ok()?))
}

/// Java's `trim`, which also takes control characters.
fn trim(text: &str) -> &str {
    text.trim_matches(|character| character <= ' ')
}

fn cut(name: &str, most: usize) -> &str {
    if name.len() <= most || name.chars().count() <= most { name } else { head(name, most - 1) }
}

fn abridged(line: &str) -> String {
    let kept = head(line, KEPT_LINE_CHARACTERS);
    [kept, if kept.len() < line.len() { "…" } else { "" }].concat()
}

fn head(text: &str, characters: usize) -> &str {
    text.char_indices().nth(characters).map_or(text, |(at, _)| &text[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_are_cut_as_hadoop_cuts_them() {
        let mut messages = Messages::default();
        for (group, name) in [(128, 64), (129, 65)] {
            let line = format!("reporter:counter:{},{},1", "g".repeat(group), "é".repeat(name));
            assert!(messages.take(&line, "reporter:").unwrap());
        }
        let lengths =
            messages.counters.iter().map(|(group, name, _)| (group.len(), name.chars().count()));
        assert_eq!(lengths.collect::<Vec<_>>(), [(127, 63), (128, 64)]);
    }
}
