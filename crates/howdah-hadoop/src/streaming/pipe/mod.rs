//! Runs one of the user's commands as a child process, between three pipes.

mod command;
mod deferred;
mod environment;
mod failure;
mod hints;
mod input;
mod messages;
mod script;
mod watch;

pub(super) use command::{find_on_path, split_words};
pub(super) use environment::Environment;
pub(super) use input::ScriptInput;
pub(super) use messages::Messages;
pub(super) use script::{Role, Script, ScriptSettings};
