//! The bundled word count on real text, against a pipeline that shares no code with it.

use std::path::Path;

use crate::report::word_count;
use crate::sandbox::Sandbox;

/// Counts the words of stdin. A final line end keeps the files' words apart.
const PIPELINE: &str = r#"export LC_ALL=C; tr -s ' \t\n\v\f\r' '\n' | grep -av '^$' | sort | uniq -c |
    sed -E 's/^ *([0-9]+) (.*)/\2\t\1/' > expected"#;

fn assert_counts_agree(sandbox: &Sandbox, print_input: &str, least_words: i64) {
    sandbox.finish(&mut sandbox.shell(&format!("{print_input} | ({PIPELINE})"))).succeeded();
    let job =
        "-Dmapred.reduce.tasks=1 -input real -output counts -mapper mapper.py -reducer reducer.py";
    assert!(sandbox.run(job).succeeded().framework("Map output records") > least_words);
    let read = |name| std::fs::read(sandbox.path(name)).unwrap();
    assert!(read("counts/part-00000") == read("expected"));
}

#[test]
fn the_modules_of_pythons_standard_library() {
    let sandbox = word_count();
    let gather = r#"mkdir real && cp "$(python3 -c 'import os; print(os.path.dirname(os.__file__))')"/[!_]*.py real"#;
    sandbox.finish(&mut sandbox.shell(gather)).succeeded();
    assert_counts_agree(&sandbox, "for file in real/*; do cat $file; echo; done", 100_000);
}

#[test]
#[ignore = "needs Debian's dict-gcide, which .ci/run installs"]
fn a_gzipped_dictionary_that_is_not_all_utf8() {
    let sandbox = word_count();
    sandbox.write(
        "real/gcide.gz",
        std::fs::read(Path::new("/usr/share/dictd/gcide.dict.dz")).unwrap(),
    );
    assert_counts_agree(&sandbox, "gzip -dc real/gcide.gz", 5_000_000);
    assert!(std::fs::read_to_string(sandbox.path("counts/part-00000")).is_err());
}
