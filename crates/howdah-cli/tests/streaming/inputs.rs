//! Which files are read, in which order, and what is refused.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::sandbox::Sandbox;

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn values_come_by_argument_then_name_then_position() {
    let sandbox = Sandbox::with(&[
        ("z", "k\t1\n"),
        ("d/a", "k\t2\n"),
        ("d/b", "k\t3\nk\t4\nk\t5\n"),
        ("a", "k\t6\n"),
    ]);
    let result = sandbox.result_of("-input z -input d,a -mapper cat -D fs.local.block.size=4");
    assert_eq!(result, "k\t1\nk\t2\nk\t3\nk\t4\nk\t5\nk\t6\n");
}

#[test]
fn a_tree_is_read_in_the_order_of_its_paths_however_wide_it_is() {
    let sandbox = Sandbox::with(&[("d/0", "k\tfirst\n"), ("elsewhere/deep/f", "k\tlinked\n")]);
    let mut expected = "k\tfirst\nk\tlinked\n".to_owned();
    for name in (100..400).flat_map(|own| ["a", "b/c", "d"].map(|inside| format!("{own}/{inside}")))
    {
        sandbox.write(format!("d/{name}"), format!("k\t{name}\n"));
        expected += &format!("k\t{name}\n");
    }
    let link = |to, name: &str| std::os::unix::fs::symlink(to, sandbox.path(name)).unwrap();
    link("../elsewhere", "d/00");
    let job = "-input d -inputformat KeyValueTextInputFormat \
               -D mapreduce.input.fileinputformat.input.dir.recursive=true";
    assert_eq!(sandbox.result_of(job), expected);

    (100..400).for_each(|name| link("..", &format!("d/{name}/up")));
    sandbox.run(&format!("{job} -output never")).failed(5, &["d/100/up is a link to a directory"]);
}

#[test]
fn the_job_may_ask_for_more_maps() {
    let sandbox = Sandbox::with(&[("in", &"123456789\n".repeat(30))]);
    assert_eq!(sandbox.result_of("-input in -mapper 'wc -l'"), "30\t\n");
    assert_eq!(
        sandbox.result_of("-input in -mapper 'wc -l' -D mapred.map.tasks=3"),
        "10\t\n11\t\n9\t\n"
    );
}

#[test]
fn odd_names_are_read() {
    let sandbox = Sandbox::with(&[("data[1].txt", "a\n"), ("d/{", "b\n")]);
    sandbox.write(OsStr::from_bytes(b"d/caf\xe9"), "c\n");
    sandbox.write("d/e.GZ", gzip(b"d\n"));
    let result = sandbox.result_of("-input 'data[1].txt' -input file://$PWD/d/'*' -mapper cat");
    assert_eq!(result, "a\t\nb\t\nc\t\nd\t\n");
}

#[test]
fn what_cannot_be_read_has_hadoops_status() {
    let sandbox = Sandbox::with(&[("d/sub/a", ""), ("a.lzo", "")]);
    for (input, text) in [
        ("gone", "input gone: no such file"),
        ("'*.csv'", "no file matches"),
        ("d", "input.dir.recursive=true"),
        ("/dev/null", "a pipe or a device"),
        ("a.lzo", "LZO is not supported"),
    ] {
        sandbox.run(&format!("-input {input} -mapper cat -output out")).failed(5, &[text]);
    }
}

#[test]
fn damage_is_found_even_if_the_mapper_stops_early() {
    let sandbox = Sandbox::new();
    let whole = gzip("a line\n".repeat(500_000).as_bytes());
    sandbox.write("cut.gz", &whole[..whole.len() - 3]);
    sandbox.write("empty.gz", "");
    sandbox.write("whole.gz", &whole);
    for mapper in ["cat", "head -n 1", r#"sh -c "cat; exit 1""#] {
        for input in ["cut.gz", "empty.gz"] {
            let run = sandbox.run(&format!("-input {input} -mapper '{mapper}' -output out"));
            run.failed(1, &[&format!("cannot read input {input}")]);
        }
    }
    let run = sandbox.run("-input whole.gz -mapper 'head -n 1' -output out").succeeded();
    assert_eq!(run.framework("Map input records"), 500_000);
}

#[test]
fn utf16_reads_as_its_twin_unless_it_is_malformed() {
    let (sandbox, text) = (Sandbox::new(), "\u{feff}é\u{a0a}\t1\r\n😀\t2\r\n".repeat(3000));
    sandbox.write("twin", &text);
    let expected = sandbox.result_of("-input twin -mapper cat");
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes: Vec<u8> = text.encode_utf16().flat_map(order).collect();
        sandbox.write("export.txt", &bytes);
        sandbox.finish(&mut sandbox.shell("gzip -kf export.txt")).succeeded();
        for input in ["export.txt", "export.txt.gz"] {
            let job = format!("-input {input} -mapper cat -D mapreduce.job.maps=7");
            assert!(sandbox.result_of(&job) == expected, "{input}");
        }
        for end in [bytes.len() - 1, bytes.len() - 10] {
            sandbox.write("cut.txt", &bytes[..end]);
            sandbox.run("-input cut.txt -output x").failed(1, &["cut.txt", "UTF-16"]);
        }
    }
}

#[test]
fn each_codecs_output_is_refused_under_a_plain_name() {
    let sandbox = Sandbox::with(&[("in", &"x\u{1}key\tvalue\n".repeat(1000))]);
    for codec in ["gzip", "deflate", "bzip2", "zstd", "snappy", "lz4"] {
        let script = format!(
            "$HOWDAH streaming -input in -output {codec} -mapper cat --compress {codec} && cp {codec}/part* x.txt"
        );
        sandbox.finish(&mut sandbox.shell(&script)).succeeded();
        sandbox.run("-input x.txt -output out").failed(1, &["x.txt", "not plain text"]);
    }
}
