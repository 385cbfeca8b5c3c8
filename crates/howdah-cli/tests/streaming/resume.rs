//! `howdah resume` and `howdah clean`.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use crate::sandbox::{Run, Sandbox, read_tree};

const JOB: &str = "-input in -output out -mapper m.sh -reducer r.sh";
const COUNTED: &str = "      1 a\t\n      2 b\t\n";

/// One in which `JOB` has failed in its reducer, with these further `options`.
fn failed(options: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("in/1", "a\nb\n"),
        ("in/2", "b\n"),
        ("m.sh", "cat"),
        ("r.sh", "exit 1"),
        ("table", ""),
        ("../bin/tool", "#!/bin/sh\ncat"),
    ]);
    std::fs::set_permissions(sandbox.path("../bin/tool"), PermissionsExt::from_mode(0o755))
        .unwrap();
    shell(&sandbox, &format!("$HOWDAH streaming {options} {JOB}"))
        .failed(1, &["howdah resume job_", "B is kept"]);
    assert_eq!(sandbox.list("."), ["in", "m.sh", "r.sh", "table"]);
    sandbox.write("r.sh", "uniq -c");
    sandbox
}

fn shell(sandbox: &Sandbox, script: &str) -> Run {
    sandbox.leave(&mut sandbox.shell(&format!("PATH=$(dirname $PWD)/bin:$PATH; {script}")))
}

/// Runs `script`, which resumes the job. It must succeed, launch so many `maps`, and say `text`.
#[track_caller]
fn resumed(sandbox: &Sandbox, script: &str, maps: i64, text: &str) -> Run {
    let run = shell(sandbox, script).failed(0, &[text]);
    assert_eq!(run.counter("Job Counters ", "Launched map tasks"), Some(maps), "{}", run.stderr);
    assert_eq!(run.framework("Map input records"), 3);
    sandbox.assert_tidy();
    assert_eq!(sandbox.list("../home/resume"), [""; 0]);
    run
}

#[test]
fn a_mended_reducer_does_not_repeat_the_maps() {
    for options in
        ["", "-files m.sh,r.sh", "-file r.sh", "-files $PWD/r.sh,table", "--work-dir ../work"]
    {
        let sandbox = failed(options);
        resumed(
            &sandbox,
            "touch m.sh; cd /; $HOWDAH resume --memory 64M",
            0,
            "changed: r.sh\n  maps: 2 kept",
        );
        assert_eq!(sandbox.read("out/part-00000"), COUNTED);
    }
}

#[test]
fn any_other_change_does() {
    let xml = "<configuration><property><name>a</name><value>1</value></property></configuration>";
    for (options, change, maps, text) in [
        ("", "echo >> m.sh", 2, "changed: m.sh"),
        ("-files table", "echo >> table", 2, "table"),
        ("-mapper 'sh m.sh r.sh'", "true", 2, "r.sh"),
        ("-cmdenv HELPER=r.sh", "true", 2, "r.sh"),
        ("-D tables=table,r.sh", "true", 2, "r.sh"),
        (
            "-mapper \"sh -c 'sh ~/late; cat'\" -cmdenv HOME=$PWD/../bin",
            "sleep 0.02; echo > ../bin/late",
            2,
            "bin/late",
        ),
        (
            "-mapper \"sh -c other\" -cmdenv PATH=$(mkdir ../own; cp ../bin/tool ../own/other; echo $PWD/../own):$PATH",
            "echo >> ../own/other",
            2,
            "own/other",
        ),
        ("-mapper \"tee -a $PWD/../log\"", "true", 0, "changed: r.sh\n"),
        ("-D mapred.text.key.partitioner.options=-k1", "$HOWDAH resume --memory lots", 0, "2 kept"),
        ("-mapper tool", "echo >> ../bin/tool", 2, "bin/tool"),
        ("-mapper \"sh -c 'cat | tool'\"", "echo >> ../bin/tool", 2, "bin/tool"),
        ("-combiner \"sh $PWD/../bin/tool\"", "echo >> ../bin/tool", 2, "bin/tool"),
        ("-D 'a=${env.A:-0}'", "export A=1", 2, "a variable"),
        (
            &format!("-conf $(echo '{xml}' > ../c.xml; echo ../c.xml)"),
            "sed -i s/1/2/ ../c.xml",
            2,
            "changed: a, r.sh",
        ),
        (
            "",
            "cp -p in/2 ../time; echo a > in/2; touch -r ../time in/2",
            1,
            "maps: 1 kept, 1 to run",
        ),
    ] {
        resumed(&failed(options), &format!("{change}; $HOWDAH resume"), maps, text);
    }
    let sandbox = failed("");
    resumed(&sandbox, "$HOWDAH resume -D mapred.reduce.tasks=2", 2, "mapreduce.job.reduces");
    assert_eq!(sandbox.list("out").len(), 3);
}

