//! `howdah streaming` from the outside: the real binary, with real scripts.

mod commit;
mod failures;
mod inputs;
mod model;
mod real_input;
mod report;
mod resources;
mod sandbox;
mod shipping;
mod tasks;
