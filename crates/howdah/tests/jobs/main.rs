//! Typed jobs from the outside. Their tasks are real processes: this test binary, started again.

mod cache;
mod failures;
mod flows;
mod formats;
mod hadoop_formats;
mod model;
mod place;
mod tables;

howdah::tests!(
    cache::Cached,
    failures::Failing,
    flows::Flows,
    flows::Halve,
    formats::Copy,
    hadoop_formats::Case,
    model::Random
);
