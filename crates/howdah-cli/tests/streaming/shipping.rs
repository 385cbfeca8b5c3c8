//! Which files a task finds, and that the user's own stay as they were.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use crate::sandbox::Sandbox;

const UPPER: &str = "#!/bin/sh\ntr a-z A-Z\n";

#[test]
fn a_file_that_a_command_names_is_found_by_that_name() {
    let sandbox = Sandbox::with(&[
        ("in", "a\n"),
        ("up.sh", UPPER),
        ("lib/deep/up.sh", UPPER),
        ("../src/up.sh", UPPER),
    ]);
    symlink("lib/deep", sandbox.path("link")).unwrap();
    let paths = [
        "up.sh",
        "./up.sh",
        "lib/deep/up.sh",
        "../src/up.sh",
        "../job/up.sh",
        "lib/../up.sh",
        "link/up.sh",
    ];
    for path in paths {
        for command in [path.to_owned(), format!("sh {path}")] {
            assert_eq!(
                sandbox.result_of(&format!("-input in -mapper '{command}'")),
                "A\t\n",
                "{command}"
            );
        }
    }
    for pair in [
        "up.sh -reducer lib/../up.sh",
        "../src/up.sh -reducer ../src/../src/up.sh",
        "lib/deep/up.sh -reducer ../job/up.sh",
    ] {
        assert_eq!(sandbox.result_of(&format!("-input in -mapper {pair}")), "A\t\n", "{pair}");
    }
    assert_eq!(sandbox.result_of("-input in -mapper 'grep --file=in'"), "a\t\n");
}

#[test]
fn nothing_else_is_shipped() {
    let sandbox = Sandbox::with(&[
        ("in", ""),
        ("m.sh", "ls -A . lib"),
        ("lib/named", ""),
        ("lib/other", ""),
        ("dir/x", ""),
    ]);
    let result = sandbox.result_of("-input in -mapper 'm.sh lib/named dir $PWD/in' -reducer NONE");
    assert_eq!(result.replace("\t\n", " "), ".: lib m.sh  lib: named ");
}

#[test]
fn a_python_script_finds_the_modules_shipped_with_it() {
    let script = "import helper\nprint(helper.WORD)\n";
    let sandbox =
        Sandbox::with(&[("in", ""), ("../src/m.py", script), ("../src/helper.py", "WORD = 'hi'")]);
    for job in [
        "-files ../src/helper.py -mapper 'python3 ../src/m.py'",
        "-file ../src/*.py -mapper 'python3 m.py'",
    ] {
        assert_eq!(sandbox.result_of(&format!("-input in {job}")), "hi\t\n");
    }
}

#[test]
fn a_name_both_here_and_on_path_is_ambiguous() {
    let sandbox = Sandbox::with(&[("in", "a\n"), ("sort", UPPER)]);
    sandbox
        .run("-input in -mapper sort -output out")
        .failed(1, &["sort is ambiguous", "./sort", "bin/sort"]);
    assert_eq!(sandbox.result_of("-input in -mapper ./sort"), "A\t\n");
    assert_eq!(sandbox.result_of("-input in -mapper sort -file sort"), "A\t\n");
}

#[test]
fn a_file_asked_for_beats_one_of_the_same_name_here() {
    let sandbox = Sandbox::with(&[
        ("in", ""),
        ("m.sh", "echo here"),
        ("v2/m.sh", "echo asked"),
        ("v3/m.sh", ""),
    ]);
    assert_eq!(sandbox.result_of("-input in -files v2/m.sh -mapper m.sh"), "asked\t\n");
    sandbox
        .run("-input in -files v2/m.sh,v3/m.sh -mapper cat -output x")
        .failed(1, &["v2/m.sh is shipped as m.sh"]);
}

