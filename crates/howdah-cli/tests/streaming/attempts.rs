//! Timeouts, retries, and scripts that would hang a job.

use crate::sandbox::{Sandbox, eventually, has_ended};

const JOB: &str = "-input in -mapper m.sh -output out -cmdenv HERE=$PWD";
const ONCE: &str = "-D mapreduce.task.timeout=300 -D mapreduce.map.maxattempts=1";

fn with_mapper(script: &str) -> Sandbox {
    Sandbox::with(&[("in", "a\n"), ("m.sh", &format!("#!/bin/bash\n{script}"))])
}

#[test]
fn a_killed_script_or_task_is_tried_again_and_counted_once() {
    for victim in ["$$", "$PPID"] {
        let sandbox = with_mapper(&format!(
            "cat; echo reporter:counter:g,n,1 >&2
            case $mapreduce_task_attempt_id in *_000001_[01]) kill -9 {victim}; sleep 1000;; esac"
        ));
        sandbox.write("in", "a\n".repeat(40));
        let run = sandbox.run(&format!("{JOB} -D mapreduce.job.maps=40")).succeeded();
        assert!(run.stderr.contains("map task 1 is tried again"), "{}", run.stderr);
        assert_eq!(sandbox.read("out/part-00000"), "a\t\n".repeat(40));
        assert_eq!(run.counter("Job Counters ", "Failed map tasks"), Some(2));
        assert_eq!((run.counter("g", "n"), run.framework("Map input records")), (Some(40), 40));
    }
}

#[test]
fn attempts_are_limited_and_an_own_exit_gets_one_unless_more_are_asked_for() {
    for (ending, limit, attempts) in [
        ("kill -9 $$", "", 4),
        ("kill -9 $PPID", "-D mapred.map.max.attempts=2", 2),
        ("sh -c 'kill -9 $$'; exit $?", "", 4),
        ("exit 1", "", 1),
        ("kill -SEGV $$", "", 1),
        ("exit 1", "-D mapreduce.map.maxattempts=3", 3),
        ("exit 1", "-D mapreduce.reduce.maxattempts=3", 1),
    ] {
        let sandbox = with_mapper(&format!("echo >> $HERE/tries; {ending}"));
        sandbox.run(&format!("{JOB} {limit}")).failed(1, &["input: in"]);
        assert_eq!(sandbox.read("tries").len(), attempts, "{ending} {limit}");
    }
}

#[test]
fn a_timeout_ends_all_that_the_script_has_started() {
    for (rest, text) in [("wait", "if it is only slow"), ("", "held its stdout or stderr open")] {
        let sandbox = with_mapper(&format!("setsid sleep 1000 & echo $! > $HERE/pid; {rest}"));
        sandbox.run(&format!("{JOB} {ONCE}")).failed(1, &["the mapper `m.sh` timed out", text]);
        eventually(|| has_ended(sandbox.read("pid").trim()));
    }
}

#[test]
fn a_frozen_task_times_out_too() {
    let sandbox = with_mapper("kill -STOP $PPID");
    sandbox.run(&format!("{JOB} {ONCE}")).failed(1, &["map task 0 timed out"]);
}

#[test]
fn a_script_that_reads_prints_or_reports_is_not_timed_out() {
    for step in ["echo reporter:status:busy >&2", "echo", "head -c 8192 >/dev/null"] {
        let sandbox = with_mapper(&format!("for i in {{1..20}}; do {step}; sleep 0.1; done"));
        sandbox.write("in", "a\n".repeat(100_000));
        sandbox
            .run(&format!("{JOB} -D mapreduce.task.timeout=1200 -D mapreduce.map.maxattempts=1"))
            .succeeded();
    }
}

#[test]
fn no_order_of_reading_and_writing_hangs_a_job() {
    for (script, lines) in [
        ("head -1", 1),
        ("exec <&-; seq 200000", 200_000),
        ("seq 200000; cat", 700_000),
        ("head -c 50M /dev/zero >&2; seq 200000 >&2; cat", 500_000),
        ("exec > >(sleep 0.2; sort); cat", 500_000),
        ("exec >&- 2>&-; cat >/dev/null", 0),
    ] {
        let sandbox = with_mapper(script);
        sandbox.write("in", "a line\n".repeat(500_000));
        assert_eq!(
            sandbox.run(JOB).succeeded().framework("Reduce output records"),
            lines,
            "{script}"
        );
    }
}

#[test]
fn input_that_changes_or_vanishes_fails_the_job() {
    for (change, text) in [
        ("echo more >> in/a", "in/a has changed"),
        ("sleep 0.02; echo z 1<> in/a", "in/a has changed"),
        ("truncate -s0 in/b", "in/b has changed"),
        ("rm -f in/b", "in/b has vanished"),
    ] {
        for step in ["-mapper", "-reducer"] {
            let script = format!("cat; cd $HERE; {change}");
            let sandbox = Sandbox::with(&[("in/a", "a\n"), ("in/b", "b\n"), ("s.sh", &script)]);
            sandbox
                .run(&format!("-input in {step} s.sh -output out -cmdenv HERE=$PWD --jobs 1"))
                .failed(1, &[text]);
            assert!(!sandbox.path("out").exists());
        }
    }
}

#[test]
fn nothing_that_a_script_detaches_outlives_its_task() {
    let sandbox = with_mapper("setsid sleep 1000 &>/dev/null & echo $! > $HERE/pid");
    sandbox.run(JOB).succeeded();
    eventually(|| has_ended(sandbox.read("pid").trim()));
}

#[test]
fn a_finished_part_or_a_shipped_copy_that_is_harmed_is_noticed() {
    let job = format!("{JOB} -numReduceTasks 0 --jobs 1 -D mapreduce.job.maps=2");
    let harm = |files: &str| {
        let sandbox = with_mapper(&format!(
            "cat; cd $HERE; [ $mapreduce_task_partition = 1 ] && mkdir once && truncate -s0 {files}; true"
        ));
        sandbox.write("in", "a\nb\n");
        sandbox
    };
    let sandbox = harm(".howdah-draft-*/*/0/part-00000");
    sandbox.run(&job).failed(0, &["is damaged"]);
    assert_eq!(sandbox.read("out/part-00000"), "a\t\nb\t\n");
    let sandbox =
        harm("$(chmod u+w ../scratch/*/run/files/*/m.sh; ls ../scratch/*/run/files/*/m.sh)");
    sandbox.run(&job).failed(1, &["the copy of a shipped file"]);
}
