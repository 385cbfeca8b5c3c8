//! A job that goes wrong says why in a few lines, at once, and leaves nothing running.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::sandbox::{Sandbox, eventually};

/// Whether the process whose id a script wrote to `name` has ended.
fn has_ended(sandbox: &Sandbox, name: &str) -> bool {
    crate::sandbox::has_ended(sandbox.read(name).trim())
}

#[test]
fn the_report_has_the_command_status_input_and_tail() {
    let script = "echo reporter:status:halfway >&2; seq 1000 >&2; echo the real cause >&2; exit 3";
    let sandbox = Sandbox::with(&[("books/emma.txt", "a\n"), ("m.sh", script)]);
    let texts = [
        "the mapper `m.sh now` exited with status 3",
        "input: books/emma.txt",
        "halfway",
        "| the real cause",
    ];
    let run = sandbox.run("-input books -mapper 'm.sh now' -output out").failed(1, &texts);
    assert!(run.stderr.lines().count() < 30 && run.stderr.ends_with("Streaming Command Failed!\n"));
    assert_eq!(run.counter("Job Counters ", "Failed map tasks"), Some(1));
    assert_eq!(run.counter("Job Counters ", "Launched map tasks"), Some(1));
}

#[test]
fn combiners_and_reducers_are_named_too() {
    let sandbox = Sandbox::with(&[("in", &"a\tb\n".repeat(500_000))]);
    sandbox
        .run("-input in -mapper cat -combiner false -output out")
        .failed(1, &["the combiner `false`"]);
    let run = sandbox
        .run("-input in -mapper cat -reducer false -output out")
        .failed(1, &["the reducer `false`", "partition 0"]);
    assert_eq!(run.counter("Job Counters ", "Failed reduce tasks"), Some(1));
}

#[test]
fn one_failure_ends_the_other_tasks_and_the_scripts_children() {
    let script = r#"read role
        sleep 1000 <&0 & echo $! > "$HERE/$role.pid"
        if [ $role = slow ]; then wait; fi
        until [ -s "$HERE/slow.pid" ]; do sleep 0.01; done; exit 1"#;
    let sandbox = Sandbox::with(&[("m.sh", script), ("in/a", "slow\n")]);
    sandbox.write("in/b", format!("bad\n{}", "more than a pipe holds\n".repeat(100_000)));
    sandbox
        .run("-input in -mapper m.sh -cmdenv HERE=$PWD -output out --jobs 2")
        .failed(1, &["in/b"]);
    eventually(|| has_ended(&sandbox, "slow.pid") && has_ended(&sandbox, "bad.pid"));
}

#[test]
fn a_signal_to_the_driver_ends_everything() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let sandbox = Sandbox::with(&[
            ("in", "a\n"),
            ("m.sh", r#"setsid sleep 1000 & echo $! > "$HERE/pid"; wait"#),
        ]);
        let job = "streaming -input in -mapper m.sh -cmdenv HERE=$PWD -output out";
        // The tests themselves may be running under `nohup`.
        let mut command = sandbox.shell(&format!("exec env --default-signal=HUP $HOWDAH {job}"));
        let mut driver = command.stderr(Stdio::null()).spawn().unwrap();
        eventually(|| sandbox.path("pid").metadata().is_ok_and(|file| file.len() > 0));
        kill_process(Pid::from_child(&driver), signal).unwrap();
        assert_eq!(driver.wait().unwrap().signal(), Some(signal.as_raw()));
        eventually(|| has_ended(&sandbox, "pid"));
        assert!(!sandbox.path("out").exists());
        if signal == Signal::KILL {
            // Any later job sweeps up.
            sandbox.run("-input in -output other").succeeded();
        }
        sandbox.assert_tidy();
    }
}

