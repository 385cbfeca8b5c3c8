//! The small job that runs before one that splits a table with quotes.

use anyhow::{Context, Result};
use howdah_io::input::{FileInput, InputFormat};
use howdah_io::table::{self, Dialect, QuoteSurvey};
use howdah_io::text::Delimiter;
use howdah_runtime::Tally;
use serde::{Deserialize, Serialize};

use super::Session;
use crate::flow::{Origin, Pairs};
use crate::stage::Chain;
use crate::{Dataset, Flow, Job};

/// Moves the cuts of `text` out of any quoted field.
pub(super) fn align(session: &Session, text: &mut FileInput, dialects: &[Dialect]) -> Result<()> {
    let files = text.splits.chunk_by_mut(|a, b| a.file == b.file);
    let mut files: Vec<_> =
        files.filter(|splits| splits.len() > 1 && dialects[splits[0].file].is_quoted).collect();
    if files.is_empty() {
        return Ok(());
    }
    let splits = files.iter().flat_map(|splits| splits.iter().copied()).collect();
    let surveyed = FileInput { files: text.files.clone(), splits, format: text.format.clone() };
    let survey = Survey { result: session.dataset() };
    let define = |survey: &Survey, flow: &Flow<'_>| {
        survey.read(flow, Origin::Splits(surveyed, dialects.to_vec()))
    };
    // Its counters are not the user's job's.
    session.run_as(&survey, define, &mut Tally::default())?;

    let mut surveys = survey.result.read()?.map(|pair| Ok(pair?.1));
    files.iter_mut().try_for_each(|splits| {
        let own = surveys.by_ref().take(splits.len()).collect::<Result<Vec<_>>>()?;
        table::align_to_rows(splits, &own)
    })
}

#[derive(Serialize, Deserialize)]
pub(super) struct Survey {
    /// One for each split, in order.
    result: Dataset<(), QuoteSurvey>,
}

impl Job for Survey {
    /// Only tasks come by here, and they have their splits from the plan.
    fn define(&self, flow: &Flow<'_>) -> Result<()> {
        let none = FileInput {
            files: Vec::new(),
            splits: Vec::new(),
            format: InputFormat::Text(Delimiter::LineEnd),
        };
        self.read(flow, Origin::Splits(none, Vec::new()))
    }
}

impl Survey {
    fn read(&self, flow: &Flow<'_>, origin: Origin) -> Result<()> {
        let chain = Chain::of_text(|feed, out| {
            let dialect = feed.dialect.context("this input is no table")?;
            let (mut survey, mut places) = (QuoteSurvey::default(), Vec::new());
            let mut reader = feed.text()?;
            while let Some(block) = reader.next_block()? {
                if !survey.can_skip() || memchr::memchr(b'"', block.bytes()).is_some() {
                    block.records(&mut places).for_each(|line| survey.add(line, dialect));
                }
            }
            out.emit_value(&survey);
            Ok(())
        });
        Pairs::new(flow, origin, chain).save(&self.result)
    }
}
