//! What a script sees of its task, and that no way of using its pipes can hang the job.

use std::collections::BTreeSet;

use crate::sandbox::Sandbox;

#[test]
fn packing_is_invisible_to_scripts() {
    let script = r#"printf '%s\t%s %s\n' "$(pwd)" $PPID "$(echo $(ls -A) $(ls -A $TMPDIR) $(cat table))"
        case $(cat) in litter) touch litter;; swap) rm table; ln -s m.sh table;; lock) mkdir -m 0 locked;;
            temp) touch $TMPDIR/t;; edit) chmod u+w table; printf U > table;;
            sly) touch -r . $TMPDIR/../../time$$; sleep 0.02; touch sly; touch -r $TMPDIR/../../time$$ .;;
            linger) (for i in $(seq 50); do sleep 0.002; touch late; done) >/dev/null 2>&1 & esac"#;
    let sandbox = Sandbox::with(&[("m.sh", script), ("table", "T")]);
    for index in 0..60 {
        sandbox.write(
            format!("in/{index:02}"),
            ["", "litter", "", "swap", "lock", "temp", "edit", "linger", "sly"][index % 9],
        );
    }
    let result = sandbox.result_of("-input in -mapper m.sh -files table --jobs 2");
    let rows: Vec<_> = result.lines().map(|line| line.split_once('\t').unwrap()).collect();
    let (parents, seen): (BTreeSet<_>, BTreeSet<_>) =
        rows.iter().map(|row| row.1.split_once(' ').unwrap()).unzip();
    assert_eq!(rows.iter().map(|row| row.0).collect::<BTreeSet<_>>().len(), 60);
    assert_eq!(seen, BTreeSet::from(["m.sh table T"]));
    assert!((2..20).contains(&parents.len()));
}

#[test]
fn pythonunbuffered_is_dropped_unless_asked_for() {
    let sandbox =
        Sandbox::with(&[("in", ""), ("m.sh", "echo ${PYTHONUNBUFFERED-unset} $INHERITED")]);
    for (option, expected) in [("", "unset yes\t\n"), ("-cmdenv PYTHONUNBUFFERED=2", "2 yes\t\n")] {
        let mut command =
            sandbox.command(&format!("-input in -mapper m.sh -output out --overwrite {option}"));
        sandbox.finish(command.env("PYTHONUNBUFFERED", "1").env("INHERITED", "yes")).succeeded();
        assert_eq!(sandbox.read("out/part-00000"), expected);
    }
}

#[test]
fn values_may_refer_to_the_task() {
    let sandbox = Sandbox::with(&[
        ("a", "xx"),
        ("b", "x"),
        ("m.sh", "echo $seed $PART $map_input_length $mapred_task_is_map"),
    ]);
    let job = "-input a,b -mapper m.sh -D 'seed=s${mapred.task.partition}' -cmdenv 'PART=${seed}!'";
    assert_eq!(sandbox.result_of(job), "s0 s0! 2 true\t\ns1 s1! 1 true\t\n");
}

#[test]
fn long_properties_can_be_cut() {
    let sandbox = Sandbox::with(&[("in", ""), ("m.sh", "echo $motto")]);
    assert_eq!(
        sandbox.result_of(
            "-input in -mapper m.sh -D motto=élan-vital -D stream.jobconf.truncate.limit=4"
        ),
        "élan\t\n"
    );
}

#[test]
fn any_order_of_reading_and_writing_works() {
    let sandbox = Sandbox::with(&[("in", &"a line of input\n".repeat(200_000))]);
    for (script, lines) in [
        ("true", 0),
        ("seq 300000", 300_000),
        ("seq 300000; cat", 500_000),
        ("seq 300000 >&2; cat", 200_000),
        ("exec >&- 2>&-; cat > /dev/null", 0),
        ("exec <&-; seq 300000", 300_000),
        ("exec > >(sleep 0.2; sort); cat", 200_000),
    ] {
        sandbox.write("s.sh", script);
        for roles in [
            "-mapper 'bash s.sh'",
            "-mapper cat -reducer 'bash s.sh'",
            "-mapper cat -combiner 'bash s.sh'",
        ] {
            assert_eq!(
                sandbox.result_of(&format!("-input in {roles}")).lines().count(),
                lines,
                "{script} {roles}"
            );
        }
    }
}

#[test]
fn a_combiner_keeps_a_secondary_sort() {
    let sandbox =
        Sandbox::with(&[("in/a", "a\t1\tx\nb\t9\ty\n"), ("in/b", "c\t5\tz\na\t7\tq\na\t0\tr\n")]);
    let job = "-input in -mapper cat -combiner cat -reducer 'cut -f3' -D stream.num.map.output.key.fields=2";
    let by_number = "-D mapred.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator \
        -D 'mapred.text.key.comparator.options=-k2,2nr -k1,1'";
    for jobs in [1, 2] {
        let values =
            |order| sandbox.result_of(&format!("{job} {order} --jobs {jobs}")).replace("\t\n", "");
        assert_eq!((values(""), values(by_number)), ("rxqyz".into(), "yqzxr".into()));
    }
    // The combiner's key is still the reducer's, so a line of two fields gains no tab.
    let job = "-input in/a -mapper cat -combiner 'cut -f1,2' -D stream.num.map.output.key.fields=2";
    assert_eq!(sandbox.result_of(job), "a\t1\nb\t9\n");
}

#[test]
fn an_empty_combiner_or_reducer_is_none() {
    let sandbox = Sandbox::with(&[("in", "b\t1\na\t2\n")]);
    assert_eq!(sandbox.result_of("-input in -mapper cat -combiner '' -reducer ''"), "a\t2\nb\t1\n");
}

#[test]
fn secrets_reach_a_script_but_no_file() {
    let script =
        "echo $STREAM_API_KEY $mapreduce_job_api_key $url; grep -rl -- '-4[2]' $SCRATCH; true";
    let sandbox = Sandbox::with(&[("in", ""), ("m.sh", script)]);
    let job = "-input in -mapper m.sh -cmdenv SCRATCH=$TMPDIR -cmdenv STREAM_API_KEY=one-42 -D mapreduce.job.api.key=two-42 \
        -D 'url=//${mapreduce.job.api.key}' -D mapreduce.map.env=PASS=three-42";
    assert_eq!(sandbox.result_of(job), "one-42 two-42 //two-42\t\n");
}

#[test]
fn a_lone_split_is_sorted_beside_its_mapper_and_keeps_its_order() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut lines: Vec<_> = (0..700_000).map(|at| format!("{}\t{at}\n", random.u8(..))).collect();
    let sandbox = Sandbox::with(&[("in", &lines.concat())]);
    lines.sort_by(|a, b| a.split('\t').next().cmp(&b.split('\t').next()));
    for (index, combiner) in ["", "-combiner cat"].into_iter().enumerate() {
        let job =
            format!("-input in -output out{index} -mapper cat {combiner} --jobs 2 --memory 1G");
        sandbox.run(&job).succeeded();
        assert!(sandbox.read(&format!("out{index}/part-00000")) == lines.concat());
    }
}