#[test]
fn hints_say_what_to_do() {
    let sandbox = Sandbox::with(&[
        ("in", "a\n"),
        ("table.txt", ""),
        ("m.sh", "cat table.txt"),
        ("helper.py", ""),
        ("crlf.sh", "#!/bin/sh\r\ncat\r\n"),
        ("old.py", "#!/usr/bin/env python1.5\n"),
    ]);
    sandbox.write("wide.py", b"\xff\xfe#\0!\0");
    for (mapper, hint) in [
        ("m.sh", "add `-files table.txt`"),
        (r#"python3 -c "import helper""#, "add `-files helper.py`"),
        ("grep z", "stream.non.zero.exit.is.failure=false"),
        ("cat | sort", "no shell"),
        ("cat|sort", "no shell"),
        ("cat |sort", "no shell"),
        (r#"sh -c "cat | grep z""#, "grep exits with 1"),
        ("awk ‘{print}’", "`‘{print}’` has a curly quote"),
        ("sort –r", "`–r` has a typographic dash"),
        ("crlf.sh", "crlf.sh has Windows line ends"),
        ("old.py", "asks for python1.5, which is not on PATH; install it, or write python3"),
        ("python1.5 old.py", "or write python3"),
        ("wide.py", "save it as UTF-8"),
        ("python3 wide.py", "save it as UTF-8"),
    ] {
        sandbox.run(&format!("-input in -output out -mapper '{mapper}'")).failed(1, &[hint]);
    }
    assert_eq!(
        sandbox.result_of("-input in -mapper 'grep z' -D stream.non.zero.exit.is.failure=false"),
        ""
    );
}

#[test]
fn bad_settings_are_refused_by_name_before_any_script_runs() {
    let sandbox = Sandbox::with(&[("in", "a\n"), ("bad.xml", "<configuration>")]);
    let mapper = format!("'touch {}'", sandbox.path("ran").display());
    for (arguments, text) in [
        ("-reducer nosuch.py", "nosuch.py is not a file here"),
        ("-reducer ' '", "is empty"),
        ("-files . -reducer job/typo.py", "has no file typo.py"),
        ("--work-dir out/tmp", "inside the output"),
        ("-reducer aggregate -io rawbytes", "aggregate needs keys and values of text"),
        ("-reducer LongSumReducer -io rawbytes", "a sum needs"),
        ("-combiner cat -D stream.map.output=rawbytes", "make them agree"),
        ("-numReduceTasks -1", "-numReduceTasks must be a whole number"),
        ("-D mapred.reduce.tasks=many", "mapreduce.job.reduces must be a whole number"),
        ("--memory 256", "--memory"),
        ("--jobs 0", "--jobs"),
        ("-D mapred.task.timeout=10m", "mapreduce.task.timeout must be a whole number"),
        ("-D mapreduce.map.maxattempts=0", "mapreduce.map.maxattempts must be"),
        ("--work-dir in", "--work-dir"),
        ("-files gone.txt", "-files gone.txt"),
        ("-files in#../up", "inside the task's directory"),
        ("-archives in", "must end in .zip"),
        ("-conf bad.xml", "bad.xml is not well-formed"),
        ("-cmdenv NAME", "-cmdenv needs NAME=VALUE"),
        ("-fs viewfs://cluster", "-fs file:///"),
        ("-inputformat FixedLengthInputFormat", "fixedlengthinputformat.record.length"),
        ("-inputreader StreamXmlRecordReader,begin=a", "end= is missing"),
        ("-inputformat NLineInputFormat -D mapred.line.input.format.linespermap=0", "linespermap"),
        ("--compress xz", "the codec xz is not supported; there are gzip"),
        (
            "--compress gz -outputformat SequenceFileOutputFormat -D mapred.output.compression.type=ALL",
            "BLOCK",
        ),
        ("-reducer FieldSelectionMapReduce -D reduce.output.key.value.fields.spec=a:b", "`a:b`"),
        (
            "-partitioner KeyFieldBasedPartitioner -D mapred.text.key.partitioner.options=-kx",
            "`-kx`",
        ),
    ] {
        let run = sandbox.run(&format!("-input in -output out -mapper {mapper} {arguments}"));
        run.failed(1, &[text, "Streaming Command Failed!"]);
        assert_eq!(sandbox.list("."), ["bad.xml", "in"], "{arguments}");
    }
}

#[test]
fn nohup_keeps_a_job_alive() {
    let script = "kill -HUP $(cut -d' ' -f4 /proc/$PPID/stat); sleep 0.1";
    let sandbox = Sandbox::with(&[("in", ""), ("m.sh", script)]);
    sandbox
        .finish(&mut sandbox.shell("nohup $HOWDAH streaming -input in -mapper m.sh -output out"))
        .succeeded();
}

#[test]
fn hints_name_the_python_module_that_is_missing() {
    let sandbox = Sandbox::with(&[
        ("in", ""),
        ("package.py", "from lib.util import X"),
        ("lib/util.py", "X = 1"),
        ("../src/m.py", "import helper"),
        ("../src/helper.py", ""),
        ("helper.py", ""),
    ]);
    for (script, missing) in [("package.py", "lib"), ("../src/m.py", "../src/helper.py")] {
        let job = format!("-input in -mapper 'python3 {script}'");
        sandbox.run(&format!("{job} -output x")).failed(1, &[&format!("add `-files {missing}`")]);
        assert_eq!(sandbox.result_of(&format!("{job} -files {missing}")), "");
    }
    sandbox.run("-input in -mapper package.py -output x").failed(1, &["#!/usr/bin/env python3"]);
}

#[test]
fn a_long_stack_trace_does_not_bury_its_message() {
    let script = "echo 'Error: the cause' >&2; seq -f '    at frame%g' 50 >&2; exit 1";
    let sandbox = Sandbox::with(&[("in", ""), ("m.sh", script)]);
    sandbox
        .run("-input in -mapper m.sh -output out")
        .failed(1, &["the cause", "frame1", "less 48 lines"]);
}
