//! Formats, codecs and binary protocols, beyond the recorded cases.

use std::fmt::Write;

use crate::sandbox::{Sandbox, read_tree};

const BY_KEY: &str = "-outputformat nicknack.MultipleValueOutputFormat";

fn numbered(count: u64) -> String {
    (0..count).fold(String::new(), |mut text, number| {
        writeln!(text, "{number:07}\t{}", number.wrapping_mul(0x9e37_79b9_7f4a_7c15)).unwrap();
        text
    })
}

#[test]
fn every_codec_and_layout_reads_back_in_splits_and_does_not_depend_on_the_cores() {
    let text = numbered(120_000);
    let sandbox = Sandbox::with(&[("in", &text)]);
    for codec in ["gzip", "deflate", "bzip2", "zstd", "snappy", "lz4"] {
        for (written, read) in
            [("TextOutputFormat", "KeyValueText"), ("SequenceFileOutputFormat", "SequenceFile")]
        {
            let job = format!(
                "-input in -mapper cat --compress {codec} -outputformat {written} --overwrite"
            );
            sandbox.run(&format!("{job} -output a --jobs 1")).succeeded();
            sandbox
                .run(&format!("{job} -output b --jobs 4 -D fs.local.block.size=999999"))
                .succeeded();
            assert!(
                read_tree(&sandbox.path("a")) == read_tree(&sandbox.path("b")),
                "{codec} {written}"
            );
            let back = format!(
                "-input a -inputformat {read}InputFormat -D mapred.map.tasks=5 -output out --overwrite"
            );
            let maps =
                sandbox.run(&back).succeeded().counter("Job Counters ", "Launched map tasks");
            assert_eq!(maps, Some(if read == "SequenceFile" || codec == "bzip2" { 5 } else { 1 }));
            assert!(sandbox.read("out/part-00000") == text, "{codec} {written}");
        }
    }
}

#[test]
fn a_file_in_another_format_than_the_job_reads_is_named() {
    let sandbox = Sandbox::with(&[("text", "SEQUEL\n")]);
    sandbox.write("frame.lz4", b"\x04\x22\x4d\x18\x64\x40\xa7\0\0\0\0");
    sandbox.write("lines.gz", crate::inputs::gzip(b"a\n"));
    sandbox
        .run("-input text -mapper cat -outputformat SequenceFileOutputFormat -output seq")
        .succeeded();
    for (arguments, code, texts) in [
        ("-input seq", 1, ["seq/part-00000", "-inputformat SequenceFileAsTextInputFormat"]),
        (
            "-input text -inputformat SequenceFileInputFormat",
            1,
            ["input text", "not a sequence file"],
        ),
        ("-input frame.lz4", 1, ["frame.lz4", "lz4 -d"]),
        ("-input lines.gz -inputformat NLineInputFormat", 1, ["lines.gz", "decompress it"]),
        (
            "-input text,seq -inputformat AutoInputFormat",
            1,
            ["(LongWritable, Text)", "seq/part-00000 holds (Text, Text)"],
        ),
    ] {
        sandbox.run(&format!("{arguments} -output out")).failed(code, &texts);
    }
    assert_eq!(
        sandbox.result_of("-input text,seq -inputformat AutoInputFormat -mapper cat"),
        "0\tSEQUEL\nSEQUEL\t\n"
    );
}

#[test]
fn keys_choose_directories() {
    let sandbox = Sandbox::with(&[("in", "a\t1\tx\nb/c\t2\na/\t3\n")]);
    for _ in 0..2 {
        sandbox
            .run(&format!("-input in -output out --overwrite -mapper cat -reducer NONE {BY_KEY}"))
            .succeeded();
    }
    let files: Vec<_> = read_tree(&sandbox.path("out"))
        .into_iter()
        .map(|(name, bytes)| format!("{}={}", name.display(), bytes.escape_ascii()))
        .collect();
    assert_eq!(files, ["_SUCCESS=", r"a/part-00000=1\tx\n3\n", r"b/c/part-00000=2\n"]);
    sandbox
        .run(
            "-input in -output kept -mapper cat -outputformat oddjob.MultipleTextOutputFormatByKey",
        )
        .succeeded();
    assert_eq!(sandbox.read("kept/b/c/part-00000"), "b/c\t2\n");
}

