//! Jobs of awkward sizes under `--memory 256M`, which need 50 GB of disk. `sort` checks the output.

use super::contenders::*;
use crate::case::{Agreement, Case, Contender};
use crate::inputs::{GB, Input, KB, Shape};

pub(super) fn all() -> Vec<Case> {
    let case = |name, job, input, mut howdah: Contender, peer| {
        howdah.steps[0].0 = format!("ulimit -n 256; {} --memory 256M", howdah.steps[0].0);
        Case::new(name, job, input, [howdah.aiming(SMALL_PEAK), peer])
    };
    let sorted = |before: &str, keys: &str| {
        peer("sort", &format!("{before} | {}", sort(&format!("-S 256M {keys}"))), None)
    };
    let whole = |keys| sorted(r#"cat "$IN""#, keys);
    // 5,000 at a scale of 1.
    let reducers = format!(r#"{CATS} -numReduceTasks $(($(stat -c %s "$IN") / 200000))"#);
    vec![
        case(
            "limit-shuffle",
            "10 GB through the shuffle",
            Input::File(Shape::RandomKeys, 10.0 * GB),
            streaming(CATS),
            whole(""),
        ),
        case(
            "limit-one-key",
            "One key with 100 million values",
            Input::File(Shape::OneKey, GB),
            streaming(CATS),
            whole("-s -k1,1"),
        ),
        case(
            "limit-fold",
            "100 million distinct keys in a fold",
            Input::File(Shape::DistinctWords, 0.9 * GB),
            example(r#"wordcount "$IN""#),
            sorted(r#"sed 's/$/\t1/' "$IN""#, ""),
        ),
        case(
            "limit-files",
            "100,000 input files",
            Input::Files(Shape::RandomKeys, 100_000, KB),
            streaming(CATS),
            sorted(r#"find "$IN" -type f | xargs -n1 cat"#, ""),
        ),
        case(
            "limit-reducers",
            "1 GB to 5,000 reducers",
            Input::File(Shape::RandomKeys, GB),
            streaming(&reducers),
            whole("").agreeing(Agreement::AnyOrder),
        ),
    ]
}
