//! mrjob and Luigi, unmodified and with their default settings.

use crate::sandbox::{Run, Sandbox};

const TEXT: &str = "John saw the quick fox.\nThe fox saw \"you\", John;\tthe queue ran on.\n\nJust the fox: jumping\n";

fn sandbox() -> Sandbox {
    Sandbox::with(&[
        ("a.txt", TEXT),
        ("b.txt", "the zürich fox\n"),
        ("tables/stop.txt", "the\n"),
        ("mr_whole_files.py", include_str!("clients/mr_whole_files.py")),
        ("luigi_words.py", include_str!("clients/luigi_words.py")),
    ])
}

/// Runs `script` with the clients' Python first on `PATH`, and with none of the user's settings.
fn python(sandbox: &Sandbox, script: &str) -> Run {
    let bin = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/peers/clients/bin");
    // The clients keep files there after a failure.
    let own = "mkdir -p ../tmp; export TMPDIR=$PWD/../tmp HOME=$PWD/../tmp";
    sandbox.shim(&format!("set -e; test -x '{bin}/python'; PATH='{bin}':$PATH; {own}\n{script}"))
}

fn sorted_lines(run: &Run) -> Vec<&str> {
    // Hadoop ends a line that is all key with a tab.
    let mut lines: Vec<_> = run.stdout.lines().map(|line| line.trim_end_matches('\t')).collect();
    lines.sort_unstable();
    lines
}

/// The user's counters, as mrjob prints them: from the group `name` to the next blank.
fn counter_lines<'a>(run: &'a Run, group: &str) -> Vec<&'a str> {
    let lines = run.stderr.lines().skip_while(|line| line.trim() != group).skip(1);
    lines.take_while(|line| line.starts_with("\t\t")).collect()
}

#[test]
#[ignore = "needs mrjob, which .ci/run installs"]
fn mrjobs_examples_give_the_answers_of_its_inline_runner() {
    let sandbox = sandbox();
    for (job, group) in [
        ("-m mrjob.examples.mr_most_used_word", None),
        ("-m mrjob.examples.mr_next_word_stats", None),
        ("-m mrjob.examples.mr_word_freq_count", None),
        ("-m mrjob.examples.mr_grep -e John", None),
        ("-m mrjob.examples.mr_words_containing_u_freq_count", None),
        ("-m mrjob.examples.mr_count_lines_by_file", None),
        ("mr_whole_files.py", Some("files")),
    ] {
        // The inline runner refuses steps that have commands.
        let peer =
            if job.contains("grep") || job.contains("containing_u") { "local" } else { "inline" };
        // The file's URI is in this job's output, and its directory differs with the runner.
        let base_name = r#"sed -E 's|^"[a-z]+:/.*/|"|'"#;
        let [ours, theirs] = ["hadoop", peer].map(|runner| {
            python(&sandbox, &format!("python {job} -r {runner} a.txt b.txt | {base_name}"))
                .succeeded()
        });
        assert!(!ours.stdout.is_empty(), "{job}");
        assert_eq!(sorted_lines(&ours), sorted_lines(&theirs), "{job}");
        if let Some(group) = group {
            assert_eq!(
                [counter_lines(&ours, group), counter_lines(&theirs, group)],
                [["\t\tread=2"]; 2]
            );
        }
    }
    assert_eq!(sandbox.shim("hadoop fs -ls tmp/mrjob").succeeded().stdout, "");
}

#[test]
#[ignore = "needs mrjob, which .ci/run installs"]
fn mrjobs_examples_for_nicknacks_formats_agree_too() {
    let sandbox = sandbox();
    // The inline runner knows no formats. Its lines start with the name of their directory.
    let inline =
        python(&sandbox, "python -m mrjob.examples.mr_nick_nack -r inline a.txt").succeeded();
    sandbox.write("manifest", format!("file://{}\n", sandbox.path("a.txt").display()));
    for (job, input) in [("mr_nick_nack", "a.txt"), ("mr_nick_nack_input_format", "manifest")] {
        let script = format!(
            "python -m mrjob.examples.{job} -r hadoop {input} --output-dir {job}; hadoop fs -get {job}
             cd {job}; grep -r '' | sed 's|/part-00000:|\\t|'"
        );
        assert_eq!(
            sorted_lines(&python(&sandbox, &script).succeeded()),
            sorted_lines(&inline),
            "{job}"
        );
    }
}

#[test]
#[ignore = "needs mrjob, which .ci/run installs"]
fn mrjob_shows_the_traceback_as_the_probable_cause() {
    let run = python(&sandbox(), "python -m mrjob.examples.mr_boom -r hadoop a.txt").failed(1, &[]);
    let (_, cause) = run.stderr.split_once("Probable cause of failure:").expect(&run.stderr);
    assert!(
        cause.contains("Traceback (most recent call last):") && cause.contains("Exception: BOOM"),
        "{cause}"
    );
}

#[test]
#[ignore = "needs Luigi, which .ci/run installs"]
fn a_luigi_job_task_runs_between_hdfs_targets() {
    let sandbox = sandbox();
    sandbox.write("luigi.cfg", "[hadoop]\ncommand=hadoop\nstreaming-jar=/gone/hadoop-streaming.jar\npython-executable=python\n");
    let luigi = "PYTHONPATH=. python -m luigi --module luigi_words Report --local-scheduler";
    let run = python(&sandbox, &format!("{luigi}; hadoop fs -ls -C /words/counts; cat report"))
        .succeeded();
    let parts = "/words/counts/_SUCCESS\n/words/counts/part-00000\n/words/counts/part-00001\n";
    assert_eq!(run.stdout, format!("{parts}be\t2\nnot\t1\nor\t1\nto\t2\n"), "{}", run.stderr);
    let status = sandbox
        .shim("hadoop job -status $(hadoop job -list all | awk 'NR == 3 { print $1 }')")
        .stdout;
    assert!(
        status.contains("Combine input records=6\n") && status.contains("\twords\n\t\tdropped=1"),
        "{status}"
    );
}
