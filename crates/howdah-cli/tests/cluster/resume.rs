//! Timeouts and `howdah resume` on Spark, and what a killed driver leaves on a store.

use std::process::Stdio;

use crate::Site;
use crate::sandbox::{eventually, has_ended, read_tree};

#[test]
fn a_mended_reducer_and_a_damaged_run_file_repeat_only_what_they_must() {
    for site in Site::on_both() {
        (1..=3).for_each(|number| site.write_words(&format!("in/{number}"), 100_000 + number));
        site.sandbox.write("r.sh", "sleep 1000");
        let job = "streaming -input in -mapper cat -reducer r.sh -numReduceTasks 2 -D mapreduce.job.maps=1";
        let limits = "-D mapreduce.task.timeout=1000 -D mapreduce.reduce.maxattempts=1";
        let run = site.sandbox.leave(
            &mut site.command(&format!("{job} {limits} -output $R/out --engine spark --jobs 3")),
        );
        run.failed(1, &["the reducer `r.sh` timed out", "is kept"]);

        site.sandbox.write("r.sh", "uniq -c");
        let run_file = site.remains().into_iter().find(|name| name.contains("/runs/s")).unwrap();
        let script = format!(
            "echo damage > x; fs -put -f x $R/{run_file}; $HOWDAH resume -D mapreduce.task.timeout=0"
        );
        let run = site.run(&script).failed(0, &["changed: r.sh", "maps: 3 kept", "is damaged"]);
        assert_eq!(run.counter("Job Counters ", "Launched map tasks"), Some(1));
        let here = site.run(&format!("{job} -output out")).succeeded();
        assert!(site.tree("out") == read_tree(&site.sandbox.path("out")));
        assert_eq!(run.framework("Map input records"), here.framework("Map input records"));
        assert!(site.remains().iter().all(|name| name.starts_with("out")));
    }
}

#[test]
fn what_a_killed_driver_leaves_is_taken_up_or_cleaned() {
    for (site, command) in [Site::on_both(), Site::on_both()]
        .into_iter()
        .zip(["resume", "clean"])
        .flat_map(|(sites, command)| sites.map(|site| (site, command)))
    {
        site.sandbox.write("in/a", "a\na\n");
        site.sandbox.write("in/b", "b\n");
        site.sandbox.write("m.sh", "cat; [ $mapreduce_task_partition = 0 -o -e $HERE/pid ] && exit; echo $$ > $HERE/pid; sleep 1000");
        let job = "exec $HOWDAH streaming -input in -output $R/out -mapper m.sh -reducer NONE --jobs 1 -cmdenv HERE=$PWD --work-dir $R";
        let mut driver = site.command(job).stderr(Stdio::null()).spawn().unwrap();
        eventually(|| site.sandbox.path("pid").metadata().is_ok_and(|file| file.len() > 0));
        driver.kill().and_then(|()| driver.wait()).unwrap();
        eventually(|| has_ended(site.sandbox.read("pid").trim()));

        site.output(&format!("$HOWDAH {command}"));
        let expected: &[_] = if command == "resume" {
            &["out/_SUCCESS", "out/part-00000", "out/part-00001"]
        } else {
            &[]
        };
        assert_eq!(
            Vec::from_iter(site.remains().into_iter().filter(|name| name != "out")),
            expected
        );
    }
}
