//! Bars on a real pseudo-terminal, and lines elsewhere.

use crate::sandbox::Sandbox;

const JOB: &str = "$HOWDAH streaming -input in -output out --overwrite -mapper s.sh -reducer s.sh";

fn slow(seconds: f64) -> Sandbox {
    let script = format!(
        r"cat; printf 'reporter:counter:Rows,Seen,7\nreporter:status:at \033[2Jwork\n' >&2; sleep {seconds}"
    );
    Sandbox::with(&[("in", "a\n"), ("s.sh", &script)])
}

/// All that `command` sends to a terminal.
fn on_terminal(sandbox: &Sandbox, command: &str) -> String {
    let spawn = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    let mut shell = sandbox.shell(&format!("python3 -c '{spawn}' env {command}"));
    sandbox.finish(shell.env("TERM", "xterm").env_remove("NO_COLOR")).succeeded().stdout
}

#[test]
fn each_stage_has_a_bar_with_live_counters_and_status() {
    let sandbox = slow(1.5);
    for (variable, has_colour) in [("", true), ("NO_COLOR=1", false)] {
        let screen = on_terminal(&sandbox, &format!("{variable} {JOB}"));
        let (live, end) = screen.split_once("completed successfully").unwrap();
        for text in [
            "map    [",
            "reduce [",
            "B/s, ",
            " s left",
            "Rows/Seen=7",
            "Rows/Seen=14",
            r"status: at \u{1b}[2Jwork",
        ] {
            assert!(live.contains(text), "no {text} in {live:?}");
        }
        assert_eq!(live.contains("\x1b[36m"), has_colour);
        assert!(!end.contains('\x1b') && !live.contains("\x1b[2J"), "{screen:?}");
    }
}

#[test]
fn quiet_prints_nothing_but_errors() {
    let sandbox = slow(0.4);
    assert_eq!(on_terminal(&sandbox, &format!("{JOB} --quiet")), "");
    assert_eq!(sandbox.howdah("example wordcount in words --quiet").succeeded().stderr, "");
    sandbox.run("-input in -output x -mapper false --quiet").failed(1, &["exited with status 1"]);
}

#[test]
fn elsewhere_there_is_a_plain_line_now_and_then() {
    let sandbox = slow(2.5);
    let log =
        sandbox.finish(&mut sandbox.shell(&format!("{JOB} -numReduceTasks 0"))).succeeded().stderr;
    let line = log.lines().next().unwrap();
    assert!(line.starts_with("map ") && line.contains(" left; Rows/Seen=7; status: at"), "{log}");
    assert!(!log.contains(['\x1b', '\r']));
}
