//! `howdah jobs`, `show`, `logs` and `kill`.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::Value;

use crate::sandbox::{Sandbox, eventually, read_tree};

fn shown(sandbox: &Sandbox, id: &str) -> Value {
    serde_json::from_str(&sandbox.howdah(&format!("show {id} --json")).succeeded().stdout).unwrap()
}

#[test]
fn a_job_is_shown_with_its_command_stages_counters_and_logs() {
    let script = r"cat; printf 'from %s \033[2J\302\233 %s\n' $mapreduce_task_partition $MY_TOKEN >&2; printf 'reporter:counter:G,\302\233n,2\n' >&2";
    let sandbox = Sandbox::with(&[("in/a", "k\t1\nk\t2\n"), ("in/b", "j\t3\n"), ("m.sh", script)]);
    sandbox.howdah("show").failed(1, &["no job has been run"]);
    sandbox.run("-input in -output out -mapper m.sh -reducer 'head -1' -cmdenv MY_TOKEN=hunter2 -D a.password=hunter3").succeeded();

    let job = shown(&sandbox, "");
    assert_eq!((&job["state"], &job["counters"]["G"]["\u{9b}n"]), (&"SUCCEEDED".into(), &4.into()));
    assert_eq!(
        ["tasks", "records_in", "records_out"].map(|name| job["stages"][1][name].as_u64()),
        [1, 3, 1].map(Some)
    );
    assert_eq!(job["stages"][1]["heaviest_keys"], serde_json::json!([["k", 2], ["j", 1]]));
    let texts = [
        "-reducer 'head -1' -cmdenv 'MY_TOKEN=(hidden)'",
        "1 map: 2 tasks",
        "Map input records=3",
        "Time: ",
    ];
    sandbox.howdah("show").printed(0, &texts);
    sandbox
        .howdah("logs")
        .printed(0, &["==> m0 of stage 1, in/a <==\nfrom 0 \\u{1b}[2J\\u{9b} (hidden)", "from 1"]);
    let id = job["id"].as_str().unwrap();
    for arguments in ["m1".to_owned(), format!("{id} task_1_2_m_000001")] {
        assert!(
            !sandbox
                .howdah(&format!("logs {arguments}"))
                .printed(0, &["from 1"])
                .stdout
                .contains("from 0")
        );
    }
    sandbox.howdah("logs m7").failed(1, &["no task m7"]);
    sandbox.howdah("show job_1_2").failed(1, &["there is no job job_1_2"]);

    for (name, bytes) in read_tree(&sandbox.path("../home")) {
        assert!(!String::from_utf8_lossy(&bytes).contains("hunter"), "{name:?}");
        assert_eq!(
            sandbox.path("../home").join(name).metadata().unwrap().permissions().mode() & 0o077,
            0
        );
    }
}

#[test]
fn a_failure_keeps_more_of_stderr_than_its_message_has() {
    let sandbox = Sandbox::with(&[("in", "a\n"), ("r.sh", "seq 1000000 >&2; exit 3")]);
    sandbox.run("-input in -output out -reducer r.sh").failed(1, &[]);
    let log = sandbox
        .howdah("logs r0")
        .printed(0, &["attempt 1 has failed <==\n…\n", "\n995000\n", "\n1000000\n"]);
    assert!(log.stdout.len() < 100_000);
    sandbox
        .howdah("show")
        .printed(0, &["FAILED", "Error: the reducer `r.sh` exited with status 3"]);
}

#[test]
fn jobs_that_run_at_once_are_all_listed_and_one_can_be_killed() {
    let sandbox = Sandbox::with(&[("in", "a\n")]);
    let mut slow = sandbox
        .command("-input in -output slow -mapper 'sleep 1000'")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let many = "for n in {1..24}; do $HOWDAH example wordcount in out$n --quiet & done; wait";
    sandbox.leave(&mut sandbox.shell(many)).succeeded();
    eventually(|| sandbox.howdah("jobs").stdout.contains("RUNNING"));
    let list =
        sandbox.howdah("jobs --all").printed(0, &["howdah example wordcount in out7"]).stdout;
    assert_eq!(list.matches("SUCCEEDED").count(), 24);
    let id = &list.lines().find(|line| line.contains("RUNNING")).unwrap()[..22];
    sandbox.howdah(&format!("kill {id}")).printed(0, &["Killed job_"]);
    assert!(!slow.wait().unwrap().success() && !sandbox.path("slow").exists());
    assert_eq!(shown(&sandbox, id)["state"], "KILLED");
    sandbox.howdah(&format!("kill {id}")).failed(1, &["has ended already"]);
}

#[test]
fn a_history_that_cannot_be_written_fails_no_job() {
    let sandbox = Sandbox::with(&[("in", "a\n"), ("../home/jobs", "")]);
    sandbox.run("-input in -output out").failed(0, &["the history will lack this job"]);
}
