//! A search through many lines at once, two stages in one job, and a descending key.

use howdah::prelude::*;
use regex::bytes::Regex;
use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::literal::{ExtractKind, Extractor};

/// Counts the matches of a regular expression, and lists them with the most frequent first
#[derive(Parser, Serialize, Deserialize)]
#[command(after_help = "Example:\n  howdah example grep books matches --pattern 'r[a-z]+'")]
pub(crate) struct Grep {
    /// Text files
    input: Input,
    /// The directory for `count<TAB>match`
    output: Output,
    /// The regular expression
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pattern: String,
    /// Count what this group of the pattern matches; 0 is the whole match
    #[arg(long, value_name = "N", default_value_t = 0)]
    group: usize,
}

impl Job for Grep {
    fn define(&self, flow: &Flow) -> Result<()> {
        let pattern = Regex::new(&self.pattern).context("--pattern")?;
        ensure!(self.group < pattern.captures_len(), "--pattern has no group {}", self.group);
        let mut lines = flow.lines(&self.input);
        if let Some(clues) = clues(&self.pattern) {
            lines =
                lines.containing(move |text| Some(clues.find(text, (0..text.len()).into())?.start));
        }
        lines
            .map(|line, out| {
                for found in pattern.find_iter(&line).filter(|found| !found.is_empty()) {
                    let group = match self.group {
                        0 => Some(found),
                        group => {
                            pattern.captures_at(&line, found.start()).and_then(|all| all.get(group))
                        }
                    };
                    if let Some(group) = group {
                        out.emit(group.as_bytes(), ());
                    }
                }
                Ok(())
            })
            .fold(Count)
            .map(|(text, count), out| {
                out.emit((Descending(count), text), ());
                Ok(())
            })
            .sort()
            .write(&self.output)
    }
}

/// A quick search for the few texts with which every match of `pattern` begins, or else ends.
fn clues(pattern: &str) -> Option<Prefilter> {
    let tree = ParserBuilder::new().utf8(false).build().parse(pattern).ok()?;
    let ends = || {
        let mut ends = Extractor::new().kind(ExtractKind::Suffix).extract(&tree);
        ends.optimize_for_suffix_by_preference();
        Prefilter::new(MatchKind::LeftmostFirst, ends.literals()?)
    };
    let starts = Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, &tree);
    starts.filter(Prefilter::is_fast).or_else(|| ends().filter(Prefilter::is_fast))
}
