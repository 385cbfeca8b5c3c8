//! Where a store's settings come from, and what happens if they or the network are at fault.

use std::sync::atomic::Ordering;

use crate::{Site, cluster, flaky};

fn write_site_file(site: &Site, properties: &[(&str, &str)]) {
    let properties =
        properties.iter().map(|(name, value)| format!("<property name='{name}' value='{value}'/>"));
    site.sandbox.write(
        "conf/core-site.xml",
        format!("<configuration>{}</configuration>", properties.collect::<String>()),
    );
}

fn address(uri: &str) -> &str {
    uri.split('/').nth(2).unwrap()
}

#[test]
fn a_name_service_is_found_past_a_dead_namenode() {
    let site = Site::on_hdfs();
    write_site_file(
        &site,
        &[
            ("fs.defaultFS", "hdfs://twins"),
            ("dfs.ha.namenodes.twins", "a, b"),
            ("dfs.namenode.rpc-address.twins.a", &cluster("NOBODY")),
            ("dfs.namenode.rpc-address.twins.b", "${live}"),
            ("live", address(&site.root)),
        ],
    );
    site.sandbox.write("in", "a\n");
    let script = "export HADOOP_CONF_DIR=$PWD/conf; d=/${R##*/}; $HOWDAH shim install home >/dev/null; home/bin/hadoop fs -put in $d
        home/bin/hadoop streaming -input $d/in -output $d/out -mapper \"hadoop fs -cat $d/in\"; fs -cat hdfs://$d/out/part-00000 in";
    assert_eq!(site.output(script), "a\t\na\n");
    assert_eq!(site.tree("out").len(), 2);
}

#[test]
fn s3_is_set_up_by_properties_or_by_a_profile() {
    let site = Site::on_s3();
    let [endpoint, key, secret] = ["S3", "S3_KEY", "S3_SECRET"].map(cluster);
    write_site_file(
        &site,
        &[
            ("fs.s3a.endpoint", &endpoint),
            ("fs.s3a.access.key", &key),
            ("fs.s3a.bucket.bucket.secret.key", &secret),
        ],
    );
    site.sandbox.write("config", format!("\u{feff}[profile work]\r\nendpoint_url = {endpoint}\r\ns3 =\r\n  max_queue_size = 1\r\n"));
    site.sandbox.write(
        "credentials",
        format!("# mine\n[work]\naws_access_key_id={key}\naws_secret_access_key = {secret}\n"),
    );
    // The endpoint that stays leads nowhere.
    let bare =
        "unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY; AWS_ENDPOINT_URL=http://$CLUSTER_NOBODY;";
    let profile = "unset AWS_ENDPOINT_URL; AWS_CONFIG_FILE=config AWS_SHARED_CREDENTIALS_FILE=credentials AWS_PROFILE=work";
    for (number, setting) in ["HADOOP_CONF_DIR=conf", profile].into_iter().enumerate() {
        site.output(&format!(
            "{bare} {setting} streaming -input config -output ${{R/s3a/s3n}}/{number}"
        ));
        assert_eq!(site.tree(&number.to_string()).len(), 2);
    }
    site.run(&format!("{bare} fs -ls $R")).failed(1, &["no credentials for S3"]);
    site.run("AWS_SECRET_ACCESS_KEY=wrong fs -ls $R").failed(1, &["S3 denies access"]);
    site.run("fs -ls s3a://no-bucket/a").failed(1, &["no such bucket"]);
    let run = site
        .run("streaming -input s3n://AKIA:very/private@bucket/a -output out")
        .failed(5, &["no credentials"]);
    assert!(!run.stderr.contains("private"));
}

#[test]
fn a_server_that_is_not_there_is_named() {
    let (site, nobody) = (Site::on_s3(), cluster("NOBODY"));
    site.run("timeout 20 $HOWDAH example sort hdfs://$CLUSTER_NOBODY/a out")
        .failed(5, &[&format!("no NameNode answers at {nobody}")]);
    site.run("AWS_ENDPOINT_URL=http://$CLUSTER_NOBODY timeout 20 $HOWDAH fs -ls $R")
        .failed(1, &[&format!("not answer at http://{nobody}")]);
    site.run("touch in; timeout 20 $HOWDAH example sort in out --master spark://$CLUSTER_NOBODY")
        .failed(1, &[&format!("master at {nobody}")]);
}

#[test]
fn cut_connections_are_outlived() {
    for (site, server, bytes) in
        [(Site::on_hdfs(), cluster("HDFS"), 300), (Site::on_s3(), cluster("S3"), 100_000)]
    {
        site.write_words("in", 6 << 20);
        let (relay, cuts) = flaky::relay(address(&server), bytes);
        let input = site.root.replace(address(&server), &relay);
        site.output(&format!(
            "fs -put in $R; example sort in here; AWS_ENDPOINT_URL=http://{relay} example sort {input}/in there; diff -r here there"
        ));
        assert!(cuts.load(Ordering::Relaxed) > 1);
    }
}

#[test]
fn a_namenode_that_lags_behind_the_blocks_is_waited_for() {
    let site = Site::on_hdfs();
    site.write_words("in", 300_000);
    // Blocks this small are written faster than the DataNode reports them.
    site.output("fs -D dfs.blocksize=4096 -put in $R; hadoop_fs -cat $R/in | cmp - in");
}

#[test]
fn a_script_without_site_files_still_finds_its_jobs_hdfs() {
    let site = Site::on_hdfs();
    let script = "echo a > in; d=/${R##*/}; $HOWDAH shim install home > /dev/null; home/bin/hadoop streaming -fs $CLUSTER_HDFS \\
        -input file://$PWD/in -output $d/out -reducer NONE -mapper \"hadoop fs -touchz $d/x hdfs://$d/y\" -cmdenv HADOOP_CONF_DIR=/none; fs -ls -C $R | wc -l";
    assert_eq!(site.output(script), "3\n");
}
