//! What Hadoop ignores in silence gets a line of advice, and a class that we lack a refusal.

use std::assert_matches;

use crate::sandbox::Sandbox;

const COMPARED: &str = "-D mapred.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator \
                        -D mapred.text.key.comparator.options";

fn warnings(sandbox: &Sandbox, arguments: &str) -> Vec<String> {
    let run = sandbox
        .run(&format!("-input in -output out --overwrite -mapper cat {arguments}"))
        .succeeded();
    run.stderr
        .lines()
        .filter_map(|line| line.strip_prefix("warning: "))
        .map(str::to_owned)
        .collect()
}

#[test]
fn an_ignored_setting_gets_one_line_and_changes_nothing() {
    let sandbox = Sandbox::with(&[("in", "a\t9\nb\t10\n")]);
    for (arguments, advice) in [
        ("-D mapreduce.job.reducers=3", "did you mean mapreduce.job.reduces?"),
        ("-D mapred.reduce.tasks", "has no ="),
        (
            "-D mapred.text.key.comparator.options=-r",
            "is ignored without -D mapreduce.job.output.key.comparator.class=",
        ),
        ("-D num.key.fields.for.partition=1", "is ignored without -partitioner"),
        (&format!("{COMPARED}=-rn"), "write -nr"),
        (&format!("{COMPARED}='-k1,1 -k2,2nr'"), "add -D stream.num.map.output.key.fields=2"),
        (
            "-partitioner KeyFieldBasedPartitioner -D mapred.text.key.partitioner.options=-k3,3",
            "key.fields=3",
        ),
        (r"-D 'map.output.key.field.separator=\t'", r"write $'\t' in bash"),
        ("-reducer cat -reducer tac", "`cat` counts, and `tac` is ignored"),
        ("-D mapred.input.format.class=NLineInputFormat", "write -inputformat NLineInputFormat"),
        ("-io typedbyte", "taken for text"),
    ] {
        let warnings = warnings(&sandbox, arguments);
        assert_matches!(&warnings[..], [only] if only.contains(advice), "{arguments}");
        assert_eq!(sandbox.read("out/part-00000"), "a\t9\nb\t10\n", "{arguments}");
    }
}

#[test]
fn sound_settings_get_none() {
    let sandbox = Sandbox::with(&[("in", "a\t9\n")]);
    for arguments in [
        "-reducer cat -reducer cat -D mapreduce.map.memory.mb=1 -D mapreduce.job.tags=x -D my.own.setting=1",
        &format!("{COMPARED}='-k2,2nr -k1,9' -D stream.num.map.output.key.fields=2"),
        &format!("{COMPARED}=-k3,3 -D map.output.key.field.separator=."),
        r"-D 'mapreduce.fieldsel.data.field.separator=\t' -D mapred.job.priority=HIGH",
    ] {
        assert_eq!(warnings(&sandbox, arguments), [""; 0], "{arguments}");
    }
}

#[test]
fn another_class_is_refused_with_the_nearest() {
    let sandbox = Sandbox::with(&[("in", "a\n")]);
    for (option, class, nearest) in [
        ("-inputformat", "com.hadoop.mapred.DeprecatedLzoTextInputFormat", "TextInputFormat"),
        (
            "-inputformat",
            "org.apache.mahout.text.XmlInputFormat",
            "-inputreader StreamXmlRecordReader",
        ),
        ("-outputformat", "nicknack.MultipleLeafValueOutputFormat", "MultipleValueOutputFormat"),
        ("-mapper", "com.example.TokenMapper", "TokenCountMapper"),
        ("-combiner", "com.example.LongSum", "LongSumReducer"),
        ("-reducer", "com.example.IdentityReducer", "IdentityReducer"),
        (
            "-partitioner",
            "org.apache.hadoop.mapred.lib.KeyFieldPartitioner",
            "KeyFieldBasedPartitioner",
        ),
    ] {
        let run = sandbox.run(&format!("-input in -output out {option} {class}"));
        run.failed(
            1,
            &[&format!("{option} {class}"), &format!("the nearest that it has is {nearest}")],
        );
    }
    assert_eq!(sandbox.list("."), ["in"]);
}
