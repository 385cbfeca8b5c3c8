//! What each example makes of its sample, and of input that is odd or wrong.

use crate::Sandbox;

#[test]
fn wordcount_counts_words_and_watched_ones() {
    let sandbox = Sandbox::with(&[("in", "Hello You\nHello Me\n"), ("empty", "")]);
    let (run, output) =
        sandbox.output_of("wordcount in", "--watch Hello --watch Absent --watch Hello");
    assert_eq!(output, "Hello\t2\nMe\t1\nYou\t1\n");
    assert_eq!(
        ["Hello", "Absent"].map(|word| run.counter("Sensitive Words", word)),
        [Some(2), Some(0)]
    );
    let counts =
        ["Map input records", "Map output records", "Reduce input groups", "Reduce output records"];
    assert_eq!(counts.map(|name| run.framework(name)), [2, 4, 3, 3]);
    assert_eq!(sandbox.list("out"), ["_SUCCESS", "part-00000"]);
    assert_eq!(sandbox.output_of("wordcount empty", "").1, "");
}

#[test]
fn wordcount_gives_the_parts_of_the_streaming_job() {
    let sandbox = Sandbox::with_samples();
    let job = "-mapper examples/wordcount/mapper.py -reducer examples/wordcount/reducer.py";
    sandbox
        .run(&format!("-input examples/wordcount/books -output piped -numReduceTasks 3 {job}"))
        .succeeded();
    sandbox.output_of("wordcount examples/wordcount/books", "-numReduceTasks 3");
    assert_eq!(crate::read_tree(&sandbox.path("out")), crate::read_tree(&sandbox.path("piped")));
}

#[test]
fn max_temperature_counts_what_it_leaves_out() {
    let sandbox = Sandbox::with_samples();
    sandbox.write("junk", "year,reading\n\n");
    let (run, output) = sandbox.output_of("max-temperature examples/max-temperature,junk", "");
    assert_eq!(output, "1949\t111\n1950\t22\n");
    let skipped = ["Missing", "BadQuality", "Malformed"].map(|name| run.counter("Skipped", name));
    assert_eq!(skipped, [Some(1), Some(1), Some(2)]);
}

#[test]
fn log_filter_keeps_four_fields_whatever_the_padding() {
    let (run, output) = Sandbox::with_samples().output_of("log-filter examples/log-filter", "");
    let expected = "Apr 9 23:58:01 74:E5:0B:04:28:F2\nApr 15 10:04:42 14:7D:C5:9E:84\nApr 15 10:04:52 74:E5:0B:04:28:F2\n";
    assert_eq!((output.as_str(), run.counter("Counter", "LINESKIP")), (expected, Some(1)));
}

#[test]
fn sort_equals_a_stable_gnu_sort_across_parts() {
    let sandbox = Sandbox::new();
    let mut random = fastrand::Rng::with_seed(9);
    let byte = |_| b"aab\t\t\n \x01\xff"[random.usize(..9)];
    sandbox.write("in", (0..600_000).map(byte).collect::<Vec<_>>());
    for options in ["", "--reducers 4 --memory 1M -D fs.local.block.size=100000"] {
        sandbox.output_of("sort in", options);
        let compare = r"LC_ALL=C sort -s -t $'\t' -k1,1 in | cmp - <(cat out/part-*)";
        sandbox.finish(&mut sandbox.shell(compare)).succeeded();
    }
    assert!((1..4).all(
        |part| sandbox.path(format!("out/part-0000{part}")).metadata().unwrap().len() > 50_000
    ));
}

#[test]
fn sum_is_exact() {
    let sandbox = Sandbox::with_samples();
    assert_eq!(
        sandbox.output_of("sum examples/sum", "").1,
        "rice\t9223372036854775808\nsalt\t-4\ntea\t0.3\n"
    );
    let huge = "9".repeat(50);
    sandbox.write(
        "in",
        format!("a\t{huge}\n\"b\t9007199254740993\n\"b\t0.5\na\t+1\nc\t1.50\nc\t-15e-1\nd\t2e2\n"),
    );
    let expected = format!("\"b\t9007199254740993.5\na\t1{}\nc\t0\nd\t200\n", "0".repeat(50));
    assert_eq!(sandbox.output_of("sum in", "").1, expected);
}

#[test]
fn sum_reads_a_table_as_a_spreadsheet_saves_it() {
    let text =
        "\u{feff}Sales;\r\n;\r\nItem;Sold\r\ntea;1,5\r\n\r\n\"two\nlines\";2\r\ntea;0,25\r\n";
    let sandbox = Sandbox::with(&[("in", text)]);
    let (run, output) = sandbox.output_of("sum in", "");
    assert_eq!(output, "tea\t1.75\n\"two\nlines\"\t2\n");
    assert!(
        run.stderr
            .contains("note: in: took its first row as a title and `Item, Sold` as its header")
    );
    let skipped = ["Title rows", "Header rows", "Blank rows"]
        .map(|name| run.counter("Rows without data", name));
    assert_eq!(skipped, [Some(1), Some(1), Some(2)]);
}

