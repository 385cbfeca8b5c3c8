//! Which names mean the directory that stands in for HDFS, and that none leads out of it.

use crate::sandbox::{Sandbox, read_tree};

#[test]
fn the_spellings_of_a_path_name_one_file() {
    Sandbox::with(&[("a", "x\n")]).assert_transcript(
        r#"
        $ export HADOOP_USER_NAME=me; hadoop fs -put a && hadoop fs -mkdir /user /user/me /tmp
        $ hadoop fs -cat a /user/me/a hdfs:///user/me/../me/a hdfs:/user/me/a file://$PWD/a | wc -l
        5
        $ "$HOWDAH" fs -cat a hdfs:///user/me/a ../home/hdfs/user/me/a | wc -l
        3
        $ "$HOWDAH" fs -cat /user/me/a
        cat: `/user/me/a': No such file or directory
        [1]
        $ "$HOWDAH" fs -fs hdfs:/// -cat /user/me/a && hadoop fs -fs file:/// -cat $PWD/a
        x
        x
        $ "$HOWDAH" example wordcount hdfs:///user/me/a hdfs:///n 2> log && hadoop fs -ls -C /n
        /n/_SUCCESS
        /n/part-00000
        $ stat -c %a ../home/hdfs
        700
    "#,
    );
}

#[test]
fn nothing_reaches_the_disk_by_dots_or_links() {
    let sandbox = Sandbox::with(&[("output/precious", "kept\n"), ("in", "a\n")]);
    sandbox.shim("hadoop fs -put in / && ln -s $PWD/output ../home/hdfs/link && ln -s $PWD/output/precious ../home/hdfs/file").succeeded();
    let mode = || sandbox.path("output/precious").metadata().unwrap().permissions();
    let mode_before = mode();
    for command in [
        "fs -rm -r $PWD/output",
        "fs -rm -r /../../job/output",
        "fs -rm -r ../../../../job/output",
        "fs -rm -r '/{..,x}/../job/output'",
        "fs -rm /link/precious",
        "fs -rm '/l*/p*'",
        "fs -rm -r /",
        "fs -mv /link/precious /stolen",
        "fs -put in /link/new",
        "fs -put -f in /file",
        "fs -appendToFile in /file",
        "fs -chmod 400 /file",
        "fs -mkdir -p /link/new",
        "fs -cat /file",
        "streaming -input /in -output /link/new",
        "streaming -input /in -output /../../job/output/new",
        "streaming -input /link -output /out",
    ] {
        assert_ne!(sandbox.shim(&format!("hadoop {command}")).code, 0, "{command}");
    }
    sandbox.shim("hadoop fs -rm -r /link/ /file").succeeded();
    assert_eq!(read_tree(&sandbox.path("../home/hdfs")).len(), 1);
    assert!(!sandbox.path("../home/hdfs/link").is_symlink());
    assert_eq!(
        (sandbox.list("output"), sandbox.read("output/precious")),
        (vec!["precious".to_owned()], "kept\n".to_owned())
    );
    assert_eq!(mode(), mode_before);
}

#[test]
fn an_input_that_is_only_on_the_disk_gets_both_remedies() {
    let sandbox = Sandbox::with(&[("in", "a\n")]);
    let remedies = ["hadoop fs -put", "-fs file:///", "fs.defaultFS"];
    sandbox.shim("mapred streaming -input in -output out").failed(5, &remedies);
    sandbox.shim("hadoop jar hadoop-examples.jar wordcount \"$PWD/i*\" out").failed(5, &remedies);
    assert!(
        !sandbox
            .shim("mapred streaming -input gone -output out")
            .failed(5, &["gone"])
            .stderr
            .contains("-put")
    );

    let site = "<configuration><property><name>fs.default.name</name><value>file:///</value></property></configuration>";
    sandbox.write("conf/core-site.xml", site);
    sandbox.shim("hadoop --config conf streaming -input in -output out").succeeded();
    assert_eq!(sandbox.read("out/part-00000"), "0\ta\n");
}

#[test]
fn a_named_host_is_local_only_if_the_user_says_so() {
    let sandbox = Sandbox::with(&[
        ("in", "a\n"),
        ("m.sh", "hadoop fs -cat $map_input_file; echo $map_input_file"),
    ]);
    let job =
        "mapred streaming -input hdfs://127.0.0.1:9/in -mapper m.sh -output /out -io keyonlytext";
    sandbox
        .shim(&format!("hadoop fs -put in / && {job}"))
        .failed(5, &["HOWDAH_LOCAL_HOSTS=127.0.0.1:9"]);
    sandbox
        .shim("HOWDAH_LOCAL_HOSTS=127.0.0.1:8 hadoop fs -ls hdfs://127.0.0.1:9/")
        .failed(1, &["no NameNode answers at 127.0.0.1:9;"]);
    sandbox
        .shim("HOWDAH_LOCAL_HOSTS=127.0.0.1 hadoop fs -test -e hdfs://127.0.0.1:9/in")
        .succeeded();
    let run = sandbox
        .shim(&format!("{job} -D howdah.hdfs.local-hosts=x,127.0.0.1:9 && hadoop fs -cat /out/*"));
    assert_eq!(run.succeeded().stdout, "a\nhdfs://127.0.0.1:9/in\n");

    // Nor is a cluster that only the site files name.
    let site =
        "<configuration><property name='fs.defaultFS' value='hdfs://127.0.0.1:9'/></configuration>";
    sandbox.write("conf/core-site.xml", site);
    sandbox
        .shim("HADOOP_CONF_DIR=conf $HOWDAH fs -cat in hdfs:///in")
        .failed(1, &["no NameNode answers at 127.0.0.1:9;"]);
}

#[test]
fn a_job_on_hdfs_has_two_maps_unless_it_is_tiny() {
    let sandbox = Sandbox::with(&[("tiny", "a\nb\n"), ("large", &"a line\n".repeat(200_000))]);
    sandbox.shim("hadoop fs -put tiny large /").succeeded();
    for (arguments, maps) in [
        ("/tiny", 1),
        ("/large", 2),
        ("/large -D mapred.map.tasks=1", 1),
        ("large -fs file:///", 1),
    ] {
        let run = sandbox
            .shim(&format!("mapred streaming -output out --overwrite -input {arguments}"))
            .succeeded();
        assert_eq!(run.counter("Job Counters ", "Launched map tasks"), Some(maps), "{arguments}");
    }
}
