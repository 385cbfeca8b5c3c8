//! The output appears whole or not at all, and `--overwrite` destroys nothing of value.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::sandbox::Sandbox;

const SORT: &str = "-input in -mapper cat -output out";

fn with_old_output() -> Sandbox {
    Sandbox::with(&[
        ("in", "new\n"),
        ("out/part-00000", "old\n"),
        ("out/part-00001", ""),
        ("out/_SUCCESS", ""),
    ])
}

#[test]
fn nothing_is_visible_while_the_job_runs() {
    let sandbox = Sandbox::with(&[("in", "a\nb\nc\n")]);
    let reducer = format!("\"sh -c 'cat; test ! -e {}'\"", sandbox.path("out").display());
    sandbox.run(&format!("{SORT} -reducer {reducer} -numReduceTasks 3")).succeeded();
    assert_eq!(sandbox.list("out"), ["_SUCCESS", "part-00000", "part-00001", "part-00002"]);
}

#[test]
fn a_failed_job_leaves_not_even_parents() {
    let sandbox = Sandbox::with(&[("in", "a\n")]);
    sandbox.run("-input in -mapper cat -reducer false -output x/y/out").failed(1, &[]);
    assert_eq!(sandbox.list("."), ["in"]);
}

#[test]
fn the_output_has_the_usual_permissions() {
    let sandbox = Sandbox::with(&[("in", "a\n")]);
    sandbox.finish(&mut sandbox.shell(&format!("umask 027; $HOWDAH streaming {SORT}"))).succeeded();
    let mode = |name| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("out"), mode("out/part-00000")), (0o750, 0o640));
}

#[test]
fn an_existing_output_is_refused_even_if_empty() {
    let sandbox = Sandbox::with(&[("in", "a\n")]);
    std::fs::create_dir(sandbox.path("out")).unwrap();
    sandbox.run(SORT).failed(5, &["out already exists", "--overwrite"]);
}

#[test]
fn an_output_that_appears_meanwhile_is_kept() {
    let sandbox = Sandbox::with(&[("in", "a\n")]);
    let reducer = format!("'mkdir {}'", sandbox.path("out").display());
    sandbox
        .run(&format!("{SORT} -reducer {reducer}"))
        .failed(1, &["out", "has appeared while the job ran"]);
    assert_eq!(sandbox.list("out"), [""; 0]);
}

#[test]
fn overwrite_replaces_all_parts_but_only_after_success() {
    let sandbox = with_old_output();
    sandbox.run(&format!("{SORT} -reducer false --overwrite")).failed(1, &[]);
    assert_eq!(sandbox.read("out/part-00000"), "old\n");
    sandbox.run(&format!("{SORT} -D howdah.overwrite=true")).succeeded();
    assert_eq!(sandbox.list("out"), ["_SUCCESS", "part-00000"]);
    assert_eq!(sandbox.read("out/part-00000"), "new\t\n");
}

#[test]
fn overwrite_spares_anything_but_parts() {
    for precious in ["out/notes.txt", "out/.git", "out/part-00000.bak", "out/part-00002/file"] {
        let sandbox = with_old_output();
        sandbox.write(precious, "keep");
        sandbox.run(&format!("{SORT} --overwrite")).failed(5, &["will not overwrite out"]);
        assert_eq!(sandbox.read(precious), "keep");
    }
}

#[test]
fn overwrite_spares_what_was_added_while_the_job_ran() {
    let sandbox = with_old_output();
    let reducer = format!("'touch {}'", sandbox.path("out/late").display());
    sandbox.run(&format!("{SORT} -reducer {reducer} --overwrite")).failed(1, &["holds late"]);
    assert_eq!(sandbox.read("out/part-00000"), "old\n");
}

#[test]
fn overwrite_spares_the_input_by_any_name() {
    let sandbox = with_old_output();
    symlink("out/part-00000", sandbox.path("link")).unwrap();
    symlink("out", sandbox.path("alias")).unwrap();
    for reads in
        ["-input out", "-input link", "-input 'alias/p*'", "-input in -files out/part-00000"]
    {
        sandbox
            .run(&format!("{reads} -mapper cat -output out --overwrite"))
            .failed(5, &["this job reads"]);
    }
    sandbox.run("-input in -mapper cat -output alias --overwrite").failed(5, &["a file or a link"]);
    sandbox.run("-input in -mapper cat -output in --overwrite").failed(5, &["a file or a link"]);
    assert_eq!(sandbox.read("out/part-00000"), "old\n");
}

#[test]
fn a_job_whose_output_is_inside_its_input_can_run_again() {
    let sandbox = Sandbox::with(&[("in/a", "a\n")]);
    for _ in 0..2 {
        sandbox.run("-input in -mapper cat -output in/out --overwrite").succeeded();
        assert_eq!(sandbox.read("in/out/part-00000"), "a\t\n");
    }
}

#[test]
fn side_outputs_merge_and_never_replace_each_other() {
    let script = r#"out=${mapreduce_task_output_dir#file:}; mkdir -p "$out/d"; echo v1 > "$out/schema"
        name=${1:-$mapreduce_task_partition}; cat > "$out/d/$name""#;
    let sandbox = Sandbox::with(&[("in/a", "aa\n"), ("in/b", "b\n"), ("side.sh", script)]);
    sandbox.run("-input in -mapper side.sh -output out").succeeded();
    let files = ["out/d/0", "out/d/1", "out/schema"].map(|name| sandbox.read(name));
    assert_eq!(files, ["aa\n", "b\n", "v1\n"]);
    sandbox
        .run("-input in -mapper 'side.sh clash' -output other")
        .failed(1, &["different files named clash"]);
    assert!(!sandbox.path("other").exists());
}

#[test]
fn the_success_marker_can_be_turned_off() {
    let sandbox = Sandbox::with(&[("in", "a\n")]);
    sandbox
        .run(&format!("{SORT} -D mapreduce.fileoutputcommitter.marksuccessfuljobs=False"))
        .succeeded();
    assert_eq!(sandbox.list("out"), ["part-00000"]);
}

#[test]
fn the_success_marker_is_never_written_through_a_link() {
    let script = r#"ln -s "$HERE/mine" "${mapreduce_task_output_dir#file:}/_SUCCESS""#;
    let sandbox = Sandbox::with(&[("in", ""), ("mine", "kept"), ("m.sh", script)]);
    sandbox.run("-input in -mapper m.sh -cmdenv HERE=$PWD -reducer NONE -output out").succeeded();
    assert_eq!(sandbox.read("mine"), "kept");
}