#[test]
fn a_binary_can_be_shipped() {
    let sandbox = Sandbox::with(&[("in", "a\n")]);
    sandbox.write("bin/cat", fs::read("/bin/cat").unwrap());
    assert_eq!(sandbox.result_of("-input in -mapper bin/cat"), "a\t\n");
}

#[test]
fn the_users_files_are_never_changed() {
    let script = "stat -L -c %A table d d/x; chmod u+w table d/x; echo spoilt | tee table d/x";
    let sandbox =
        Sandbox::with(&[("in", ""), ("m.sh", script), ("table", "kept"), ("d/x", "kept")]);
    let state = || {
        ["m.sh", "table", "d", "d/x"].map(|name| {
            sandbox.path(name).metadata().map(|file| (file.mode(), file.ctime_nsec())).unwrap()
        })
    };
    let before = state();
    let result = sandbox.result_of("-input in -mapper m.sh -files table,d -reducer NONE");
    assert_eq!(result, "-r-x------\t\ndr-x------\t\n-r-x------\t\nspoilt\t\n");
    assert_eq!(
        (state(), sandbox.read("table"), sandbox.read("d/x")),
        (before, "kept".into(), "kept".into())
    );
}

#[test]
fn a_link_in_an_archive_changes_nothing_outside() {
    let sandbox = Sandbox::with(&[("in", ""), ("mine/file", "kept")]);
    let mut tar = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::Symlink);
    header.set_size(0);
    tar.append_link(&mut header, "link", sandbox.path("mine")).unwrap();
    sandbox.write("a.tar", tar.into_inner().unwrap());
    assert_eq!(
        sandbox.result_of("-input in -cacheArchive a.tar#a -mapper 'cat a/link/file'"),
        "kept\t\n"
    );
    assert!(
        ["mine", "mine/file"].iter().all(|name| sandbox
            .path(name)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o200
            != 0)
    );
}

#[test]
fn a_jar_is_unpacked_but_not_outside_its_directory() {
    let jar = |entry: &str| {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        zip.start_file(entry, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(b"inside").unwrap();
        zip.finish().unwrap().into_inner()
    };
    let sandbox = Sandbox::with(&[("in", "")]);
    sandbox.write("good.JAR", jar("d/x"));
    sandbox.write("bad.jar", jar("../../../escaped"));
    assert_eq!(
        sandbox.result_of("-input in -archives good.JAR#j -mapper 'cat j/d/x'"),
        "inside\t\n"
    );
    sandbox
        .run("-input in -archives bad.jar -mapper cat -output x")
        .failed(1, &["cannot ship bad.jar"]);
}

#[test]
fn a_shell_script_in_the_command_names_files_too() {
    let sandbox =
        Sandbox::with(&[("in", "a\nb\n"), ("up.sh", UPPER), ("stop", "a\n"), ("log", "old")]);
    let mapper = r#"bash -o pipefail -c "grep -vf stop|sh up.sh; ls; echo > log""#;
    let result = sandbox.result_of(&format!("-input in -mapper '{mapper}' -reducer NONE"));
    assert_eq!(result.replace("\t\n", " "), "B stop up.sh ");
}

#[test]
fn a_missed_file_is_reported_even_if_the_script_succeeds() {
    let sandbox = Sandbox::with(&[
        ("in/a", "a\n"),
        ("in/b", "b\n"),
        ("m.sh", "grep -vf stop.txt | sort"),
        ("stop.txt", ""),
    ]);
    let run = sandbox.run("-input in -mapper m.sh -output out").succeeded();
    assert_eq!(run.stderr.matches("add `-files stop.txt`").count(), 1, "{}", run.stderr);
}

#[test]
fn a_shipped_directory_may_hold_the_output_and_the_scratch() {
    let sandbox = Sandbox::with(&[("in", ""), ("d/x", "")]);
    sandbox.run("-input in -files d -mapper 'ls -A d/' -output d/out --work-dir d").succeeded();
    assert_eq!(sandbox.read("d/out/part-00000"), "x\t\n");
}
