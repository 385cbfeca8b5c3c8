//! A disk that really fills up: one of 8 MiB in memory, which only the test's own processes see.

use crate::sandbox::{Run, Sandbox};

/// Runs `script` beside that disk, `small`, and inputs of 5 and 10 MB. `job` is a Streaming job.
fn run(script: &str) -> Run {
    let sandbox = Sandbox::with(&[("small/hidden", "")]);
    let line = format!("key\t{}\n", "x".repeat(995));
    sandbox.write("five", line.repeat(5000));
    sandbox.write("ten", line.repeat(10_000));
    let start =
        r#"mount -t tmpfs -o size=8m none small; job() { $HOWDAH streaming -mapper cat "$@"; }"#;
    sandbox.write("script", format!("{start}\n{script}"));
    sandbox.finish(&mut sandbox.shell("unshare --map-root-user --mount bash script"))
}

#[test]
#[ignore = "needs user namespaces"]
fn it_is_named_as_the_cause_and_left_empty() {
    for places in ["-output out --work-dir small", "-output small/out"] {
        let run = run(&format!("job -input ten {places}; $HOWDAH clean >&2; ls -A small"));
        assert_eq!(
            run.failed(0, &["No space left on device", "small/", "free some space"]).stdout,
            ""
        );
    }
    let run = run(
        "job -input ten -output out --work-dir small; $HOWDAH resume --work-dir large && wc -l < out/part-00000",
    );
    assert_eq!(run.succeeded().stdout, "10000\n");
}

#[test]
#[ignore = "needs user namespaces"]
fn what_is_kept_makes_way() {
    let keep = "job -input five -output a --work-dir small -reducer false; ls small | wc -l";
    for (next, text) in [
        ("job -input five -output b --work-dir small", "what other jobs kept"),
        ("cat ten > small/filler; job -input five -output b; rm small/filler", "No space left"),
    ] {
        let run = run(&format!("{keep}; {next}; ls small | wc -l; LC_ALL=C ls b"));
        assert_eq!(run.failed(0, &["MiB is kept", text]).stdout, "1\n0\n_SUCCESS\npart-00000\n");
    }
}
