//! Times Howdah beside its peers, as whole processes, after checking that their outputs agree.

mod case;
mod cases;
mod inputs;
mod measure;
mod outputs;
mod report;
mod results;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;

use case::{CORES, Case};
use cases::GROUPS;
use measure::Bench;
use report::table;
use results::Results;

/// Times Howdah beside its peers. Run it through `scripts/bench`.
#[derive(Parser)]
struct Options {
    /// Cases, or groups of them [default: every group but cluster and limits]
    names: Vec<String>,
    /// Timed runs of each contender, of which the median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Shrink or grow the generated inputs by this factor; the targets are for 1
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// The seed of the inputs
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Time Howdah alone, or beside another build of it
    #[arg(long, value_name = "BINARY")]
    without_peers: Option<Option<PathBuf>>,
    /// Time nothing, and write each case's latest figures at full size into the docs
    #[arg(long, conflicts_with = "names")]
    publish: bool,
    /// Where inputs, outputs and figures are kept
    #[arg(long, default_value = "target/bench")]
    directory: PathBuf,
}

fn main() -> Result<()> {
    let Options { names, rounds, scale, seed, without_peers, publish, directory } =
        Options::parse();
    let bench = Bench { directory: std::path::absolute(directory)?, seed, scale, rounds };
    let store = Some(bench.directory.join("results.json"));
    let store = store.filter(|_| scale == 1.0 && without_peers.is_none());
    let mut results = match store.as_ref().filter(|path| path.exists()) {
        Some(path) => serde_json::from_slice(&fs_err::read(path)?)?,
        None => Results::new(),
    };
    if publish {
        return report::publish(&results);
    }

    let (cases, mut failures) = (choose(&names)?, Vec::new());
    bench.furnish()?;
    print!("{} cores, scale {scale}, seed {seed}, median of {rounds}\n\n{}", *CORES, table::HEAD);
    for mut case in cases {
        if let Some(binary) = &without_peers {
            case.set_against(binary.as_ref().map(std::path::absolute).transpose()?.as_deref())?;
        }
        match bench.measure(&case) {
            Ok(outcome) => {
                print!("{}", table::rows(&case, &outcome, &results));
                results.insert(case.name, outcome);
            }
            Err(error) => {
                eprintln!("{}: {error:#}", case.name);
                results.remove(&case.name);
                failures.push(case.name);
            }
        }
        if let Some(path) = &store {
            fs_err::write(path, serde_json::to_vec(&results)?)?;
        }
    }
    if store.is_some() {
        report::summaries(&results).iter().for_each(|(_, text)| print!("\n{text}"));
    }
    ensure!(failures.is_empty(), "these cases failed: {}", failures.join(", "));
    Ok(())
}

fn choose(names: &[String]) -> Result<Vec<Case>> {
    let (mut chosen, mut known) = (Vec::new(), Vec::new());
    for group in &GROUPS {
        let is_whole =
            names.iter().any(|name| name == group.name) || names.is_empty() && group.is_usual;
        let cases = (group.cases)();
        known.push(group.name.to_owned());
        known.extend(cases.iter().map(|case| case.name.clone()));
        chosen.extend(cases.into_iter().filter(|case| is_whole || names.contains(&case.name)));
    }
    for name in names {
        ensure!(known.contains(name), "there is no {name}; choose from {}", known.join(" "));
    }
    Ok(chosen)
}
