//! The way into a process that a driver or Spark has started.

use anyhow::Result;

use crate::task::{NODE, Task, attempt, own_arguments};
use crate::{Code, engine, terminal};

/// If this process is a task of a plan with code `P`, has `run` [run](Task::run) it, and exits.
pub fn serve<P: Code>(run: impl FnOnce(&Task<P>) -> Result<()>) {
    let Some((_, work, name)) = own_arguments().filter(|(kind, ..)| kind == P::KIND) else {
        return;
    };
    let result =
        if name == NODE { engine::serve_node(P::KIND) } else { attempt(work.as_ref(), name, run) };
    if let Err(error) = &result {
        terminal::report_error(error);
    }
    std::process::exit(result.is_err().into())
}