#[test]
fn finished_part_files_are_kept_out_of_sight() {
    for (job, text) in [
        ("-mapper s.sh -numReduceTasks 0", "maps: 2 kept, 1 to run"),
        ("-reducer s.sh -numReduceTasks 3", "reducers: 2 kept, 1 to run"),
    ] {
        let script = "cat; echo >> $HERE/../runs; test $(wc -l < $HERE/../runs) != 3";
        let sandbox =
            Sandbox::with(&[("in/1", "a\n"), ("in/2", "b\n"), ("in/3", "c\n"), ("s.sh", script)]);
        let job =
            format!("$HOWDAH streaming -input in {job} -cmdenv HERE=$PWD --jobs 1 --memory 1G");
        shell(&sandbox, &format!("{job} -output out")).failed(1, &["is kept"]);
        assert_eq!(sandbox.list("."), ["in", "s.sh"]);
        shell(&sandbox, "$HOWDAH resume").failed(0, &[text]);
        shell(&sandbox, &format!("{job} -output whole")).succeeded();
        assert_eq!(read_tree(&sandbox.path("out")), read_tree(&sandbox.path("whole")));
        sandbox.assert_tidy();
    }
}

#[test]
fn each_damaged_or_missing_file_of_scratch_is_made_again() {
    let files = |sandbox: &Sandbox| read_tree(&sandbox.path("../scratch"));
    for index in 0..files(&failed("")).len() {
        for is_removed in [false, true] {
            let sandbox = failed("");
            let (name, mut bytes) = files(&sandbox).into_iter().nth(index).unwrap();
            let path = sandbox.path("../scratch").join(name);
            bytes[0] ^= 4;
            if is_removed {
                std::fs::remove_file(path).unwrap()
            } else {
                sandbox.write(path, bytes)
            }
            sandbox.finish(&mut sandbox.shell("$HOWDAH resume")).succeeded();
            assert_eq!(sandbox.read("out/part-00000"), COUNTED);
        }
    }
}

#[test]
fn secrets_are_not_stored_and_are_asked_for_again() {
    const SECRETS: &str = "-D db.password=open-sesame -cmdenv 'A=1 API_TOKEN=hunter2'";
    let sandbox = failed(SECRETS);
    for (name, bytes) in read_tree(&sandbox.path("..")) {
        // A card has the bytes of each argument as a list.
        let text = String::from_utf8_lossy(&bytes);
        let traces = ["sesame", "hunter", "115,101,115,97,109,101", "104,117,110,116,101,114"];
        assert!(!traces.iter().any(|trace| text.contains(trace)), "{name:?}");
    }
    shell(&sandbox, "$HOWDAH resume").failed(1, &["db.password is a secret"]);
    sandbox.write("r.sh", "echo $db_password $API_TOKEN $A");
    resumed(&sandbox, "API_TOKEN=hunter2 $HOWDAH resume -D db.password=open-sesame", 0, "2 kept");
    assert_eq!(sandbox.read("out/part-00000"), "open-sesame hunter2 1\t\n");
    resumed(
        &failed(SECRETS),
        "$HOWDAH resume -Ddb.password=open-sesame -cmdenv API_TOKEN=x",
        2,
        "a secret",
    );

    let typist = r#"import os, pty, time
process, terminal = pty.fork()
if not process:
    os.execv(os.environ["HOWDAH"], ["howdah", "resume"])
for answer in b"open-sesame", b"hunter2":
    assert b"sesame" not in (said := os.read(terminal, 99))
    while not said.endswith(b": "):
        said += os.read(terminal, 99)
    time.sleep(0.2)
    os.write(terminal, answer + b"\n")
said = b""
while b"Bytes Written" not in said:
    said += os.read(terminal, 9999)
os.write(2, said.replace(b"\r", b""))
os.wait()"#;
    let run = resumed(&failed(SECRETS), &format!("python3 -c '{typist}'"), 0, "2 kept");
    assert!(!run.stderr.contains("hunter2"));
}

