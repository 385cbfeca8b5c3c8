//! The bundled examples, and the jobs of `howdah-bench-jobs`.

use super::contenders::*;
use crate::case::{Agreement, Case, Contender, Role, Target};
use crate::inputs::{GB, Input, MB, Shape};

pub(super) fn all() -> Vec<Case> {
    let visits = |shape| Input::File(shape, 400.0 * MB);
    vec![
        headline("wordcount", "Count 1 GB of words", Shape::Words, 3.0),
        headline("max-temperature", "Maxima in 1 GB of weather records", Shape::Weather, 5.0),
        headline("log-filter", "Pick fields from 1 GB of syslog", Shape::RouterLog, 4.0),
        headline("sort", "Sort 1 GB of 100-byte lines", Shape::RandomKeys, 3.0),
        headline("sum", "Add up 1 GB by 9 million URLs", Shape::Urls, 2.5),
        own("structs", "CSV to CSV by struct keys, 400 MB", visits(Shape::VisitsCsv)),
        own("json-lines", "JSON to JSON, 400 MB", visits(Shape::VisitsJson)),
        own("median", "A reducer that is no fold, 400 MB", visits(Shape::Visits)),
        join("join", "10 million orders with a million customers", ""),
        join("join-cached", "The same with `--cached`", "--cached"),
        beside_numpy("pagerank", "3 million links", Input::File(Shape::Links, 45.0 * MB), ""),
        beside_numpy(
            "pca",
            "270,000 rows of 100, to 10",
            Input::File(Shape::Vectors(100), 200.0 * MB),
            "--components 10",
        ),
        project(),
    ]
}

/// A bundled example, which must be `ratio` times as fast as either dataframe library.
fn headline(name: &str, job: &str, shape: Shape, ratio: f64) -> Case {
    let arguments = format!(r#"{name} "$IN""#);
    let small = example(&format!("{arguments} --memory 256M")).aiming(SMALL_PEAK);
    let small = Contender { name: "in 256 MiB".to_owned(), role: Role::Variant, ..small };
    Case::new(&format!("typed-{name}"), job, Input::File(shape, GB), [example(&arguments), small])
        .and(dataframes(&arguments, Target::Faster(ratio)))
        .scaled()
}

fn own(name: &str, job: &str, input: Input) -> Case {
    let command = format!(r#""$HOWDAH-bench-jobs" {name} "$IN" "$OUT""#);
    let peers = dataframes(&format!(r#"{name} "$IN""#), TWICE);
    Case::new(name, job, input, [Contender::new(Role::Howdah, "library", &command)]).and(peers)
}

fn join(name: &str, job: &str, option: &str) -> Case {
    let howdah = example(&format!(r#"join "$IN" --with "$WITH" {option}"#));
    Case::new(name, job, Input::File(Shape::Orders, 330.0 * MB), [howdah])
        .with(Input::File(Shape::Customers, 40.0 * MB))
        .and(dataframes(r#"join "$IN" "$WITH""#, TWICE))
}

fn beside_numpy(name: &str, job: &str, input: Input, options: &str) -> Case {
    let argument = options.split(' ').nth(1).unwrap_or_default();
    let numpy = python("NumPy", &format!(r#"{name} "$IN" {argument}"#));
    let howdah = example(&format!(r#"{name} "$IN" {options}"#));
    Case::new(name, job, input, [howdah, numpy.agreeing(Agreement::Close).aiming(TWICE)])
}

fn project() -> Case {
    let matrix = "import numpy; numpy.save(open('draft', 'wb'), \
                  numpy.random.default_rng(1).standard_normal((2000, 1000)))";
    let input = Input::File(Shape::Vectors(2000), 200.0 * MB);
    beside_numpy("project", "13,000 rows times 2,000 by 1,000", input, "--matrix matrix.npy")
        .needing_file("matrix.npy", &format!(r#"peers/dataframes/bin/python -c "{matrix}""#))
}
