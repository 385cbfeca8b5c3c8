//! Progress, logs, `debug` and `--check` on a typed job, whose binary is this very one.

#[path = "streaming/sandbox.rs"]
#[allow(dead_code)]
mod sandbox;

use std::process::ExitCode;
use std::time::Duration;

use howdah::prelude::*;
use libtest_mimic::Arguments;
use sandbox::{Run, Sandbox};

/// Sums the numbers of each key, but for its fault
#[derive(Parser, Serialize, Deserialize)]
struct Faulty {
    input: Input,
    output: Output,
    fault: String,
}

impl Job for Faulty {
    fn define(&self, flow: &Flow) -> Result<()> {
        let (fault, handle) = (&*self.fault, flow.counter("Own", "Handle"));
        let pairs = flow.lines(&self.input).map(|line, out| {
            let (key, number) = line.text()?.split_once('\t').context("no tab")?;
            match (fault, number) {
                ("error", "63000") => bail!("too odd"),
                ("crash", "63000") => std::process::abort(),
                ("slow", "0") => {
                    eprintln!("a word from the mapper");
                    handle.add(3);
                    out.count_named("Own", "Named", 4);
                    std::thread::sleep(Duration::from_millis(2500));
                }
                _ => {}
            }
            out.emit(key, number.parse::<f64>()? / 7.0);
            Ok(())
        });
        let reduce = |key: &String, numbers: Values<f64>, out: &mut Emitter<String, f64>| {
            let numbers: Vec<f64> = numbers.collect();
            ensure!(fault != "group" || key != "k630", "too large");
            let sum: f64 = numbers.iter().sum();
            out.emit(
                key,
                if fault == "first" {
                    numbers[0]
                } else if fault == "mean" {
                    sum / numbers.len() as f64
                } else {
                    sum
                },
            );
            Ok(())
        };
        match fault {
            "mean" | "sum" => pairs.group().combine(reduce).reduce(reduce).write(&self.output),
            _ => pairs.reduce(reduce).write(&self.output),
        }
    }
}

/// Runs `script`, in which `job` is this binary.
fn run(script: &str) -> Run {
    let rows: String =
        (0..100_000).map(|number| format!("k{}\t{number}\n", number / 100)).collect();
    let sandbox = Sandbox::with(&[("in", &rows)]);
    let mut shell = sandbox.shell(&format!(r#"job() {{ "$OWN" in out "$@"; }}; {script}"#));
    sandbox.leave(shell.env("OWN", std::env::current_exe().unwrap()).env("IS_THE_JOB", "1"))
}

const CASES: [(&str, &str, i32, &[&str]); 7] = [
    (
        "progress_and_logs",
        "job slow 2>&1; $HOWDAH logs",
        0,
        &["left; Own/Handle=3; Own/Named=4\n", "Time: maps ", "in <==\na word from"],
    ),
    (
        "debug_finds_an_error",
        "job error; $HOWDAH debug",
        0,
        &["This makes", "in, line 63001: k630\t63000", "too odd", "--only 63000..63001"],
    ),
    (
        "debug_finds_a_crash",
        "job crash; $HOWDAH debug",
        0,
        &["This makes", "in, line 63001: k630\t63000", "SIGABRT"],
    ),
    (
        "debug_finds_a_group",
        "job group; $HOWDAH debug",
        0,
        &["This makes", "partition 0: the key k630", "too large"],
    ),
    (
        "check_forgives_rounding",
        "job sum --check && ! ls out",
        0,
        &["combiner run twice", "The answer holds."],
    ),
    ("check_catches_a_mean_of_means", "job mean --check", 1, &["how often the combiner runs"]),
    ("check_catches_an_order", "job first --check", 1, &["the order of values"]),
];

fn main() -> ExitCode {
    howdah::serve_tasks!(Faulty);
    if std::env::var_os("IS_THE_JOB").is_some() {
        return howdah::run_command_line::<Faulty>(std::env::args_os().collect());
    }
    let trials = CASES.map(|(name, script, code, texts)| {
        libtest_mimic::Trial::test(name, move || {
            let run = run(script);
            let has_all = texts.iter().all(|text| run.stdout.contains(text));
            assert!(run.code == code && has_all, "{}\n{}", run.stdout, run.stderr);
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit_code()
}