#[test]
fn what_is_kept_is_private_and_goes_with_clean_success_or_age() {
    let sandbox = failed("");
    let mode = |name: &str| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&format!("../scratch/{}", sandbox.list("../scratch")[0])), 0o700);
    assert_eq!(mode("../home/resume"), 0o700);
    let id = sandbox.list("../home/resume").remove(0);
    assert!(sandbox.clean().stdout.starts_with(&format!("Removed {id}, which kept ")));
    sandbox.assert_tidy();
    shell(&sandbox, "$HOWDAH resume").failed(1, &["no job to resume"]);
    shell(&sandbox, &format!("$HOWDAH resume {id}")).failed(1, &["nothing is kept"]);

    failed("").run(JOB).succeeded();

    let sandbox = failed("");
    let card = File::open(sandbox.path("../home/resume").join(&sandbox.list("../home/resume")[0]))
        .unwrap();
    for (hours, kept) in [(71, 1), (73, 0)] {
        card.set_modified(SystemTime::now() - Duration::from_secs(hours * 3600)).unwrap();
        shell(&sandbox, "$HOWDAH streaming -input in -output other --overwrite").succeeded();
        assert_eq!(sandbox.list("../scratch").len(), kept);
    }
}

#[test]
fn a_running_job_is_left_alone() {
    let script = "$HOWDAH clean; $HOWDAH resume 2>&1; HOWDAH_HOME=$PWD TMPDIR=$HERE/../scratch $HOWDAH clean; cat";
    let sandbox = Sandbox::with(&[("in", "a\n"), ("r.sh", script)]);
    let result = sandbox.result_of("-input in -mapper cat -reducer r.sh -cmdenv HERE=$PWD");
    assert!(result.contains("no job to resume") && result.ends_with("a\t\n"), "{result}");
}

#[test]
fn a_job_of_the_shim_is_resumed_under_its_id() {
    let sandbox = Sandbox::with(&[("local", "b\na\nb\n"), ("m.sh", "cat"), ("r.sh", "exit 1")]);
    let script = format!(
        "hadoop fs -put local in; mapred streaming {JOB} 2>/dev/null; echo uniq -c > r.sh
        $HOWDAH resume && hadoop fs -cat out/part-00000 && mapred job -list all"
    );
    let run = sandbox.shim(&script).failed(0, &["maps: 1 kept"]);
    assert!(
        run.stdout.starts_with(COUNTED) && run.stdout.matches("job_").count() == 1,
        "{}",
        run.stdout
    );
}

#[test]
fn a_file_that_the_mapper_imports_is_not_only_the_reducers() {
    for (mapper, maps) in [("-m job", 1), ("m.py", 1), ("other.py", 0)] {
        let files =
            [("in", "a\n"), ("job.py", ""), ("m.py", "import job"), ("other.py", "# for 'job.py'")];
        let sandbox = Sandbox::with(&files);
        let job =
            format!("-input in -output out -mapper 'python3 {mapper}' -reducer 'grep -q = job.py'");
        sandbox.leave(&mut sandbox.command(&job)).failed(1, &["is kept"]);
        let run = shell(&sandbox, "echo x = 1 > job.py; $HOWDAH resume").succeeded();
        assert_eq!(run.counter("Job Counters ", "Launched map tasks"), Some(maps), "{mapper}");
    }
}

#[test]
fn nothing_of_the_users_is_swept() {
    let names = [
        "../scratch/howdah-results/card",
        "../scratch/howdah-0123456789ab/card/a",
        "../home/resume/cv.pdf",
    ];
    let sandbox = Sandbox::with(&names.map(|name| (name, "mine")));
    let script = "touch -d 2020-01-01 ../home/resume/*; $HOWDAH streaming -input /etc/passwd -output out && $HOWDAH clean";
    shell(&sandbox, script).succeeded();
    assert_eq!(names.map(|name| sandbox.read(name)), ["mine"; 3]);
}
