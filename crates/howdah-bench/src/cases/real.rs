//! Debian's Linux sources: their C files, as a tree and as one file.

use super::contenders::*;
use crate::case::{CORES, Case};
use crate::inputs::Input;

pub(super) const TREE: Input = Input::Fetched("peers/linux/tree");
const WHOLE: Input = Input::Fetched("peers/linux/whole.c");

const RECURSIVE: &str = "-D mapreduce.input.fileinputformat.input.dir.recursive=true";

pub(super) fn all() -> Vec<Case> {
    let sorting = [
        streaming(CATS),
        example(r#"sort "$IN""#),
        peer("sort", &sort(r#"-s -k1,1 "$IN""#), TWICE),
        hadoop(CATS),
    ];
    let count = format!(
        r#"find "$IN" -type f | parallel -X -j{} -q {AWK_COUNT} | {AWK_ADD} | {}"#,
        *CORES,
        sort("-k1,1")
    );
    let in_tree =
        [example(&format!(r#"wordcount "$IN" {RECURSIVE}"#)), peer("mawk", &count, TWICE)];
    vec![
        Case::new("linux-sort", "Sort the one file", WHOLE, sorting)
            .and(dataframes(r#"sort-lines "$IN""#, TWICE)),
        Case::new("linux-words", "Count its words", WHOLE, [example(r#"wordcount "$IN""#)])
            .and(word_counters("code-words", TWICE)),
        Case::new("linux-tree-words", "The same in the tree", TREE, in_tree).beside("linux-words"),
        grep("linux-grep", "Count what `CONFIG_\\w+` matches", WHOLE, r"CONFIG_\w+"),
        grep("linux-tree-grep", "The same in the tree", TREE, r"CONFIG_\w+"),
        grep("linux-grep-often", "What `0x[0-9a-f]+` matches", WHOLE, "0x[0-9a-f]+"),
        regex_mapper(),
    ]
}

fn grep(name: &str, job: &str, input: Input, pattern: &str) -> Case {
    let count = r#"mawk '{n[$0]++} END {for (w in n) print n[w] "\t" w}'"#;
    let pipeline =
        format!(r#"rg -oIN --no-ignore '{pattern}' "$IN" | {count} | {}"#, sort("-k1,1nr -k2"));
    let howdah = example(&format!(r#"grep "$IN" --pattern '{pattern}' {RECURSIVE}"#));
    Case::new(name, job, input, [howdah, peer("ripgrep", &pipeline, TWICE)])
}

fn regex_mapper() -> Case {
    let classes = "-mapper RegexMapper -combiner LongSumReducer -reducer LongSumReducer";
    let howdah = streaming(&format!(r"-D 'mapreduce.mapper.regex=CONFIG_\w+' {classes}"));
    let pipeline = format!(r#"rg -oIN 'CONFIG_\w+' "$IN" | {AWK_COUNT} | {}"#, sort("-k1,1"));
    let contenders = [howdah, peer("ripgrep", &pipeline, TWICE)];
    Case::new("linux-regex", "linux-grep with `RegexMapper`", WHOLE, contenders)
}
