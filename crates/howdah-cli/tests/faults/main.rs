//! Runs jobs under random faults. Each run must end with the exact output or with none, and
//! `howdah resume` must then give the exact output and record counters.
//!
//! `FAULT_SEEDS=0..1000 cargo test --release --test faults -- --nocapture` is the long form. A seed
//! decides the faults and their moments, though not how far the job has come by then.

mod mischief;
#[path = "../streaming/sandbox.rs"]
#[allow(dead_code)]
mod sandbox;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use fastrand::Rng;
use mischief::Fault;
use sandbox::{Run, Sandbox, eventually, has_ended, read_tree};

const JOBS: [&str; 6] = [
    r#"streaming -input in -output out -numReduceTasks 3 -reducer 'uniq -c' \
        -mapper "awk '{ print \$1; print \"reporter:counter:Own,Lines,1\" > \"/dev/stderr\" }'""#,
    "streaming -input in -output out -mapper cat -combiner cat -reducer cat --memory 2M",
    "streaming -input in -output out -mapper 'tr 0 o' -numReduceTasks 0 --compress gzip",
    "example wordcount in out --reducers 4",
    "example sort in out --reducers 3",
    "example pagerank in out --reducers 2 --tolerance 0.3",
];

const COUNTERS: [(&str, &str); 6] = [
    ("Map-Reduce Framework", "Map input records"),
    ("Map-Reduce Framework", "Map output records"),
    ("Map-Reduce Framework", "Reduce input groups"),
    ("Map-Reduce Framework", "Reduce output records"),
    ("Own", "Lines"),
    ("Graph", "Pages"),
];

/// What a job does without faults.
struct Truth {
    output: BTreeMap<PathBuf, Vec<u8>>,
    counters: [Option<i64>; 6],
    time: Duration,
}

fn with_input() -> Sandbox {
    let (sandbox, mut random) = (Sandbox::new(), Rng::with_seed(0));
    for file in 0..6 {
        let line = |_| format!("{}\t{}\n", random.u32(..3000), random.u32(..3000));
        sandbox.write(format!("in/{file}"), (0..4000).map(line).collect::<String>());
    }
    sandbox
}

fn counters(run: &Run) -> [Option<i64>; 6] {
    COUNTERS.map(|(group, name)| run.counter(group, name))
}

fn truth(job: &str) -> Truth {
    let (sandbox, start) = (with_input(), Instant::now());
    let run = sandbox.finish(&mut sandbox.shell(&format!("$HOWDAH {job}"))).succeeded();
    Truth {
        time: start.elapsed(),
        output: read_tree(&sandbox.path("out")),
        counters: counters(&run),
    }
}

/// Runs `howdah ARGUMENTS` under `faults`, and waits for all that it has started.
fn run(
    sandbox: &Sandbox,
    arguments: &str,
    faults: &[Fault],
    time: Duration,
    random: &mut Rng,
) -> Run {
    let log = File::create(sandbox.path("../log")).unwrap();
    let script = format!("exec env --default-signal=INT $HOWDAH {arguments} 2> >(cat >&2)");
    let mut driver = sandbox.shell(&script).stderr(log).spawn().unwrap();
    let mut seen = Vec::new();
    for fault in faults {
        std::thread::sleep(time.mul_f64(random.f64() / faults.len() as f64));
        seen.extend(mischief::family(driver.id()));
        fault.strike(driver.id(), &sandbox.path("../scratch"), random);
    }
    let code = driver.wait().unwrap().code().unwrap_or(-1);
    eventually(|| seen.iter().all(has_ended));
    // The log passes through a pipe, so that no limit on the size of a file cuts it.
    eventually(|| code != 0 || sandbox.read("../log").contains("Bytes Written"));
    Run { code, stdout: String::new(), stderr: sandbox.read("../log") }
}

/// Adds what has happened to `tally`.
fn try_seed(seed: u64, truths: &[Truth], tally: &mut BTreeMap<&str, u32>) {
    let (sandbox, mut random) = (with_input(), Rng::with_seed(seed));
    let (job, truth) = (JOBS[seed as usize % JOBS.len()], &truths[seed as usize % JOBS.len()]);
    let mut story = format!("seed {seed}: {job}");
    let mut count = |what, is_so| *tally.entry(what).or_default() += u32::from(is_so);
    for faulty_runs_left in (0..=random.u32(1..4)).rev() {
        let number = if faulty_runs_left > 0 { random.usize(1..6) } else { 0 };
        let faults: Vec<_> = (0..number).map(|_| Fault::any(&mut random)).collect();
        // A driver that is killed at once has not yet left its card.
        let has_card =
            sandbox.leave(&mut sandbox.shell("grep -rqs '}.[0-9]' ../home/resume")).code == 0;
        let run =
            run(&sandbox, if has_card { "resume" } else { job }, &faults, truth.time, &mut random);
        story += &format!("\n--- {faults:?}, status {}\n{}", run.code, run.stderr);
        count("runs with faults", number > 0);
        count("runs that failed", run.code != 0);
        count(
            "runs that kept work",
            run.stderr.lines().any(|own| {
                own.contains(" kept") && !own.contains(" 0 kept") && own.starts_with("  ")
            }),
        );
        count("runs that retried a task", run.stderr.contains("is tried again"));
        count("runs that found damage", run.stderr.contains("damaged"));
        count(
            "runs with a failed write",
            run.stderr.contains("too large") || run.stderr.contains("ulimit"),
        );

        let has_output = sandbox.path("out").exists();
        assert!(!has_output || read_tree(&sandbox.path("out")) == truth.output, "{story}");
        assert!(!run.stderr.contains("panicked"), "{story}");
        if run.code == 0 {
            assert!(has_output && counters(&run) == truth.counters, "{story}");
            break;
        }
        assert!(faulty_runs_left > 0, "{story}");
        // A driver may also be killed, or fail to write its card, with the job as good as done.
        if has_output
            && (sandbox.list("../home/resume").is_empty() || faults.contains(&Fault::FailWrites))
        {
            break;
        }
        (0..random.usize(..3))
            .for_each(|_| Fault::FlipBit.strike(0, &sandbox.path("../scratch"), &mut random));
    }
    sandbox.clean();
    // A driver that could not write its card, and then was killed, may leave a hidden directory.
    let is_excused = story.contains("FailWrites") && story.contains("KILL");
    assert!(is_excused || sandbox.list(".") == ["in", "out"], "{story}");
    assert_eq!(sandbox.list("../scratch"), [""; 0], "{story}");
}

#[test]
fn every_run_ends_exact_or_empty_and_can_be_resumed() {
    let seeds = std::env::var("FAULT_SEEDS").unwrap_or("0..60".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    let (truths, mut tally) = (JOBS.map(truth), BTreeMap::new());
    (first.parse().unwrap()..end.parse().unwrap())
        .for_each(|seed| try_seed(seed, &truths, &mut tally));
    println!("{tally:#?}");
    assert!(tally["runs that failed"] > 0 && tally["runs that kept work"] > 0);
}
