//! Streaming jobs with scripts, stock classes and key fields.

use super::contenders::*;
use super::shapes::{ORDINARY, ORDINARY_INPUT};
use crate::case::{Agreement, CORES, Case, Contender, Role, Target};
use crate::inputs::{GB, Input, KB, MB, Shape};

const WORDS: Input = Input::File(Shape::Words, 100.0 * MB);
const LIB: &str = "org.apache.hadoop.mapred.lib";

pub(super) fn all() -> Vec<Case> {
    let xargs = format!(r#"find "$IN" -type f | xargs -P{} -n1 cat | {}"#, *CORES, sort(""));
    let total_order = format!("{CATS} -numReduceTasks 16 -partitioner TotalOrderPartitioner");
    let stock = format!(
        "-D stream.map.output=text -mapper {LIB}.TokenCountMapper -combiner {LIB}.LongSumReducer \
         -reducer {LIB}.LongSumReducer"
    );
    let aggregate = "-mapper cat -reducer aggregate";
    let add = format!("{} | {AWK_ADD} | cut -c14- | {}", parallel(AWK_ADD), sort("-k1,1"));
    vec![
        wordcount(
            "wordcount",
            "Python that prints strings",
            ["plain_mapper.py", "plain_reducer.py"],
        )
        .scaled(),
        wordcount("wordcount-tuned", "Python that writes bytes", ["mapper.py", "reducer.py"]),
        wordcount("wordcount-awk", "The same in mawk", ["mapper.awk", "reducer.awk"]),
        with_combiner(),
        Case::new("stock-classes", "Word count without scripts", WORDS, [streaming(&stock)])
            .and(word_counters("wordcount", TWICE)),
        Case::new(
            "aggregate",
            "`LongValueSum` of 200 MB",
            Input::File(Shape::Aggregates, 200.0 * MB),
            [streaming(aggregate), peer("mawk", &add, TWICE), hadoop(aggregate)],
        )
        .and(dataframes(r#"aggregate "$IN""#, TWICE)),
        by_count(),
        secondary_sort(),
        Case::new(
            "total-order",
            "16 parts in one order",
            ORDINARY_INPUT,
            [streaming(&total_order)],
        )
        .and(sorters(r#""$IN""#))
        .beside(ORDINARY),
        Case::new(
            "small-files",
            "2,000 files, a `cat` for each",
            Input::Files(Shape::RandomKeys, 2000, 10.0 * KB),
            [streaming(CATS), peer("xargs", &xargs, Target::Faster(1.0)), hadoop(CATS)],
        ),
    ]
}

fn wordcount(name: &str, job: &str, [mapper, reducer]: [&str; 2]) -> Case {
    let arguments = format!("-mapper $PWD/{mapper} -reducer $PWD/{reducer}");
    let pipeline = format!("{} | {} | ./{reducer}", parallel(&format!("./{mapper}")), sort(""));
    let contenders = [
        streaming(&arguments),
        scripts_alone(mapper, reducer, 1.0),
        peer("parallel", &pipeline, None),
        hadoop(&arguments).aiming(None),
    ];
    Case::new(name, job, WORDS, contenders)
}

/// The combiner reads all that the reducer would, but on all cores.
fn with_combiner() -> Case {
    let [mapper, reducer] = ["plain_mapper.py", "plain_reducer.py"];
    let arguments =
        format!("-mapper $PWD/{mapper} -combiner $PWD/{reducer} -reducer $PWD/{reducer}");
    let mut alone = scripts_alone(mapper, reducer, 1.0 / *CORES as f64);
    alone.steps.push((format!(r#"./{reducer} < "$OUT/part-00000" > /dev/null"#), 1.0));
    let contenders = [streaming(&arguments), alone, hadoop(&arguments).aiming(None)];
    Case::new("combiner", "wordcount, its reducer as combiner", WORDS, contenders)
}

/// The mapper's time divided by the cores, and this `share` of the reducer's on sorted input.
fn scripts_alone(mapper: &str, reducer: &str, share: f64) -> Contender {
    let steps = [
        (&*format!(r#"./{mapper} < "$IN" > /dev/null"#), 1.0 / *CORES as f64),
        (&format!(r#"mkdir "$OUT" && ./{mapper} < "$IN" | {} > "$OUT/sorted""#, sort("")), 0.0),
        (&format!(r#"./{reducer} < "$OUT/sorted" > "$OUT/part-00000""#), share),
    ];
    Contender::in_steps(Role::Bare, "scripts", &steps).aiming(NEARLY)
}

/// A job whose keys are two fields, in this `order`.
fn by_fields(order: &str) -> String {
    format!(
        "-D stream.num.map.output.key.fields=2 -D 'mapreduce.partition.keycomparator.options={order}' \
         -D mapreduce.job.output.key.comparator.class={LIB}.KeyFieldBasedComparator"
    )
}

fn by_count() -> Case {
    let order = "-k2,2nr -k1,1";
    let contenders = [
        streaming(&format!("{} {CATS}", by_fields(order))),
        peer("sort", &sort(&format!(r#"{order} "$IN""#)), Target::Faster(4.0)),
    ];
    Case::new("urls-by-count", "1 GB by `-k2,2nr -k1,1`", Input::File(Shape::Urls, GB), contenders)
        .and(dataframes(r#"by-count "$IN""#, TWICE))
}

fn secondary_sort() -> Case {
    let order = "-k1,1 -k2,2n";
    let arguments = format!(
        "{} -D mapreduce.partition.keypartitioner.options=-k1,1 {CATS} -numReduceTasks 16 \
         -partitioner {LIB}.KeyFieldBasedPartitioner",
        by_fields(order)
    );
    let gnu = peer("sort", &sort(&format!(r#"{order} "$IN""#)), TWICE);
    let others = [gnu].into_iter().chain(dataframes(r#"by-user "$IN""#, TWICE));
    let (input, job) =
        (Input::File(Shape::Visits, 200.0 * MB), "Visits by user and time, 16 parts");
    Case::new("secondary-sort", job, input, [streaming(&arguments), hadoop(&arguments)])
        .and(others.map(|own| own.agreeing(Agreement::AnyOrder)))
        .beside(ORDINARY)
}
