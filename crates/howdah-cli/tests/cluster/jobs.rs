//! Jobs of the local engine, and the shell, on HDFS and S3.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::Site;
use crate::sandbox::{eventually, read_tree};

/// Runs `job` with `$D` on the disk, and then on the site's store with the work directory there
/// too.
fn assert_same_as_on_disk(site: &Site, job: &str) {
    let here =
        site.run(&format!("rm -rf out; D=$PWD; {job} -D fs.local.block.size=1048576")).succeeded();
    let sizes = "-D fs.s3a.block.size=1M";
    let there = site
        .run(&format!("fs -rm -r -f $R/out; D=$R; {job} {sizes} --work-dir $R/work"))
        .succeeded();
    assert!(site.tree("out") == read_tree(&site.sandbox.path("out")), "{job} on {}", site.root);
    assert_eq!(there.records(), here.records(), "{job}");
}

#[test]
fn jobs_give_the_bytes_that_they_give_on_the_disk() {
    for site in Site::on_both() {
        site.write_words("in/a b", 11 << 20);
        site.write_words("in/c", 3 << 20);
        site.sandbox.write("tools/m.sh", r#"cat lookup/x pack/y; sed 5q; d=${mapreduce_task_output_dir#file:}/side; mkdir -p $d; echo same > $d/all; echo > $d/$mapreduce_task_partition"#);
        site.output("mkdir lookup; echo x > lookup/x; echo y > y; tar czf pack.tgz y; : > in/empty; bzip2 -1 -k in/c
            fs -D dfs.blocksize=1m -put in tools lookup pack.tgz $R");
        for job in [
            "streaming -input $D/in -output $D/out -mapper cat -reducer 'uniq -c' -numReduceTasks 3",
            "streaming -input $D/in/a* -output $D/out -mapper cat -D mapreduce.job.maps=1",
            "streaming -input $D/in/c* -output $D/out -mapper m.sh -reducer NONE -files $D/tools/m.sh,$D/lookup -archives $D/pack.tgz#pack",
            "streaming -input $D/in/c -output $D/out -mapper 'grep -o ^w[0-9]' -outputformat MultipleTextOutputFormatByKey --compress gzip",
            "streaming -input $D/in -output $D/out -mapper cat -outputformat SequenceFileOutputFormat -partitioner TotalOrderPartitioner -numReduceTasks 4 --memory 32M",
            "example grep $D/in $D/out --pattern 'w1+' --reducers 2",
            "example pagerank $D/in/empty,$EXAMPLES/pagerank $D/out",
        ] {
            assert_same_as_on_disk(&site, job);
        }
        assert_eq!(
            site.remains()
                .iter()
                .filter(|name| name.contains("howdah") || name.starts_with("open"))
                .count(),
            0
        );
    }
}

#[test]
fn many_small_reads_are_merged_first() {
    let site = Site::on_s3();
    site.write_words("in", 4 << 20);
    site.output("fs -put in $R");
    for order in ["", "-partitioner TotalOrderPartitioner"] {
        let job = format!(
            "streaming -input in -mapper cat -numReduceTasks 150 -D fs.local.block.size=28000 {order}"
        );
        let here = site.run(&format!("{job} -output out --overwrite")).succeeded();
        let there = site
            .run(&format!("{job} -output $R/out --overwrite --jobs 24 --work-dir $R/work"))
            .succeeded();
        assert!(site.tree("out") == read_tree(&site.sandbox.path("out")));
        assert_eq!(there.records(), here.records());
        assert_eq!(there.framework("Spilled Records"), 2 * here.framework("Spilled Records"));
    }
}

#[test]
fn splits_follow_each_files_own_blocks() {
    let site = Site::on_hdfs();
    site.write_words("in", 6_000_000);
    let job = "streaming -input $R/a,$R/b -output out -mapper 'printenv mapreduce_map_input_file mapreduce_map_input_start' -reducer NONE";
    let starts = site.output(&format!(
        "hadoop_fs -D dfs.blocksize=4m -put in $R/a; fs -D dfs.blocksize=2m -put in $R/b; {job}; cat out/part* | sed \"s|$R/||\" | xargs -n2 | sort"
    ));
    assert_eq!(starts, "a 0\na 4194304\nb 0\nb 2097152\nb 4194304\n");
}

#[test]
fn of_two_racing_jobs_one_wins_whole() {
    for site in Site::on_both() {
        site.write_words("in", 100_000);
        for round in 0..3 {
            let job = |mark| {
                format!(
                    "streaming -input in -output $R/out{round} -mapper 'sed s/$/{mark}/' -numReduceTasks 4"
                )
            };
            let jobs = ["A", "B"]
                .map(|mark| site.command(&job(mark)).stderr(Stdio::null()).spawn().unwrap());
            let winner = match jobs.map(|mut job| job.wait().unwrap().success()) {
                [true, false] => "A",
                [false, true] => "B",
                both => panic!("{both:?} on {}", site.root),
            };
            site.output(&format!(
                "$HOWDAH clean; {} --overwrite",
                job(winner).replace(&format!("$R/out{round}"), "out")
            ));
            assert!(site.tree(&format!("out{round}")) == read_tree(&site.sandbox.path("out")));
        }
        assert_eq!(
            site.remains().iter().filter(|name| name.contains('/')).count(),
            3 * 5,
            "{:?}",
            site.remains()
        );
    }
}

#[test]
fn a_job_that_fails_or_is_interrupted_leaves_nothing() {
    for site in Site::on_both() {
        site.write_words("in/a", 20 << 20);
        site.sandbox.write("in/b", "");
        // The first has uploaded some of its parts, and is killed, when the second fails.
        site.sandbox.write(
            "m.sh",
            "if [ $mapreduce_task_partition = 0 ]; then cat; touch $HERE/sent; sleep 1000; fi
            until [ -e $HERE/$AWAITED ]; do sleep 0.02; done; exit 3",
        );
        let job = "exec $HOWDAH streaming -input in -output $R/new/out -mapper m.sh -reducer NONE --jobs 2 -cmdenv HERE=$PWD --work-dir $R";
        site.run(&format!("AWAITED=sent {job}")).failed(1, &["exited with status 3"]);
        assert_eq!(site.remains(), [""; 0]);

        site.output("rm sent");
        let mut running =
            site.command(&format!("AWAITED=never {job}")).stderr(Stdio::null()).spawn().unwrap();
        eventually(|| site.sandbox.path("sent").exists());
        eventually(|| site.remains().iter().any(|name| name.ends_with("part-00000")));
        kill_process(Pid::from_child(&running), Signal::INT).unwrap();
        assert!(!running.wait().unwrap().success());
        assert_eq!(site.remains(), [""; 0]);
    }
}

#[test]
fn only_a_jobs_own_kind_of_output_is_overwritten() {
    for site in Site::on_both() {
        site.sandbox.write("in", "a\nb\n");
        let job = "streaming -input in -output $R/out -mapper cat";
        site.output(&format!("{job} -numReduceTasks 3"));
        site.run(job).failed(5, &["already exists"]);
        site.run(&format!("{job} --overwrite -reducer false")).failed(1, &[]);
        site.run(&format!("{job} --overwrite -input $(echo $R | sed s/s3a/s3/)/out/part-00001"))
            .failed(5, &["this job reads"]);
        assert_eq!(site.tree("out").len(), 4);
        site.output(&format!("{job} --overwrite"));
        assert_eq!(
            site.output("fs -ls -C $R/out | sed 's|.*/||'; fs -cat $R/out/*"),
            "_SUCCESS\npart-00000\na\t\nb\t\n"
        );
        site.run(&format!("fs -put in $R/out/notes; {job} --overwrite"))
            .failed(5, &["it holds notes"]);
    }
}

#[test]
fn the_shell_copies_moves_and_removes() {
    for site in Site::on_both() {
        site.sandbox.write("d/a", "hi\n");
        site.sandbox.write("d/sub/b", "there\n");
        let script = "fs -put d $R; fs -cp $R/d $R/e; fs -mv $R/e/sub $R/e/moved; fs -touchz $R/e/z; fs -mkdir -p $R/f/g; fs -rm -r $R/d > /dev/null
            fs -ls -R -C $R | sed \"s|$R/||\"; fs -cat $R/e/{a,'m*/b'}; fs -count $R/e | xargs | cut -d' ' -f1-3; fs -getmerge $R/e all; fs -tail $R/e/a | cmp - all";
        assert_eq!(
            site.output(script),
            "e\ne/a\ne/moved\ne/moved/b\ne/z\nf\nf/g\nhi\nthere\n2 3 9\n"
        );
        site.run("fs -cp $R/e $R/e/moved").failed(1, &["is a subdirectory of itself"]);
        site.run("fs -put all $R/e/a").failed(1, &["File exists"]);
    }
}

#[test]
fn on_hdfs_the_shell_prints_what_hadoops_does() {
    let site = Site::on_hdfs();
    site.sandbox.write("d/a", "hi\n");
    site.output("fs -put d $R; fs -appendToFile d/a $R/d/a; fs -chmod 640 $R/d/a; fs -chown me:us $R/d/a; fs -setrep 2 $R/d/a");
    for command in ["-ls -R $R", "-du $R", "-stat %o:%r:%a:%u:%b $R/d/a", "-cat $R/d/a"] {
        assert_eq!(
            site.output(&format!("fs {command}")),
            site.output(&format!("hadoop_fs {command}"))
        );
    }
    site.run("HADOOP_USER_NAME=other fs -cat $R/d/a").failed(1, &["Permission denied: user=other"]);
    let kept = site.output("fs -rm -r $R/d 2>&1 | sed 's/.*to trash at: //'");
    assert_eq!(site.output(&format!("fs -cat {}/a", kept.trim())), "hi\nhi\n");
}

#[test]
fn on_s3_a_job_harms_no_other() {
    let site = Site::on_s3();
    site.sandbox.write("in/a", "a\n");
    site.sandbox.write("in/b", "");
    // Its first part is uploaded, and its second waits for the word.
    site.sandbox.write("m.sh", "echo $1; [ $mapreduce_task_partition = 0 ] && exit; touch $HERE/$1; until [ -e $HERE/$1-ends ]; do sleep 0.02; done");
    let script = r#"export HERE=$PWD
        begin() { streaming -input in -output $R/$2 -mapper "m.sh $1" -reducer NONE --jobs 1 & eval $1=$!; until [ -e $1 ]; do sleep 0.02; done; }
        end() { touch $1-ends; wait ${!1} && echo $1 succeeds || echo $1 fails; }
        begin old out; fs -rm -r $R/out > /dev/null; begin new out; begin inner out/inner
        end old; end new; end inner; fs -cat $R/out/{,inner/}part*"#;
    assert_eq!(
        site.output(script),
        "old fails\nnew succeeds\ninner succeeds\nnew\t\nnew\t\ninner\t\ninner\t\n"
    );
    assert_eq!(site.remains().len(), 6);
}

#[test]
fn nothing_is_written_below_a_file_or_inside_itself() {
    for site in Site::on_both() {
        site.output("echo a > in; fs -put in $R; fs -mkdir $R/d");
        for command in [
            "streaming -input in -output $R/in/out",
            "fs -put in $R/in/x",
            "fs -mkdir -p $R/in/x",
            "fs -cp $R/d ${R/s3a/s3}/d/sub",
        ] {
            assert_ne!(site.run(command).code, 0, "{command}");
        }
        assert_eq!(site.output("fs -cat $R/in; fs -ls $R/d"), "a\n");
    }
}