#[test]
fn more_keys_than_open_files_each_get_one_stream() {
    let line = |number: u32| format!("{}\t{number:0>200}\n", number % 300);
    let sandbox = Sandbox::with(&[("in", &(0..45_000).map(line).collect::<String>())]);
    let job = format!(
        "ulimit -n 64; $HOWDAH streaming -input in -output out -mapper cat -reducer NONE {BY_KEY} --compress deflate"
    );
    sandbox.finish(&mut sandbox.shell(&job)).succeeded();
    let files = read_tree(&sandbox.path("out"));
    let stored = &files[std::path::Path::new("7/part-00000.deflate")];
    let text = std::io::read_to_string(flate2::read::ZlibDecoder::new(&stored[..])).unwrap();
    assert!(
        text == (7..45_000)
            .step_by(300)
            .map(|number| line(number)[2..].to_owned())
            .collect::<String>()
    );
    assert_eq!(files.len(), 301);
}

#[test]
fn a_key_never_leads_outside_the_output() {
    let sandbox = Sandbox::new();
    for key in [
        "..",
        "../../../beside",
        "a/../../../../beside",
        &sandbox.path("beside").display().to_string(),
        "",
        "_SUCCESS",
    ] {
        sandbox.write("in", format!("fine\t1\n{key}\t2\n"));
        sandbox
            .run(&format!("-input in -output out -mapper cat {BY_KEY}"))
            .failed(1, &[&format!("the key `{key}`")]);
        assert_eq!(sandbox.list("."), ["in"]);
    }
}

#[test]
fn a_manifest_lists_the_input_however_it_was_saved() {
    let sandbox = Sandbox::with(&[
        ("a, b", "k\t1\n"),
        ("d/x", "k\t2\n"),
        ("d/_y", "k\tno\n"),
        ("e.txt", "k\t3\n"),
    ]);
    sandbox.write(
        "list",
        format!("\u{feff}a, b \r\n\r\nfile://{}\r\n*.txt", sandbox.path("d").display()),
    );
    let job = "-input list -inputformat nicknack.ManifestTextInputFormat -mapper cat";
    assert_eq!(sandbox.result_of(job), "k\t1\nk\t2\nk\t3\n");
    sandbox.write("list", "d\ngone\n");
    sandbox
        .run(&format!("{job} -output x"))
        .failed(5, &["line 2 of the manifest list", "input gone"]);
}

#[test]
fn binary_pairs_may_be_larger_than_a_pipe_but_must_be_whole() {
    let sandbox = Sandbox::with(&[("in", &format!("{}\r\nb\n", "a".repeat(3_000_000)))]);
    assert!(
        sandbox
            .result_of("-input in -io typedbytes -mapper cat -reducer cat")
            .ends_with("aa\n3000002\tb\n")
    );
    for (io, mapper, text) in [
        ("typedbytes", "head -c 99", "ends inside a pair, after 99 bytes"),
        ("rawbytes", "head -c 12", "ends inside a pair"),
        ("typedbytes", "printf \\013", "11 is no code"),
        ("rawbytes", "echo text", "is this text?"),
    ] {
        sandbox
            .run(&format!("-input in -output x -io {io} -mapper '{mapper}'"))
            .failed(1, &[mapper, text]);
    }
}

#[test]
fn dumptb_and_loadtb_carry_typed_bytes_in_and_out() {
    let sandbox = Sandbox::with(&[("d/a", "x\n"), ("d/b", "yz\n"), ("d/_SUCCESS", "")]);
    let script = "h() { $HOWDAH streaming \"$@\"; }; h dumptb d | tee first | h loadtb new/seq && h dumptb 'n*/seq' | cmp - first";
    sandbox.finish(&mut sandbox.shell(script)).succeeded();
    assert_eq!(
        sandbox.read("first"),
        "\x04\0\0\0\0\0\0\0\0\x07\0\0\0\x01x\x04\0\0\0\0\0\0\0\0\x07\0\0\0\x02yz"
    );
    assert_eq!(
        sandbox.result_of("-input new -inputformat AutoInputFormat -io typedbytes -mapper cat"),
        "0\tx\n0\tyz\n"
    );
    sandbox.run("loadtb new/seq < first").failed(1, &["new/seq", "exists"]);
    sandbox.run("loadtb new/cut < <(head -c 20 first)").failed(1, &["ends inside a pair"]);
    assert_eq!(sandbox.list("new"), ["seq"]);
}

#[test]
fn an_empty_bzip2_file_has_no_lines() {
    let sandbox = Sandbox::with(&[("in/a", "a\n"), ("in/b.bz2", "")]);
    assert_eq!(sandbox.result_of("-input in -mapper cat"), "a\t\n");
}

#[test]
fn a_keyed_job_does_not_overwrite_the_outputs_of_others() {
    let sandbox = Sandbox::with(&[("in", "a\tb\n"), ("out/2020/run/_SUCCESS", "")]);
    let job =
        "-input in -output out --overwrite -mapper cat -outputformat MultipleValueOutputFormat";
    sandbox.run(job).failed(5, &["out/2020/run is another job's output"]);
}
