//! `howdah new`. The first jobs of the docs build and run what it makes.

use crate::Sandbox;

#[test]
fn the_commands_that_it_prints_work_without_howdah_on_the_path() {
    let sandbox = Sandbox::new();
    let script = r#"mkdir "it's here"; cp "$HOWDAH" "it's here"; "it's here/howdah" new 'a b' | tail -n +2 | bash -e"#;
    let run = sandbox.finish(&mut sandbox.shell(script)).failed(0, &["Ran 1 test", "OK"]);
    assert!(run.stdout.contains("river\t2\n"));
}

#[test]
fn it_writes_over_nothing_and_refuses_what_cargo_would() {
    let sandbox = Sandbox::with(&[("full/mapper.py", "mine"), ("file", "")]);
    for (arguments, text) in [
        ("full", "is no empty directory"),
        ("file", "is no empty directory"),
        ("'a b' --lang rust", "cannot name a crate"),
        ("a --lang rust --git gone", "is not at gone"),
        ("howdah --lang rust", "cannot be called"),
    ] {
        sandbox.finish(&mut sandbox.as_user(&format!("howdah new {arguments}"))).failed(1, &[text]);
    }
    assert_eq!(
        (sandbox.list("."), sandbox.read("full/mapper.py")),
        (vec!["file".into(), "full".into()], "mine".into())
    );
}

#[test]
fn a_rust_job_takes_the_library_from_the_given_repository() {
    for (git, url) in [
        ("https://a.test/b", "https://a.test/b"),
        ("git@a.test:b/c", "ssh://git@a.test/b/c"),
        ("/usr/", "file:///usr"),
    ] {
        let sandbox = Sandbox::new();
        let script = format!("howdah new jobs/my-job --lang Rust --git {git}");
        sandbox.finish(&mut sandbox.as_user(&script)).succeeded();
        let manifest = sandbox.read("jobs/my-job/Cargo.toml");
        assert!(
            manifest.contains("name = \"my-job\"")
                && manifest.contains(&format!("git = \"{url}\""))
        );
    }
}
