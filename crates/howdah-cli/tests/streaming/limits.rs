//! The machine's limits and Howdah's own: each gives its cause, or is lived with.

use std::io::Write;

use crate::sandbox::{Run, Sandbox};

fn run_under(sandbox: &Sandbox, limits: &str, arguments: &str) -> Run {
    sandbox.finish(
        &mut sandbox.shell(&format!("ulimit {limits}; $HOWDAH streaming {arguments} -output out")),
    )
}

#[test]
fn a_limit_on_file_size_or_open_files_is_named() {
    let sandbox =
        Sandbox::with(&[("in", &(0..100_000).map(|n| format!("{n}\t{n}\n")).collect::<String>())]);
    for job in ["-mapper cat", "-numReduceTasks 0", "-numReduceTasks 0 --compress gzip"] {
        run_under(&sandbox, "-f 64", &format!("-input in {job}"))
            .failed(1, &["File too large", "ulimit -f"]);
    }
    for limit in 5..24 {
        let job = format!(
            "ulimit -n {limit}; $HOWDAH streaming -input in -mapper cat -reducer cat -output {limit}"
        );
        let run = sandbox.leave(&mut sandbox.shell(&job));
        assert_eq!(sandbox.path(limit.to_string()).exists(), run.code == 0);
        assert!(run.code == 0 || run.stderr.contains("ulimit -n"), "{limit}: {}", run.stderr);
    }
}

#[test]
fn an_unwritable_place_is_named() {
    let sandbox = Sandbox::with(&[("in", "a\n")]);
    sandbox
        .run("-input in -output /proc/out")
        .failed(5, &["cannot create output directory /proc/out"]);
    sandbox
        .run("-input in -output out --work-dir /proc/sys")
        .failed(1, &["/proc/sys", "--work-dir"]);
    let run =
        sandbox.finish(sandbox.command("-input in -output out").env("HOWDAH_HOME", "/proc/sys"));
    assert!(run.succeeded().stderr.contains("cannot be resumed"));
}

#[test]
fn a_reducer_reads_more_run_files_than_it_can_keep_open() {
    let sandbox = Sandbox::new();
    (0..80).for_each(|n| sandbox.write(format!("in/{n}"), format!("{n}\n")));
    // Each retry is a task of its own, and so leaves a run file.
    sandbox.write("m.sh", "cat; case $mapreduce_task_attempt_id in *_0) kill -9 $$;; esac");
    let run =
        run_under(&sandbox, "-n 48", "-input in -mapper m.sh -numReduceTasks 300").succeeded();
    assert_eq!(run.framework("Reduce output records"), 80);
}

#[test]
fn what_is_past_a_limit_is_refused_in_little_memory() {
    let sandbox = Sandbox::with(&[("in", "a\n")]);
    sandbox.write("deep.sh", r"head -c 100000 /dev/zero | tr '\0' '\11'");
    sandbox.write("long.sh", r"printf '\0\177\377\377\377abc'");
    let braces = "{a/,b/}".repeat(40);
    for (arguments, text) in [
        ("-input in -numReduceTasks 100001", "from 0 to 100000"),
        (&format!("-input '{braces}'"), "100000"),
        (
            "-input in -mapper cat -D 'a=${b}${b}' -D 'b=${a}${a}x${c}' -D 'c=${d}' -D 'd=${c}'",
            "substitutions",
        ),
        (
            "-input in -mapper 'seq -f reporter:counter:g,%g,1 200000' -reducer 'sh -c \"cat >&2\"'",
            "100000 counters",
        ),
        ("-input in -mapper deep.sh -io typedbytes", "nest"),
        ("-input in -mapper long.sh -io typedbytes", "long.sh"),
    ] {
        let run = run_under(&sandbox, "-v 1000000 -t 20", &format!("{arguments} --memory 64M"));
        assert!(run.code != 0 && run.stderr.contains(text), "{arguments}: {}", run.stderr);
    }
}

#[test]
fn an_archive_stays_inside_its_directory_and_its_limit() {
    let sandbox = Sandbox::with(&[("in", "a\n")]);
    let outside = sandbox.path("outside");
    let tar = |entries: &[(&str, tar::EntryType, &str, u64)]| {
        let mut bytes = Vec::new();
        for &(name, kind, link, size) in entries {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_link_name_literal(link).unwrap();
            header.set_entry_type(kind);
            header.set_mode(0o644);
            header.set_size(size);
            header.set_cksum();
            bytes.extend(header.as_bytes());
        }
        bytes.extend([0; 1024]);
        bytes
    };
    let (file, here) = (tar::EntryType::Regular, sandbox.path(""));
    sandbox.write("up.tar", tar(&[("../../../../../../job/outside", file, "", 0)]));
    let link = ("link", tar::EntryType::Symlink, here.to_str().unwrap(), 0);
    sandbox.write("link.tar", tar(&[link, ("link/outside", file, "", 0)]));
    sandbox.write("bomb.tar", tar(&[("large", file, "", 1 << 40)]));
    let mut zip = zip::ZipWriter::new(std::fs::File::create(sandbox.path("up.zip")).unwrap());
    zip.start_file("../../../../../../job/outside", zip::write::SimpleFileOptions::default())
        .unwrap();
    zip.write_all(b"x").and_then(|()| Ok(zip.finish()?)).unwrap();
    for name in ["up.tar", "link.tar", "up.zip", "bomb.tar"] {
        let texts = [name, if name == "bomb.tar" { "limit" } else { "" }];
        sandbox.run(&format!("-input in -output out -archives {name}")).failed(1, &texts);
        assert!(!outside.exists(), "{name}");
    }
}