#[test]
fn the_files_of_one_input_are_read_alike() {
    let sandbox =
        Sandbox::with(&[("in/a", "item;sold;\ntea;1,5;\n"), ("in/b", "Sold;Item\n1,250;tea\n")]);
    assert_eq!(sandbox.output_of("sum in", "").1, "tea\t2.75\n");
    // The point may set off thousands.
    sandbox.write("in/c", "tea;1.234\n");
    sandbox.example("sum in other").failed(1, &["is not a valid Number"]);
}

#[test]
fn pagerank_reads_lists_and_reversed_columns() {
    let sandbox = Sandbox::with(&[("in", "a,b\na,c\nb,c\n")]);
    let expected = sandbox.output_of("pagerank in", "").1;
    for (text, options) in [
        ("a\tb,c\nb\tc\nc\n", "--lists yes"),
        ("a: b c\nb: c\n", "--lists yes"),
        ("Target,Source\nb,a\nc,a\nc,b\n", ""),
    ] {
        sandbox.write("in", text);
        assert_eq!(sandbox.output_of("pagerank in", options).1, expected, "{text:?}");
    }
}

#[test]
fn grep_finds_in_many_lines_at_once_what_it_would_in_each() {
    let text = "ab one\nx AB\nsinging ab\n\nab\nend ab";
    for text in [text.to_owned() + "\n", text.replace('\n', "\r\n"), format!("\u{feff}{text}")] {
        let sandbox = Sandbox::with(&[("in", &text)]);
        for (pattern, expected) in [
            ("^ab", "2\tab\n"),
            (r"ab\z", "3\tab\n"),
            ("(?i)ab$", "3\tab\n1\tAB\n"),
            (r"\w+ing\b", "1\tsinging\n"),
            (r"one\s*x?", "1\tone\n"),
            (r"one\nx", ""),
        ] {
            let (run, output) = sandbox.output_of("grep in", &format!("--pattern '{pattern}'"));
            assert_eq!(output, expected, "{pattern} in {text:?}");
            assert_eq!(run.framework("Map input records"), 6);
        }
    }
}

#[test]
fn grep_lists_matches_by_count() {
    let sandbox = Sandbox::with(&[("in", "id=7 id=12\nid=12 x --files\nid=3 id=12 id=7\n")]);
    assert_eq!(sandbox.output_of("grep in", "--pattern 'x*'").1, "1\tx\n");
    assert_eq!(sandbox.output_of("grep in", "--pattern -files -jobs 1").1, "1\t-files\n");
    assert_eq!(
        sandbox.output_of("grep in", r"--pattern 'id=\d+'").1,
        "3\tid=12\n2\tid=7\n1\tid=3\n"
    );
    assert_eq!(
        sandbox.output_of("grep in", r"--pattern 'id=(\d)' --group 1 --reducers 2").1,
        "3\t1\n2\t7\n1\t3\n"
    );
}

#[test]
fn join_gives_the_same_at_the_reducer_and_from_the_cache() {
    let sandbox = Sandbox::with_samples();
    sandbox.write("more", "2\tGalle\n4\tPune\n4\tGoa\n");
    for how in ["", "--cached"] {
        let options = format!("--with examples/join/customers.csv,more {how}");
        let (run, output) = sandbox.output_of("join examples/join/orders.csv", &options);
        let expected = "1\trice, brown\t12.00\tJaipur\n\
            2\ttea\t3.50\tKandy\n2\ttea\t3.50\tGalle\n2\tsalt\t0.80\tKandy\n2\tsalt\t0.80\tGalle\n";
        assert_eq!(output, expected);
        let rows = ["Input", "With", "UnmatchedInput", "UnmatchedWith"]
            .map(|name| run.counter("Rows", name));
        assert_eq!(rows, [4, 6, 1, 3].map(Some));
    }
}

#[test]
fn pagerank_settles_on_a_graph_whose_ranks_are_known() {
    // With c a dead end: a = c/3 and b = c/3 + a/2 at full damping, so they stand as 2 : 3 : 6.
    let sandbox = Sandbox::with(&[("in", "source,target\na,b\na,c\nb,c\na,b\n")]);
    let (run, output) = sandbox.output_of("pagerank in", "--damping 1");
    let ranks = output.lines().map(|line| line.split_once('\t').unwrap());
    let elevenths: Vec<_> = ranks
        .map(|(page, rank)| format!("{page}{:.6}", 11.0 * rank.parse::<f64>().unwrap()))
        .collect();
    assert_eq!(elevenths, ["a2.000000", "b3.000000", "c6.000000"]);
    assert_eq!(run.counter("Graph", "RepeatedLinks"), Some(1));
}

