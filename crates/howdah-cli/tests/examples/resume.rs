//! `howdah resume` on typed jobs.

use crate::sandbox::{Sandbox, read_tree};

/// One in which a copy of the binary has run out of steps, after several jobs.
fn failed() -> Sandbox {
    let sandbox = Sandbox::with(&[("in", "a,b\nb,c\nc,a\nd,a\na,c\na,e\n")]);
    let job = "cp $HOWDAH own; ./own example pagerank in out --max-steps 3";
    sandbox.leave(&mut sandbox.shell(job)).failed(1, &["not settled", "is kept"]);
    sandbox
}

#[test]
fn jobs_that_are_done_are_passed_over_until_something_changes() {
    for (change, text, is_rerun) in [
        ("true", "Resuming", false),
        ("touch own", "job/own\n  maps: 0 kept", true),
        ("echo e,a >> in", "changed: the input", true),
        ("for f in ../scratch/*/data-*/part*; do echo >> $f; done", "maps: 0 kept", true),
        ("rm -r ../scratch/*/data-*", "all jobs are run again", true),
    ] {
        let sandbox = failed();
        let script = format!("{change}; $HOWDAH resume");
        let run = sandbox.finish(&mut sandbox.shell(&script)).failed(1, &["not settled", text]);
        assert_eq!(
            run.stderr.contains("0 kept") || run.stderr.contains("run again"),
            is_rerun,
            "{}",
            run.stderr
        );
    }
}

#[test]
fn a_failure_in_the_last_job_repeats_only_that() {
    let sandbox = Sandbox::with(&[("in", "a,b\nb,c\nc,a\na,c\n"), ("blocked", "")]);
    let whole = sandbox.example("pagerank in whole").succeeded();
    let job = "$HOWDAH example pagerank in blocked/out";
    sandbox.leave(&mut sandbox.shell(job)).failed(5, &["blocked/out", "is kept"]);
    let run =
        sandbox.finish(&mut sandbox.shell("rm blocked; $HOWDAH resume")).failed(0, &["jobs: "]);
    assert!(!run.stderr.contains("run again"));
    assert_eq!(read_tree(&sandbox.path("blocked/out")), read_tree(&sandbox.path("whole")));
    assert_eq!(run.framework("Map input records"), whole.framework("Map input records"));
}

#[test]
fn a_part_of_a_dataset_that_is_lost_is_noticed() {
    // A part goes the moment that it is seen, which races with the driver's own look at it.
    const REMOVER: &str = "import glob, os, subprocess, sys
job = subprocess.Popen(sys.argv[2:])
while job.poll() is None:
    for part in glob.glob(sys.argv[1]):
        try: os.remove(part)
        except OSError: pass
sys.exit(job.returncode)";
    // The third is read in every step.
    for dataset in ["3", "*"] {
        let sandbox = Sandbox::with(&[("in", "a,b\nb,a\nc,a\n"), ("remove.py", REMOVER)]);
        // At full damping these ranks swing for ever.
        let script = format!(
            "python3 remove.py '../scratch/*/data-{dataset}/part*' \
        $HOWDAH example pagerank in out --damping 1 --max-steps 1000000"
        );
        let run = sandbox.finish(&mut sandbox.shell(&script));
        assert!(
            run.code == 1
                && ["is damaged or gone", "has vanished", "No such file"]
                    .iter()
                    .any(|text| run.stderr.contains(text)),
            "{}",
            run.stderr
        );
    }
}
