//! Jobs of awkward sizes under `--memory 256M`. The peers are there to check the output.

use super::{Case, Contender, Order, SMALL_PEAK};
use crate::inputs::Input;

/// Their names start so. They need 50 GB of disk, and so run only if they are named.
pub(crate) const PREFIX: &str = "limit-";

pub(super) fn all(cores: usize) -> Vec<Case> {
    let case = |name, input, job: &str, peer: Contender| {
        let command = format!(r#"ulimit -n 256; "$HOWDAH" {job} --memory 256M"#);
        let contenders = vec![Contender::new("Howdah", command, Some(SMALL_PEAK)), peer];
        Case { name, input, preparation: Vec::new(), repeats: 1, contenders }
    };
    let streaming =
        |rest: &str| format!(r#"streaming -input "$IN" -output "$OUT" -mapper cat {rest}"#);
    let sort = format!("LC_ALL=C sort --parallel={cores} -S 256M");
    let sorted = |before: &str, after: &str| {
        Contender::pipeline("`sort -S 256M`", &format!("{before} | {sort} {after}"), None)
    };
    let whole = || sorted(r#"cat "$IN""#, "");
    // 5,000 at a scale of 1.
    let reducers = r#"-reducer cat -numReduceTasks $(($(stat -c %s "$IN") / 200000))"#;
    vec![
        case("limit-shuffle", Input::MostRandomKeys, &streaming("-reducer cat"), whole()),
        case(
            "limit-one-key",
            Input::OneKey,
            &streaming("-reducer cat"),
            sorted(r#"cat "$IN""#, "-s -k1,1"),
        ),
        case(
            "limit-fold",
            Input::DistinctWords,
            r#"example wordcount "$IN" "$OUT""#,
            sorted(r#"sed 's/$/\t1/' "$IN""#, ""),
        ),
        case(
            "limit-files",
            Input::MostFiles,
            &streaming("-reducer cat"),
            sorted(r#"find "$IN" -type f | xargs -n1 cat"#, ""),
        ),
        case(
            "limit-reducers",
            Input::RandomKeys,
            &streaming(reducers),
            Contender { order: Order::Any, ..whole() },
        ),
    ]
}
