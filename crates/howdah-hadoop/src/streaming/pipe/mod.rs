//! Runs one of the user's commands as a child process, between three pipes.

mod by_hand;
mod command;
mod deferred;
mod environment;
mod failure;
mod hints;
mod input;
mod messages;
mod named;
mod script;
mod watch;
mod words;

pub(super) use by_hand::as_shell_command;
pub(super) use command::{find_on_path, instead_of};
pub(super) use environment::Environment;
pub(super) use input::ScriptInput;
pub(super) use messages::Messages;
pub(super) use named::files_named_by;
pub(super) use script::{Role, Script, ScriptSettings};
pub(super) use words::{paths_named_by, split_words};
