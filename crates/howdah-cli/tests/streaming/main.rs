//! `howdah streaming` from the outside: the real binary, with real scripts.

mod advice;
mod attempts;
mod commit;
mod failures;
mod formats;
mod full_disk;
mod inputs;
mod limits;
mod model;
mod real_input;
mod report;
mod resources;
mod resume;
#[allow(dead_code)]
mod sandbox;
mod shipping;
mod stock;
mod tasks;
