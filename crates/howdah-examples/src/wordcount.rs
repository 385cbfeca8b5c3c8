//! A mapper, a fold, and counters that the command line names.

use howdah::prelude::*;

/// Counts blank-separated words
#[derive(Parser, Serialize, Deserialize)]
#[command(after_help = "Example:\n  howdah example wordcount books counts --watch elephant")]
pub(crate) struct WordCount {
    /// Text files
    input: Input,
    /// The directory for `word<TAB>count`
    output: Output,
    /// Count this word in the group `Sensitive Words` too; it may be repeated
    #[arg(long, value_name = "WORD")]
    watch: Vec<String>,
}

impl Job for WordCount {
    fn define(&self, flow: &Flow) -> Result<()> {
        let watched = flow.counters("Sensitive Words", &self.watch);
        flow.lines(&self.input)
            .map(|line, out| {
                for word in line.words() {
                    if let Some(counter) = watched.get(word) {
                        counter.add(1);
                    }
                    out.emit(word, 1_u64);
                }
                Ok(())
            })
            .fold(Sum)
            .write(&self.output)
    }
}
