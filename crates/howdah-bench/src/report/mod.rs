//! Writes results into the docs, between lines `<!-- bench: NAME -->` and `<!-- end -->`.

mod chart;
pub(crate) mod table;

use std::path::Path;

use anyhow::{Context, Result};

use crate::case::Case;
use crate::cases::GROUPS;
use crate::results::{Outcome, Results};

/// The tables that sum up all `results`, by their names in the docs.
pub(crate) fn summaries(results: &Results) -> [(&'static str, String); 2] {
    let cases = Vec::from_iter(GROUPS.iter().flat_map(|group| (group.cases)()));
    let outcomes = || cases.iter().filter_map(|case| Some((case, results.get(&case.name)?)));
    let mean = table::mean(outcomes().map(|(_, outcome): (&Case, &Outcome)| outcome));
    [("scaling", table::scaling(outcomes())), ("mean", mean)]
}

/// Needs a result for each case, so that no row of the docs is lost or left stale.
pub(crate) fn publish(results: &Results) -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut sections = Vec::from(summaries(results));
    for group in &GROUPS {
        let rows = (group.cases)().into_iter().map(|case| {
            let outcome = results.get(&case.name);
            let outcome = outcome.with_context(|| format!("run {} first", case.name))?;
            Ok(table::rows(&case, outcome, results))
        });
        sections.push((group.name, table::HEAD.to_owned() + &rows.collect::<Result<String>>()?));
    }
    fill(&root.join("docs/performance.md"), &sections)?;
    fill(&root.join("README.md"), &[("headlines", chart::table(results))])?;
    Ok(fs_err::write(root.join("docs/speed.svg"), chart::svg(results))?)
}

fn fill(path: &Path, sections: &[(&str, String)]) -> Result<()> {
    let mut page = fs_err::read_to_string(path)?;
    for (name, text) in sections {
        let mark = format!("<!-- bench: {name} -->\n");
        let lacks = || format!("{} has no place for the table {name}", path.display());
        let start = page.find(&mark).with_context(lacks)? + mark.len();
        let length = page[start..].find("<!-- end -->").with_context(lacks)?;
        page.replace_range(start..start + length, &format!("\n{text}\n"));
    }
    Ok(fs_err::write(path, page)?)
}
