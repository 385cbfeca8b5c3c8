//! Times Howdah beside its peers, as whole processes, after checking that their outputs agree.

mod cases;
mod inputs;
mod measure;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;

use cases::{Case, Contender, Target};
use measure::{Bench, Figures};

/// Times Howdah beside its peers. Run it through `scripts/bench`.
#[derive(Parser)]
struct Options {
    /// The cases to run [default: all but limit-*]
    cases: Vec<String>,
    /// Timed runs of each contender, of which the median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Shrink or grow the inputs by this factor; the targets are for 1
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// The seed of the inputs
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Seconds of rest before each long run, so that none inherits the last one's warm memory
    #[arg(long, default_value_t = 5)]
    rest: u64,
    /// Time Hadoop on every Streaming case, not only on the smallest
    #[arg(long)]
    hadoop_everywhere: bool,
    /// Time another build of Howdah in the place of the peers
    #[arg(long, value_name = "BINARY")]
    against: Option<PathBuf>,
    /// Where inputs, outputs and peers are kept
    #[arg(long, default_value = "target/bench")]
    directory: PathBuf,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let cores = std::thread::available_parallelism()?.get();
    let mut all = cases::all(cores, options.hadoop_everywhere);
    if let Some(binary) = &options.against {
        let binary = std::path::absolute(binary)?;
        all.iter_mut().try_for_each(|case| case.set_against(&binary))?;
    }
    let find = |name: &String| {
        let names: Vec<_> = all.iter().map(|case| case.name).collect();
        all.iter()
            .find(|case| case.name == name)
            .with_context(|| format!("no case {name}; there are {names:?}"))
    };
    let chosen: Vec<&Case> = match options.cases.is_empty() {
        true => all.iter().filter(|case| !case.name.starts_with(cases::limits::PREFIX)).collect(),
        false => options.cases.iter().map(find).collect::<Result<_>>()?,
    };
    let bench = Bench::new(&options.directory, Duration::from_secs(options.rest))?;

    println!(
        "{cores} cores, scale {}, seed {}, median of {}\n",
        options.scale, options.seed, options.rounds
    );
    println!(
        "| Case | Contender | Seconds | Peak MiB | Ratio to Howdah | Target |\n|---|---|--:|--:|--:|---|"
    );
    for case in chosen {
        let input = inputs::generate(case.input, options.seed, options.scale, &options.directory)?;
        let (present, missing): (Vec<_>, Vec<_>) =
            case.contenders.iter().cloned().partition(|contender| bench.can_run(contender));
        for step in case.preparation.iter().filter(|_| !present.is_empty()) {
            bench.run_untimed(step, &input, &options.directory)?;
        }
        let figures = bench
            .compare(&present, &input, options.rounds * case.repeats)
            .with_context(|| case.name)?;
        for (contender, own) in present.iter().zip(&figures) {
            print_row(case, contender, own, &figures[0]);
        }
        for contender in missing {
            println!("| {} | {} | not installed | | | |", case.name, contender.name);
        }
    }
    Ok(())
}

fn print_row(case: &Case, contender: &Contender, own: &Figures, howdah: &Figures) {
    let mebibytes = own.peak_bytes as f64 / f64::from(1 << 20);
    let ratio = own.seconds / howdah.seconds;
    let verdict =
        |goal: String, is_met| format!("{goal}: {}", if is_met { "met" } else { "MISSED" });
    let target = match contender.target {
        None => String::new(),
        Some(Target::Faster(least)) => verdict(format!("{least}x"), ratio >= least),
        Some(Target::Within(percent)) => {
            let over = 100.0 * (1.0 / ratio - 1.0);
            verdict(format!("within {percent}%, is {over:+.0}%"), over <= percent)
        }
        Some(Target::PeakMebibytes(most)) => {
            verdict(format!("at most {most} MiB"), mebibytes <= most)
        }
    };
    println!(
        "| {} | {} | {:.3} | {mebibytes:.0} | {ratio:.2}x | {target} |",
        case.name, contender.name, own.seconds
    );
}
