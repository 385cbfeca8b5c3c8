//! What a healthy job prints.

use crate::sandbox::Sandbox;

pub(crate) fn word_count() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_in(
        &std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/wordcount"),
    );
    sandbox
}

#[test]
fn the_counters_of_a_small_word_count() {
    let sandbox = word_count();
    sandbox.write("in", "Hello You\nHello Me\n");
    let run = sandbox
        .run("-Dmapred.reduce.tasks=1 -input in -output out -mapper mapper.py -reducer reducer.py")
        .succeeded();
    assert_eq!(sandbox.read("out/part-00000"), "Hello\t2\nMe\t1\nYou\t1\n");
    for (name, value) in [
        ("Map input records", 2),
        ("Map output records", 4),
        ("Map output bytes", 27),
        ("Combine input records", 0),
        ("Spilled Records", 4),
        ("Reduce input records", 4),
        ("Reduce input groups", 3),
        ("Reduce output records", 3),
    ] {
        assert_eq!(run.framework(name), value, "{name}");
    }
    let shuffled = run.framework("Map output materialized bytes");
    for (group, name, value) in [
        ("Map-Reduce Framework", "Reduce shuffle bytes", shuffled),
        ("File Input Format Counters ", "Bytes Read", 19),
        ("File Output Format Counters ", "Bytes Written", 19),
        ("File System Counters", "FILE: Number of bytes read", 19 + shuffled),
        ("File System Counters", "FILE: Number of bytes written", 19 + shuffled),
        ("Job Counters ", "Launched map tasks", 1),
        ("Job Counters ", "Launched reduce tasks", 1),
        ("Job Counters ", "Failed map tasks", 0),
    ] {
        assert_eq!(run.counter(group, name), Some(value), "{name}");
    }
    assert!(shuffled > 0 && run.framework("Input split bytes") > 0);
}

#[test]
fn time_and_memory_include_the_scripts() {
    let script = "#!/usr/bin/env python3\nimport time\nbig = b'x' * 100_000_000\nwhile time.process_time() < 0.3: pass";
    let sandbox = Sandbox::with(&[("in", ""), ("m.py", script)]);
    let run = sandbox.run("-input in -output out -mapper m.py").succeeded();
    assert!(run.framework("CPU time spent (ms)") >= 290);
    assert!(run.framework("Peak Map Physical memory (bytes)") > 100_000_000);
    assert!(run.framework("Peak Reduce Physical memory (bytes)") < 50_000_000);
}

#[test]
fn a_combiner_is_counted_and_may_print_in_any_order() {
    let sandbox = word_count();
    sandbox.write("in", "b a c a b a\n");
    let combiner = r#"-combiner 'sh -c "./reducer.py | sort -r"'"#;
    let run = sandbox
        .run(&format!("-input in -output out -mapper mapper.py {combiner} -reducer reducer.py"))
        .succeeded();
    assert_eq!(sandbox.read("out/part-00000"), "a\t3\nb\t2\nc\t1\n");
    let names = ["Combine input records", "Combine output records", "Reduce input records"];
    assert_eq!(names.map(|name| run.framework(name)), [6, 3, 3]);
}

#[test]
fn a_map_only_job_has_no_reduce_counters() {
    let run = word_count().run("-input books -output out -mapper cat -reducer NONE").succeeded();
    assert!(
        !run.stderr.to_lowercase().replace("map-reduce", "").contains("reduce"),
        "{}",
        run.stderr
    );
    assert_eq!(run.counter("Job Counters ", "Launched map tasks"), Some(2));
}

#[test]
fn scripts_are_heard_only_when_asked() {
    let sandbox =
        Sandbox::with(&[("in", ""), ("m.sh", "echo chatter >&2; echo reporter:status:done >&2")]);
    let job =
        "-input in -mapper m.sh -output out --overwrite -D shop.city=Oslo -D shop.api.key=hunter2";
    let quiet = sandbox
        .run(&format!("{job} -jt local -libjars a.jar -D mapreduce.map.memory.mb=1"))
        .succeeded()
        .stderr;
    let summary: Vec<_> = quiet.lines().filter(|line| !line.starts_with('\t')).collect();
    assert_eq!(summary[1..3], ["Last status: done", "Output directory: out"]);
    assert_eq!(summary.len(), 5, "{quiet}");

    let verbose = sandbox.run(&format!("{job} -verbose --memory 1.5g --jobs 3")).succeeded().stderr;
    assert!(verbose.contains("[map 0] chatter") && verbose.contains("shop.city=Oslo"));
    assert!(verbose.contains("1536 MiB for 3 tasks") && !verbose.contains("hunter2"));
}

#[test]
fn a_scripts_words_cannot_steer_the_terminal() {
    let script = r"printf 'reporter:counter:\033[2J,n,1\nreporter:status:\033]0;x\007y\n\033[31mred\n' >&2; exit $1";
    let sandbox = Sandbox::with(&[("in", ""), ("m.sh", script)]);
    for status in [0, 1] {
        let run =
            sandbox.run(&format!("-input in -mapper 'm.sh {status}' -output out{status} -verbose"));
        assert!(!run.stderr.contains(['\x1b', '\x07']) && run.stderr.contains(r"\u{1b}[31mred"));
    }
}

#[test]
fn help_lists_the_options_and_succeeds() {
    let output = Sandbox::new().command("-help").output().unwrap();
    assert!(output.status.success());
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        ["-cacheArchive", "-numReduceTasks", "--work-dir"]
            .iter()
            .all(|option| text.contains(option))
    );
}

#[test]
fn a_misspelt_property_of_ours_is_pointed_out() {
    let run =
        word_count().run("-input books -output out -mapper cat -D howdah.memroy=1G").succeeded();
    assert!(run.stderr.contains("no property howdah.memroy"));
}

#[test]
fn a_malformed_counter_is_pointed_out() {
    let sandbox = Sandbox::with(&[("in", ""), ("m.sh", "echo 'reporter:counter:G,n, 1' >&2")]);
    let run = sandbox.run("-input in -output out -mapper m.sh").succeeded();
    assert!(run.stderr.contains("warning: ignored `reporter:counter:G,n, 1`"));
}
