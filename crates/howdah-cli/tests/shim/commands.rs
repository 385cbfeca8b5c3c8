//! Installing the shim, and its commands other than `fs`.

use crate::sandbox::{Sandbox, eventually, read_tree};

#[test]
fn a_home_has_what_scripts_look_for_even_under_an_odd_name() {
    let sandbox = Sandbox::new();
    let script = r#"lines=$("$HOWDAH" shim install "a \$(touch b) 'c'"); echo "$lines" | wc -l; eval "$lines"
        cd "$HADOOP_HOME"; ls share/hadoop/tools/lib/hadoop-streaming-*.jar contrib/streaming/hadoop-streaming*.jar
        for name in hadoop hdfs mapred yarn; do $name version | sed -n 1p; done | uniq"#;
    let run = sandbox.finish(&mut sandbox.shell(script)).succeeded();
    let jars = "contrib/streaming/hadoop-streaming-3.5.0.jar\nshare/hadoop/tools/lib/hadoop-streaming-3.5.0.jar";
    assert_eq!(run.stdout, format!("2\n{jars}\nHadoop 3.5.0\n"));
    assert_eq!(sandbox.list("."), ["a $(touch b) 'c'"]);
}

#[test]
fn installing_overwrites_only_what_it_wrote() {
    let sandbox = Sandbox::with(&[
        ("real/bin/yarn", "#!/bin/sh\n"),
        ("own/etc/hadoop/core-site.xml", "mine"),
    ]);
    let install =
        |home| sandbox.finish(&mut sandbox.shell(&format!("$HOWDAH shim install {home}")));
    install("real").failed(1, &["real/bin/yarn"]);
    assert_eq!(read_tree(&sandbox.path("real")).len(), 1);
    install("own").succeeded();
    install("own").succeeded();
    assert_eq!(sandbox.read("own/etc/hadoop/core-site.xml"), "mine");
    let edited = sandbox.read("own/bin/hdfs").replace("exec", "exec nice");
    sandbox.write("own/bin/hdfs", &edited);
    install("own").failed(1, &["own/bin/hdfs"]);
    assert_eq!(sandbox.read("own/bin/hdfs"), edited);
}

