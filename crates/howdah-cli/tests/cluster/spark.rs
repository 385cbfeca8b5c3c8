//! The Spark engine, held to the local one.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::sandbox::{Run, eventually, read_tree};
use crate::{Site, cluster};

/// Runs `job` on the disk, and then on Spark with `$D` on the site's store and these `options`.
fn assert_same_on_spark(site: &Site, job: &str, options: &str) -> Run {
    let here = site.run(&format!("D=$PWD; {job} --overwrite")).succeeded();
    let there = site.run(&format!("D=$R; {job} --overwrite --engine spark {options}")).succeeded();
    assert!(site.tree("out") == read_tree(&site.sandbox.path("out")), "{job}");
    assert_eq!((there.records(), &there.stdout), (here.records(), &here.stdout), "{job}");
    assert_eq!(there.stderr.matches("Running on Spark as ").count(), 1);
    assert!(
        site.remains().iter().all(|name| !name.contains("howdah") && !name.starts_with("open"))
    );
    there
}

/// A site with 3 MB of words in three files, and a Python word count that needs a shipped table.
fn with_words(site: Site) -> (Site, &'static str) {
    (1..=3).for_each(|number| site.write_words(&format!("in/{number}"), 1_000_000 + number));
    site.sandbox.write("stop.txt", "w1\n");
    site.sandbox.write("m.py", "#!/usr/bin/env python3\nimport sys\nstop = open('stop.txt').read().split()\n\
        words = [word for word in sys.stdin.read().split() if word not in stop]\n\
        print(*(word + '\\t1' for word in words), sep='\\n')\nprint(f'reporter:counter:g,own,{len(words)}', file=sys.stderr)\n");
    site.output("cp $EXAMPLES/wordcount/reducer.py r.py; fs -put in $R");
    (
        site,
        "streaming -input $D/in -output $D/out -mapper m.py -reducer r.py -files stop.txt -numReduceTasks 3 -D mapreduce.job.maps=1",
    )
}

#[test]
fn the_examples_give_their_local_bytes() {
    let site = Site::on_hdfs();
    site.output("for i in $(seq 3000); do cat $EXAMPLES/log-filter/*; done > log; cp -r $EXAMPLES/{pca,pagerank} .; fs -put log pca pagerank $R");
    for job in [
        "pca $D/pca $D/out --components 2",
        "pagerank $D/pagerank $D/out",
        "log-filter $D/log $D/out -D mapreduce.job.maps=4",
    ] {
        assert_same_on_spark(&site, &format!("example {job}"), "");
    }
    site.output("hadoop_fs -cat \"$R/out/part-*\" | cmp - <(cat out/part-*)");
}

#[test]
fn a_python_job_runs_on_s3() {
    let (site, job) = with_words(Site::on_s3());
    assert_same_on_spark(&site, job, "");
}

#[test]
fn a_python_job_runs_on_yarn_in_its_queue_under_its_name() {
    let (site, job) = with_words(Site::on_hdfs());
    let job = format!(
        "export HADOOP_CONF_DIR=$CLUSTER_STATE/conf; {job} -D mapred.job.name=tally -D mapred.job.queue.name=batch -D mapreduce.map.memory.mb=640"
    );
    let run = assert_same_on_spark(&site, &job, "--master yarn");
    let id = run.stderr.split("Running on Spark as ").nth(1).unwrap().lines().next().unwrap();
    let report = site.output(&format!("java -cp \"$CLUSTER_CLASSPATH\" org.apache.hadoop.yarn.client.cli.ApplicationCLI application -status {id}"));
    for fact in ["Name : tally", "Queue : root.batch", "Final-State : SUCCEEDED"] {
        assert!(report.contains(fact), "{report}");
    }
    // The heap, the task, and the JVM's own overhead.
    let log =
        std::fs::read_to_string(format!("{}/logs/resourcemanager", cluster("STATE"))).unwrap();
    assert!(log.contains(&format!("<memory:{}, vCores:1>", 512 + 640 + 384)));
}

