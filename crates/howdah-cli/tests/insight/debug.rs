//! `howdah debug`.

use crate::sandbox::{Run, Sandbox};

/// One whose line 63,001 has no number. With `JOB`, that is in the third of four splits.
fn with_bad_line() -> Sandbox {
    let line = |number| {
        if number == 63_000 {
            "k630\tit's 5%\n".to_owned()
        } else {
            format!("k{}\t{number}\n", number / 100)
        }
    };
    Sandbox::with(&[("in/rows", &(0..100_000).map(line).collect::<String>())])
}

const JOB: &str = "streaming -input in -output out -D mapreduce.job.maps=4";

fn debug(sandbox: &Sandbox, arguments: &str, texts: &[&str]) -> Run {
    sandbox.howdah(&format!("{JOB} {arguments}")).failed(1, &[]);
    let run = sandbox.howdah("debug").printed(0, texts);
    assert!(!sandbox.path("out").exists() && run.stderr.is_empty(), "{}", run.stderr);
    run
}

/// Runs the command that `debug` has printed last, somewhere else.
fn repeat(sandbox: &Sandbox, debug: &Run) -> Run {
    let command = debug.stdout.split("To see it again:\n").nth(1).unwrap();
    sandbox.leave(&mut sandbox.shell(&format!("howdah() {{ $HOWDAH \"$@\"; }}; cd /; {command}")))
}

#[test]
fn a_mappers_bad_record_is_found_with_its_line_and_a_command() {
    let sandbox = with_bad_line();
    for lines in ["sys.stdin", "sys.stdin.readlines()"] {
        let mapper = format!(
            "#!/usr/bin/env python3\nimport os, sys\nfor line in {lines}:\n    int(line.split(None, 1)[int(os.environ['my_column'])])\n"
        );
        sandbox.write("m.py", mapper);
        let texts = [
            "This makes the task fail:\n  in/rows, line 63001: k630\tit's 5%\n",
            "ValueError",
            "| env 'my_column=1' ",
        ];
        let run = debug(&sandbox, "-mapper m.py -D my.column=1", &texts);
        repeat(&sandbox, &run).failed(1, &["it's 5%"]);
    }
}

#[test]
fn so_are_those_of_a_reducer_a_combiner_and_a_stock_class() {
    let sandbox = with_bad_line();
    sandbox.write(
        "s.py",
        "import sys\nfor line in sys.stdin:\n    int(line.split(None, 1)[1]); print(line, end='')",
    );
    let run = debug(
        &sandbox,
        "-mapper cat -reducer 'python3 s.py' -numReduceTasks 3",
        &["This makes", "partition ", ": k630\tit's 5%"],
    );
    repeat(&sandbox, &run).failed(1, &["ValueError"]);
    for arguments in [
        "-mapper cat -combiner 'python3 s.py'",
        "-mapper 'sed s/^/LongValueSum:/' -reducer aggregate",
    ] {
        let run =
            debug(&sandbox, arguments, &["This makes", "in/rows, line 63001", "howdah debug job_"]);
        repeat(&sandbox, &run).printed(0, &["line 63001", "error: "]);
    }
}

#[test]
fn records_that_fail_only_together_are_both_found() {
    let sandbox = with_bad_line();
    sandbox.write("m.awk", "$2 == 55000 { seen = 1 } /it/ && seen { exit 2 }");
    debug(
        &sandbox,
        "-mapper 'awk -f m.awk'",
        &["These 2 together", "line 55001: k550\t55000\n", "line 63001"],
    );
}

#[test]
fn a_record_that_hangs_the_script_is_found() {
    let sandbox = Sandbox::with(&[
        ("in/a", "a\nb\nhang\nc\n"),
        ("m.sh", "while read word; do [ $word != hang ] || sleep 1000; done"),
    ]);
    let job = "-input in -output out -mapper m.sh -D mapreduce.task.timeout=400 -D mapreduce.map.maxattempts=1";
    sandbox.howdah(&format!("streaming {job}")).failed(1, &[]);
    sandbox.howdah("debug").printed(0, &["in/a, line 3: hang", "timed out"]);
}

#[test]
fn it_says_when_the_input_is_not_the_cause() {
    let sandbox = with_bad_line();
    for (script, text) in [
        ("cat missing", "does not depend on the input: the task fails with no records"),
        ("while read line; do nosuch || exit; done", "does not depend on the input: each record"),
        ("! mkdir $HERE/once", "does not repeat"),
    ] {
        sandbox.write("m.sh", script);
        debug(&sandbox, "-mapper m.sh -cmdenv HERE=$PWD", &[text]);
    }
    sandbox.howdah("resume").succeeded();
    sandbox.clean();
    sandbox.howdah("debug").failed(1, &["there is no job"]);
}

#[test]
fn a_reducers_groups_are_not_torn_apart() {
    let rows: String = (0..2000).map(|number| format!("k{}\t{number}\n", number / 20)).collect();
    let reducer = "import itertools, sys\nfor key, rows in itertools.groupby(sys.stdin, lambda row: row.split()[0]):\n    1 / (len(list(rows)) - 1)";
    let sandbox = Sandbox::with(&[("in/rows", &(rows + "k3lonely\t7\n")), ("r.py", reducer)]);
    debug(
        &sandbox,
        "-mapper cat -reducer 'python3 r.py'",
        &["This makes the task fail:\n  partition 0: k3lonely\t7\n"],
    );
}

#[test]
fn a_secret_in_a_record_or_a_command_is_hidden_however_long() {
    let secret = "hunter2".repeat(50);
    let sandbox = Sandbox::with(&[("in", &format!("a\n{secret}\nb\n"))]);
    sandbox.howdah(&format!("streaming -input in -output out -mapper \"awk '/^hu/ {{ exit 2 }}' x={secret}\" -cmdenv API_TOKEN={secret}")).failed(1, &[]);
    for (command, text) in [
        (format!("debug -cmdenv API_TOKEN={secret}"), "line 2: (hidden)"),
        ("show".to_owned(), "x=(hidden)"),
    ] {
        assert!(!sandbox.howdah(&command).printed(0, &[text]).stdout.contains("hunter"));
    }
}