#[test]
fn project_takes_dense_sparse_and_labelled_rows() {
    let sandbox = Sandbox::with_samples();
    let matrix = "--matrix examples/project/matrix.npy";
    let output = sandbox.output_of("project examples/project/rows.tsv", matrix).1;
    assert_eq!(output, "a\t2.5\t-4.0\nb\t0.25\t-2.0\nc\t2.0\t-8.0\n");
    for (text, options, labels) in [
        ("1 2 3\n0 0 4\n", "", ["", ""]),
        ("x;y;z\n1,0;2;3\n0;0;4\n", "", ["", ""]),
        ("0:1 1:2 2:3\n2:4\n", "", ["", ""]),
        ("8\t2:4\n7\t1,2,3\n", "", ["7\t", "8\t"]),
        ("7 0:1 1:2 2:3\n8 2:4\n", "", ["7\t", "8\t"]),
        (",x,y,z\n7,1,2,3,\n8,0,0,4,\n", "", ["7\t", "8\t"]),
        ("7,1,2,3\n8,0,0,4\n", "--labelled", ["7\t", "8\t"]),
    ] {
        sandbox.write("in", text);
        let output = sandbox.output_of("project in", &format!("{matrix} {options}")).1;
        assert_eq!(output, format!("{}2.5\t-4.0\n{}2.0\t-8.0\n", labels[0], labels[1]), "{text:?}");
    }
}

#[test]
fn pca_finds_the_axes_of_its_sample() {
    let sandbox = Sandbox::with_samples();
    let (_, output) = sandbox.output_of("pca examples/pca", "--components 2 > variance");
    let rounded = |text: &str| -> Vec<String> {
        text.split_whitespace()
            .filter_map(|word| word.parse::<f64>().ok())
            .map(|x| format!("{:.3}", x + 1e-9))
            .collect()
    };
    // The axes are (1, 2, 0) / √5 and (0, 0, 1).
    assert_eq!(rounded(&output), rounded("4.472 0  -4.472 0  2.236 -1  -2.236 -1  0 2"));
    assert_eq!(rounded(&sandbox.read("variance")), rounded("1 12.5 0.893  2 1.5 0.107"));
}

#[test]
fn bad_input_is_named_and_leaves_no_output() {
    let sandbox = Sandbox::with_samples();
    let project = "project --matrix examples/project/matrix.npy";
    for (job, text, messages) in [
        ("max-temperature", "1950,22\n", &["no line of in is an NCDC record"][..]),
        ("log-filter", "too short\n", &["no line of in has the seven"]),
        ("sum", "", &["in has no row"]),
        ("sum", "key\tvalue\n\n", &["in has no row"]),
        ("sum", "a\t1\nb\t1,234\n", &["field 2: `1,234` is not a valid Number", "in, line 2"]),
        ("sum", "a\t1\nb\t1e99999999\n", &["past 1e±10000"]),
        (
            "sum",
            "a,1\nb,2\nc\n",
            &["2 fields are needed between `,`, but this row has 1", "line 3"],
        ),
        ("grep --pattern '('", "", &["--pattern", "unclosed group"]),
        ("grep --pattern a --group 1", "", &["has no group 1"]),
        ("join --with examples/join/orders.csv", "\n", &["in has no rows"]),
        ("pagerank", "a,b,1\n", &["2 fields are needed"]),
        ("pagerank", "a\tb,c\nb\ta\n", &["add --lists yes"]),
        ("sum", "a\t12x\nb\t1\n", &["`12x` is not", "line 1"]),
        ("pca", "1,5\t2,5\n3,1\t4,7\n", &["is not a valid f64"]),
        ("pagerank --max-steps 2", "a,b\n", &["not settled after 2 steps"]),
        (project, "1,2,3\n1,2,3,4\n", &["4 numbers where 3 are needed", "--labelled", "line 2"]),
        (project, "1:1 3:1\n", &["index 3 is past the last of 3 columns"]),
        (project, "1,2,3\n1,nan,3\n", &["holds NaN", "line 2"]),
        ("project --matrix in", "1,2\n", &["--matrix in is not a whole, two-dimensional .npy"]),
        ("pca", "1,2\n", &["fewer than two rows"]),
        ("pca", "1,2\n3,4\n5\n", &["1 numbers where 2 are needed", "line 3"]),
        ("pca", "0:1\n99999:1\n", &["limit of 4096 columns"]),
        ("pca --components 3", "1,2\n3,5\n", &["from 1 to 2"]),
    ] {
        sandbox.write("in", text);
        sandbox.example(&format!("{job} in out")).failed(1, messages);
        assert!(!sandbox.path("out").exists());
    }
}