#[test]
fn killed_workers_and_speculation_change_nothing() {
    let (site, job) = with_words(Site::on_hdfs());
    // The first attempt at one unit of each kind reads a line, and then kills the worker that it
    // runs under, with its executor. The first attempt at another map never ends.
    site.sandbox.write("fate.sh", r#"
        once() { [ -n "$FATES" ] && [ $mapreduce_task_partition = $1 ] && mkdir $FATES/$mapreduce_task_ismap-$1 2>/dev/null; }
        if once 1; then
            read line; echo reporter:counter:g,own,1000 >&2; echo "$line"
            parent() { awk '/^PPid/ { print $2 }' /proc/$1/status; }
            executor=$$
            until grep -qx "$(parent $executor)" $CLUSTER_STATE/worker-*.pid; do executor=$(parent $executor) || exit; done
            kill -KILL $(parent $executor) $executor; sleep 1000
        elif $mapreduce_task_ismap && once 2; then
            echo $$ > $FATES/slow; exec sleep 1000
        fi
        exec "./$1""#);
    let job = job.replace(
        "-mapper m.py -reducer r.py",
        "-mapper 'sh fate.sh m.py' -reducer 'sh fate.sh r.py'",
    );
    let speculation = ["=true", ".quantile=0.3", ".multiplier=2", ".efficiency.enabled=false"]
        .map(|rest| format!("--spark-conf spark.speculation{rest}"));
    site.output("mkdir fates");
    assert_same_on_spark(
        &site,
        &job,
        &format!("-cmdenv FATES=$PWD/fates {}", speculation.join(" ")),
    );
    assert_eq!(site.sandbox.list("fates"), ["false-1", "slow", "true-1", "true-2"]);
    assert!(
        !std::path::Path::new("/proc")
            .join(site.sandbox.read("fates/slow").trim())
            .join("cwd")
            .exists()
    );
}

#[test]
fn a_failing_script_reaches_the_shims_log_and_secrets_reach_only_the_script() {
    let site = Site::on_s3();
    site.sandbox.write("in", "a\n");
    // While it runs, it looks for its secrets wherever the job has stored anything.
    site.sandbox.write("r.sh", r#"
        all="$INHERITED $MY_TOKEN $db_password $AWS_SECRET_ACCESS_KEY"; echo "$all" > $HERE/../got; echo x >> $HERE/../attempts
        for secret in $all; do echo $secret; done > $HERE/../secrets
        { grep -rlFf $HERE/../secrets $HERE/../scratch $HERE/../home $HERE/work $CLUSTER_STATE/worker-? $CLUSTER_STATE/logs -D skip
          grep -lFf $HERE/../secrets /proc/[0-9]*/cmdline | grep -v "/$DRIVER/"; } 2>/dev/null > $HERE/../leaks
        echo "cannot log in with $MY_TOKEN and $db_password" >&2; exit 7"#);
    let script = "$HOWDAH shim install ../hadoop > /dev/null; export INHERITED=inherited-$((6 * 7)) DRIVER=$$ HERE=$PWD
        exec ../hadoop/bin/mapred streaming -D howdah.engine=spark -D db.password=hunter-$((6 * 7)) -D mapreduce.reduce.maxattempts=2 -D mapreduce.map.maxattempts=2 \
            -input file://$PWD/in -output $R/out -reducer r.sh -cmdenv MY_TOKEN=token-$((6 * 7)) --work-dir work --spark-conf spark.my.secret=hunter-$((6 * 7)) -verbose";
    let run = site.run(script).failed(
        1,
        &[
            "map 100% reduce 0%",
            "Status : FAILED",
            "exited with status 7",
            "| cannot log in with (hidden) and (hidden)",
            "Failed reduce tasks=2",
        ],
    );
    assert_eq!(
        site.sandbox.read("../got"),
        format!("inherited-42 token-42 hunter-42 {}\n", cluster("S3_SECRET"))
    );
    assert_eq!([site.sandbox.read("../leaks"), site.sandbox.read("../attempts")], ["", "x\nx\n"]);
    assert!(!run.stderr.contains("-42"), "{}", run.stderr);
    assert_eq!((site.remains(), site.sandbox.list("work")), (vec![], vec![]));
}

#[test]
fn ctrl_c_ends_the_application_and_leaves_no_output() {
    let site = Site::on_hdfs();
    site.sandbox.write("in", "a\n");
    site.sandbox.write("m.sh", "echo $$ > $HERE/draft; mv $HERE/draft $HERE/pid; exec sleep 1000");
    let job = "HERE=$PWD exec $HOWDAH streaming -input in -output $R/out -mapper m.sh -reducer NONE --engine spark 2> log";
    let mut running = site.command(job).stdout(Stdio::null()).spawn().unwrap();
    eventually(|| site.sandbox.path("pid").exists());
    kill_process(Pid::from_child(&running), Signal::INT).unwrap();
    assert!(running.wait().unwrap().code().is_none());
    assert!(
        !std::path::Path::new("/proc").join(site.sandbox.read("pid").trim()).join("cwd").exists()
    );
    assert_eq!(site.remains(), [""; 0]);
    site.sandbox.assert_tidy();
    let log = site.sandbox.read("log");
    let removal =
        format!("Removing app {}", log.lines().next().unwrap().rsplit(' ').next().unwrap());
    eventually(|| {
        std::fs::read_to_string(format!("{}/logs/master", cluster("STATE")))
            .unwrap()
            .contains(&removal)
    });
}

#[test]
fn what_the_nodes_cannot_see_or_run_is_refused_before_any_task() {
    let site = Site::on_hdfs();
    site.sandbox.write("in", "a\n");
    // Through this link each process sees its own directory, as each machine has its own disk.
    site.output("ln -s /proc/self/cwd own; mkdir work");
    let job = "streaming -output $R/out -mapper \"touch $PWD/ran\" --engine spark";
    site.run(&format!("{job} -input own/in")).failed(5, &["cannot see the input", "own/in"]);
    site.run(&format!("{job} -input in --work-dir own/work"))
        .failed(5, &["cannot see the work directory", "--work-dir"]);

    // It marks the binary as one for another processor.
    site.sandbox.write("other/bin/spark-submit", "#!/bin/bash\nprintf '\\002' | dd of=$(ls ${!#%/*}/howdah-*) bs=1 seek=18 conv=notrunc\nSPARK_HOME=$REAL exec spark-submit \"$@\"");
    site.run(&format!(
        "chmod +x other/bin/*; REAL=$SPARK_HOME SPARK_HOME=$PWD/other {job} -input in"
    ))
    .failed(1, &["cannot run this program", "Exec format error"]);
    site.run(&format!("SPARK_HOME= PATH=/usr/bin:/bin {job} -input in"))
        .failed(1, &["cannot start spark-submit"]);
    site.run(&format!("{job} -input in --master nonsense"))
        .failed(1, &["spark-submit has ended", "Master must either be"]);
    assert!(
        !site.sandbox.path("ran").exists()
            && site.remains().is_empty()
            && site.sandbox.list("work").is_empty()
    );
}

#[test]
fn a_shared_disk_serves_too_and_many_small_reads_are_merged_first() {
    let site = Site::on_hdfs();
    site.write_words("in", 3 << 20);
    let job = "streaming -input in -mapper cat -numReduceTasks 120 -D fs.local.block.size=26000 -partitioner TotalOrderPartitioner";
    let here = site.run(&format!("{job} -output here")).succeeded();
    let there = site
        .run(&format!("{job} -output there --engine spark --jobs 20 && diff -r here there"))
        .succeeded();
    assert_eq!(there.records(), here.records());
    assert_eq!(there.framework("Spilled Records"), 2 * here.framework("Spilled Records"));
}
