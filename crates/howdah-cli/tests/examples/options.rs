//! What every typed job's command line has.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::Sandbox;
use crate::sandbox::eventually;

#[test]
fn the_list_and_the_help_go_to_stdout() {
    let sandbox = Sandbox::new();
    sandbox.example("> list").succeeded();
    let list = sandbox.read("list");
    let list = list.split_once("Example:").unwrap().0;
    let listed = list.lines().filter(|line| line.starts_with("  "));
    assert_eq!(listed.clone().count(), 10);
    for line in listed {
        let (name, about) = line.trim().split_once(' ').unwrap();
        sandbox.example(&format!("{name} -help > help")).succeeded();
        let help = sandbox.read("help");
        assert!(
            help.starts_with(about.trim())
                && help.contains(&format!("howdah example {name} [OPTIONS]")),
            "{help}"
        );
        assert!(help.contains("--memory <SIZE>"));
    }
    sandbox.example("wordcont").failed(2, &["no example wordcont", "wordcount"]);
}

#[test]
fn generic_options_stand_anywhere_and_keep_hadoops_precedence() {
    let conf = "<configuration><property><name>mapred.reduce.tasks</name><value>2</value></property>\
        <property><name>mapred.textoutputformat.separator</name><value>=</value></property></configuration>";
    let sandbox = Sandbox::with(&[("in", "a"), ("conf.xml", conf)]);
    for (options, parts) in [
        ("-conf conf.xml", 2),
        ("-D mapreduce.job.reduces=3 --conf=conf.xml -fs file:///", 3),
        ("-conf conf.xml --reducers 4 -Dmapreduce.job.reduces=3 --jobs 1 -memory 64M", 4),
    ] {
        assert_eq!(sandbox.output_of(&format!("wordcount {options} in"), "").1, "a=1\n");
        assert_eq!(sandbox.list("out").len(), parts + 1);
    }
}

#[test]
fn a_shipped_file_can_be_cached_by_its_name() {
    let sandbox = Sandbox::with_samples();
    sandbox.write("in", "1,0,0\n");
    let options = "-files 'examples/project/matrix.npy#m' --matrix m";
    assert_eq!(sandbox.output_of("project in", options).1, "1.0\t0.0\n");
}

#[test]
fn the_exit_status_tells_the_kind_of_mistake() {
    let sandbox = Sandbox::with(&[("in", "a,b\n"), ("taken/notes", "")]);
    for (arguments, code, message) in [
        ("wordcount in", 2, "<OUTPUT>"),
        ("wordcount in out --wach x", 2, "--watch"),
        ("wordcount missing out", 5, "input missing"),
        ("wordcount in taken", 5, "add --overwrite"),
        ("wordcount in taken --overwrite", 5, "it holds notes"),
        // Refused before the steps, which would fail otherwise.
        ("pagerank in taken --max-steps 1", 5, "already exists"),
        ("pagerank in taken --max-steps 1 --overwrite", 5, "it holds notes"),
        ("wordcount in out -D novalue", 1, "-D needs NAME=VALUE"),
        ("wordcount in out --memory 5", 1, "--memory"),
        ("wordcount in out --reducers many", 1, "whole number"),
        ("wordcount in out -files missing", 1, "-files missing"),
        ("wordcount in out -fs gs://bucket", 1, "gs: paths"),
        ("wordcount in out --work-dir out/scratch", 1, "inside the output"),
    ] {
        sandbox.example(arguments).failed(code, &[message]);
    }
    assert_eq!(sandbox.list("."), ["in", "taken"]);
}

#[test]
fn a_later_job_of_a_driver_does_not_overwrite_what_an_earlier_one_read() {
    let sandbox = Sandbox::with(&[("graph/part-00000", "a\tb\n")]);
    sandbox.example("pagerank graph graph --overwrite").failed(5, &["will not overwrite graph"]);
    assert_eq!(sandbox.read("graph/part-00000"), "a\tb\n");
}

#[test]
fn a_signal_stops_a_loop_of_jobs_and_leaves_no_output() {
    // At full damping these ranks swing for ever.
    let sandbox = Sandbox::with(&[("in", "a,b\nb,a\nc,a\n")]);
    for pause in 0..12 {
        let mut command = sandbox
            .shell(r#"exec "$HOWDAH" example pagerank in out --damping 1 --max-steps 1000000"#);
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        eventually(|| !sandbox.list("../scratch").is_empty());
        std::thread::sleep(std::time::Duration::from_millis(7 * pause));
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
        assert_eq!(sandbox.list("."), ["in"]);
        sandbox.clean();
        sandbox.assert_tidy();
    }
}

#[test]
fn the_manuals_commands_all_run() {
    let manual = include_str!("../../../../docs/examples.md");
    let sandbox = Sandbox::with_samples();
    for arguments in manual.lines().filter_map(|line| line.strip_prefix("howdah example ")) {
        assert!(sandbox.example(arguments).succeeded().framework("Map output records") > 0);
    }
    assert_eq!(sandbox.list("out").len(), 10);
}