#[test]
fn every_front_end_runs_the_job() {
    Sandbox::with(&[("in", "b a\na dfs.x\n")]).assert_transcript(r#"
        $ hadoop fs -put in / && job='-input /in -mapper cat -io keyonlytext --overwrite -output /out'
        $ for front in 'hadoop jar /no/hadoop-streaming-2.7.jar' 'yarn jar /no/hadoop-*streaming*.jar' 'hadoop streaming' 'mapred streaming'; do $front $job 2> log; hadoop fs -cat /out/p*; done | tr -d '\n'; echo
        04040404
        $ examples=$HADOOP_HOME/share/hadoop/mapreduce/hadoop-mapreduce-examples-*.jar
        $ hadoop jar $examples wordcount -D mapreduce.job.reduces=2 /in /in /words 2> log && hadoop fs -cat /words/part-r-0000{0,1} | sort | tr '\t' =
        a=4
        b=2
        dfs.x=2
        $ yarn jar $examples grep /in /found '\b\w\b(?i)' 2> log && hadoop fs -cat /found/part-r-00000 | tr '\t' =
        2=a
        1=b
        1=x
        $ hadoop jar mine.jar Main 2> log || { cut -d';' -f1 log; hadoop jar $examples pi 2 2 2> log; }
        Not a valid JAR: mine.jar
        [255]
        $ hdfs getconf -confKey fs.default.name && hadoop classpath | wc -w
        hdfs:///
        0
        $ hdfs namenode -format 2> log
        [255]
    "#);
}

#[test]
fn the_log_is_hadoops_even_on_a_terminal() {
    let failing = "echo '12:00 INFO root: started' >&2; printf 'Bad\\033[2J: input\\n' >&2; exit 1";
    let sandbox = Sandbox::with(&[("in", "a\n"), ("r.sh", failing)]);
    let log = |reducer| {
        let job = format!(
            "mapred streaming -fs file:/// -input in -output out --overwrite -reducer {reducer}"
        );
        let on_terminal =
            "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        let clean = r"s/\r//; s/^[0-9-]{10} [0-9:]{8},[0-9]{3} //; s/_[0-9]{13}_[0-9]{4}/_ID/; s/; [0-9.]+ K?i?B /; SIZE /; /^\t/d";
        let run = sandbox.shim(&format!("python3 -c '{on_terminal}' {job} | sed -E '{clean}'"));
        (run.code, run.stdout.replace("INFO mapreduce.Job: ", "> "))
    };
    let start = "> Running job: job_ID\n>  map 0% reduce 0%\n>  map 100% reduce 0%\n";
    let end = ">  map 100% reduce 100%\n> Job job_ID completed successfully\n> Output directory: out\n> Counters: 26\n";
    assert_eq!(log("cat"), (0, format!("{start}{end}")));
    let end = "> Task Id : attempt_ID_r_000000_0, Status : FAILED\n\
        Error: the reducer `r.sh` exited with status 1\n  input: partition 0 of the sorted map output\n  stderr:\n  \
        | 12:00 INFO root:\tstarted\n  | Bad\\u{1b}[2J: input\n> Job job_ID failed with state FAILED\n> Counters: 4\n\
        ERROR streaming.StreamJob: Job not successful!\n> `howdah resume job_ID` goes on from here; \
        SIZE is kept for three days, or until `howdah clean`\nStreaming Command Failed!\n";
    assert_eq!(log("r.sh"), (1, format!("{start}{end}")));
}

#[test]
fn a_job_can_be_listed_followed_and_killed() {
    let sandbox = Sandbox::with(&[("in", "a\n")]);
    let start = "mapred streaming -fs file:/// -input in -output";
    sandbox.shim(&format!("{start} done -D mapred.job.name=first")).succeeded();
    let mut job =
        sandbox.under_shim(&format!("{start} out -mapper 'sleep 1000' 2> log")).spawn().unwrap();
    let ask = |command: &str| {
        String::from_utf8(sandbox.under_shim(command).output().unwrap().stdout).unwrap()
    };
    eventually(|| ask("hadoop job -list").contains("RUNNING"));
    let rows = ask("mapred job -list all");
    let rows: Vec<Vec<_>> =
        rows.lines().skip(2).map(|row| row.split_whitespace().collect()).collect();
    assert_eq!(
        [&rows[0][1..3], &rows[1][1..3]],
        [["first", "SUCCEEDED"], ["streamjob", "RUNNING"]]
    );
    let [done, running] = [rows[0][0], rows[1][0]];
    assert!(
        ask(&format!("hadoop job -status {done}")).contains("Job state: SUCCEEDED\nCounters: 26\n")
    );

    assert_eq!(
        ask(&format!("mapred job -counter {done} 'Map-Reduce Framework' 'Map input records'")),
        "1\n"
    );
    let ended =
        ask("yarn application -list -appStates finished | awk '/^application_/ { print $1 }'");
    assert!(
        ask(&format!("yarn application -status {ended}")).contains("\tFinal-State : SUCCEEDED\n")
    );

    assert_eq!(
        ask("yarn application -kill $(yarn application -list | grep application_ | cut -f1)"),
        format!("Killing application {}\n", running.replace("job", "application"))
    );
    assert_eq!(job.wait().unwrap().code(), Some(1));
    assert!(
        sandbox.read("log").contains("failed with state KILLED") && !sandbox.path("out").exists()
    );
    assert!(ask("hadoop job -list").starts_with("Total jobs:0\n"));
    for id in [done, running, "job_1_0001"] {
        assert_eq!(sandbox.shim(&format!("mapred job -kill {id}")).code, 255);
    }
}

#[test]
fn a_list_that_cannot_be_written_fails_no_job() {
    let sandbox = Sandbox::with(&[("in", "a\n"), ("../home", "a file")]);
    let run = sandbox.shim("mapred streaming -fs file:/// -input in -output out").succeeded();
    assert!(run.stderr.contains("the history will lack this job"));
}

#[test]
fn the_commands_can_be_run_while_they_are_installed_again() {
    let script = "for i in $(seq 150); do $HOWDAH shim install ../hadoop; done &>/dev/null &
                  while kill -0 $! 2>/dev/null; do hadoop version >/dev/null || exit; done";
    Sandbox::new().shim(script).succeeded();
}
