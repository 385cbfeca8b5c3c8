//! `--memory`, `--jobs` and `--work-dir` are obeyed.

use std::fmt::Write;

use crate::sandbox::Sandbox;

#[test]
fn a_task_stays_within_the_memory() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut text = String::new();
    for _ in 0..1_000_000 {
        writeln!(text, "{:016x}\t{:047}", random.u64(..), 0).unwrap();
    }
    let sandbox = Sandbox::with(&[("in", &text)]);
    let run = sandbox
        .run("-input in -output out -mapper cat -reducer cat -D howdah.memory=24M")
        .succeeded();
    assert!(run.framework("Peak Map Physical memory (bytes)") < 30 << 20, "{}", run.stderr);
    assert!(run.framework("Peak Reduce Physical memory (bytes)") < 30 << 20, "{}", run.stderr);
    let mut expected: Vec<_> = text.lines().collect();
    expected.sort_unstable();
    assert!(sandbox.read("out/part-00000").lines().eq(expected));
}

#[test]
fn records_larger_than_the_memory_succeed() {
    let lines =
        ["c", "a", "d", "b", "a"].map(|letter| format!("{}\t{letter}\n", letter.repeat(3 << 20)));
    let sandbox = Sandbox::with(&[("in", &lines.concat())]);
    let result = sandbox.result_of("-input in -mapper cat -combiner cat -reducer cat --memory 1M");
    assert!(result == [1, 4, 3, 0, 2].map(|index| lines[index].as_str()).concat());
}

#[test]
fn no_more_scripts_run_at_once_than_jobs_allows() {
    let script = r#"mkdir "$HERE/running/$$"; sleep 0.2; ls "$HERE/running" | wc -l; rmdir "$HERE/running/$$""#;
    let sandbox = Sandbox::with(&[
        ("in/a", ""),
        ("in/b", ""),
        ("in/c", ""),
        ("running/.keep", ""),
        ("m.sh", script),
    ]);
    let most_at_once = |option: &str| {
        let result =
            sandbox.result_of(&format!("-input in -mapper m.sh -cmdenv HERE=$PWD {option}"));
        result.lines().map(|line| line.trim().parse::<u32>().unwrap()).max().unwrap()
    };
    assert_eq!(most_at_once("--jobs 1"), 1);
    assert!(most_at_once("-D howdah.jobs=2") <= 2);
}

#[test]
fn as_many_scripts_run_at_once_as_jobs_asks() {
    let script = r#"touch "$HERE/arrived/$$"; until [ $(ls "$HERE/arrived" | wc -l) = 3 ]; do sleep 0.01; done; echo met"#;
    let sandbox = Sandbox::with(&[
        ("in/a", ""),
        ("in/b", ""),
        ("in/c", ""),
        ("arrived/.keep", ""),
        ("m.sh", script),
    ]);
    let result = sandbox
        .result_of("-input in -files m.sh -mapper 'timeout 30 sh m.sh' -cmdenv HERE=$PWD --jobs 3");
    assert_eq!(result, "met\t\n".repeat(3));
}

#[test]
fn scratch_is_private_and_where_it_was_asked_for() {
    let sandbox = Sandbox::with(&[("in", ""), ("m.sh", r#"pwd; stat -c %a "$HERE"/fast/disk/*"#)]);
    for option in ["--work-dir fast/disk", "-D howdah.work-dir=fast/disk"] {
        let result =
            sandbox.result_of(&format!("-input in -mapper m.sh -cmdenv HERE=$PWD {option}"));
        assert!(
            result.contains("/job/fast/disk/howdah-") && result.ends_with("\n700\t\n"),
            "{result}"
        );
        assert_eq!(sandbox.list("fast/disk"), [""; 0]);
    }
}

#[test]
fn a_reducer_may_read_more_run_files_than_the_soft_limit_allows() {
    let sandbox = Sandbox::new();
    (0..120).for_each(|index| sandbox.write(format!("in/{index}"), "a\n"));
    let job = "ulimit -Sn 64; $HOWDAH streaming -input in -output out -mapper cat -reducer 'wc -l' --jobs 30 --memory 1G";
    sandbox.finish(&mut sandbox.shell(job)).succeeded();
    assert_eq!(sandbox.read("out/part-00000"), "120\t\n");
}
