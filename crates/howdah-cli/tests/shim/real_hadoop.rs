//! Real Hadoop reads what we write, and we read what it writes. It lacks zstd without its native
//! library.

use std::fmt::Write;

use crate::sandbox::{Sandbox, read_tree};

const CODECS: [&str; 5] = ["GzipCodec", "DefaultCodec", "BZip2Codec", "SnappyCodec", "Lz4Codec"];
const SMALL_SPLITS: &str = "-D fs.local.block.size=400000";

/// Each layout's directory, the lines that go into it, and the options that write it.
fn layouts() -> Vec<(String, u64, String)> {
    let sequence = "-outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat";
    let mut layouts = vec![("sequence/plain".to_owned(), 200_000, sequence.to_owned())];
    for codec in CODECS {
        let compress = format!(
            "-D mapred.output.compress=true -D mapred.output.compression.codec=org.apache.hadoop.io.compress.{codec}"
        );
        layouts.push((format!("text/{codec}"), 200_000, compress.clone()));
        // Hadoop takes milliseconds to begin each bzip2 stream.
        for (kind, lines) in
            [("RECORD", if codec == "BZip2Codec" { 14_000 } else { 40_000 }), ("BLOCK", 200_000)]
        {
            let options = format!("{compress} -D mapred.output.compression.type={kind} {sequence}");
            layouts.push((format!("sequence/{codec}-{kind}"), lines, options));
        }
    }
    layouts
}

/// Sorted lines of a key and a value, which compress to about a third.
fn text(lines: u64) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    (0..lines).fold(String::new(), |mut text, number| {
        writeln!(text, "{number:08}\tcafé {} {}", random.u64(..), "ab".repeat(random.usize(..20)))
            .unwrap();
        text
    })
}

/// A job that writes `lines` lines into `directory`, with a key of `Text` and `options`.
fn writing(sandbox: &Sandbox, (directory, lines, options): &(String, u64, String)) -> String {
    sandbox.write(lines.to_string(), text(*lines));
    format!(
        "-D mapred.output.key.class=org.apache.hadoop.io.Text {options} -input {lines} -inputformat KeyValueTextInputFormat -output {directory}"
    )
}

/// A job that reads `directory` in small splits, and sorts its pairs into one part file of text.
fn reading(directory: &str) -> String {
    let format = if directory.starts_with("text") { "KeyValueText" } else { "SequenceFile" };
    format!(
        "{SMALL_SPLITS} -D mapred.output.key.class=org.apache.hadoop.io.Text -input {directory} -inputformat {format}InputFormat -output read/{directory}"
    )
}

/// Runs each job in turn, in one JVM.
fn hadoop(sandbox: &Sandbox, jobs: impl Iterator<Item = String>) {
    sandbox.write("Jobs.java", include_str!("Jobs.java"));
    sandbox.write("jobs", jobs.map(|job| job + "\n").collect::<String>());
    let jars = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/peers/hadoop");
    let java = format!("java -Djava.io.tmpdir=.. -cp '{jars}:{jars}/*' Jobs.java < jobs");
    sandbox.finish(&mut sandbox.shell(&java)).succeeded();
}

#[test]
#[ignore = "needs Java and Hadoop, which .ci/run installs"]
fn hadoop_reads_our_compressed_parts_and_sequence_files() {
    let sandbox = Sandbox::new();
    // With one reducer more than there are keys, a part is empty.
    let empty = layouts()
        .into_iter()
        .map(|(directory, _, options)| (directory + "-small", 1, options + " -numReduceTasks 2"));
    let layouts: Vec<_> = layouts().into_iter().chain(empty).collect();
    for layout in &layouts {
        sandbox.run(&writing(&sandbox, layout)).succeeded();
    }
    hadoop(&sandbox, layouts.iter().map(|(directory, ..)| reading(directory)));
    for (directory, lines, _) in &layouts {
        assert!(
            sandbox.read(&format!("read/{directory}/part-00000")) == text(*lines),
            "{directory}"
        );
    }
}

#[test]
#[ignore = "needs Java and Hadoop, which .ci/run installs"]
fn we_read_hadoops_in_the_same_splits() {
    let (sandbox, layouts) = (Sandbox::new(), layouts());
    let unsorted =
        |directory, reader| reading(directory).replace("read/", reader) + " -numReduceTasks 0";
    let writers = layouts.iter().map(|layout| writing(&sandbox, layout));
    hadoop(
        &sandbox,
        writers.chain(layouts.iter().map(|(directory, ..)| unsorted(directory, "theirs/"))),
    );
    for (directory, lines, _) in &layouts {
        let run = sandbox.run(&reading(directory)).succeeded();
        assert!(
            sandbox.read(&format!("read/{directory}/part-00000")) == text(*lines),
            "{directory}"
        );
        let is_split = directory.starts_with("sequence") || directory.contains("BZip2");
        assert_eq!(
            run.counter("Job Counters ", "Launched map tasks") > Some(2),
            is_split,
            "{directory}"
        );

        sandbox.run(&unsorted(directory, "ours/")).succeeded();
        let [ours, mut theirs] =
            ["ours", "theirs"].map(|reader| read_tree(&sandbox.path(reader).join(directory)));
        theirs.retain(|name, _| name.extension().is_none());
        assert!(ours == theirs, "{directory}");
    }
}

#[test]
#[ignore = "needs Java and Hadoop, which .ci/run installs"]
fn xml_records_fall_into_hadoops_splits_amid_partial_marks() {
    const PIECES: [&str; 10] =
        ["<page>", "</page>", "<pa", "</pa", "<", "ge>", "\n", " ", "é", "x"];
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    let pieces: String = (0..20_000).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
    sandbox.write("pages.xml", pieces + "  </page>");
    let job = |output| {
        format!(
            "-D fs.local.block.size=4001 -input pages.xml -output {output} -mapper cat -numReduceTasks 0 \
             -inputreader StreamXmlRecordReader,begin=<page>,end=</page>"
        )
    };
    hadoop(&sandbox, [job("theirs")].into_iter());
    sandbox.run(&job("ours").replace('<', r"\<").replace('>', r"\>")).succeeded();
    let [ours, mut theirs] = ["ours", "theirs"].map(|name| read_tree(&sandbox.path(name)));
    theirs.retain(|name, _| name.extension().is_none());
    assert!(theirs.len() > 10);
    assert!(ours == theirs);
}
