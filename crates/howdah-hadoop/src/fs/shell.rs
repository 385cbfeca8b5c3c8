//! What all commands share: flags, operands, output, and errors that do not stop the rest.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Read, StdoutLock, Write};

use anyhow::{Error, Result, anyhow};
use howdah_config::{Configuration, paths};
use howdah_io::glob;
use howdah_io::store::{Place, Status};
use howdah_runtime::terminal;

use super::commands::Command;
use super::task;

pub(super) const MISSING: &str = "No such file or directory";
pub(super) const EXISTS: &str = "File exists";
pub(super) const IS_DIRECTORY: &str = "Is a directory";
pub(super) const NOT_DIRECTORY: &str = "Is not a directory";

const COPY_BYTES: usize = 256 << 10;

/// The error of a command line that makes no sense.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Misuse(pub(super) String);

/// An error about `place`, in Hadoop's words.
pub(super) fn fault(place: impl Display, reason: impl Display) -> Error {
    let reason = reason.to_string();
    anyhow!("`{place}': {}", reason.split(" (os error").next().unwrap_or_default())
}

/// Names the place of a store's error.
pub(super) trait At<T> {
    fn at(self, place: impl Display) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, place: impl Display) -> Result<T> {
        self.map_err(|error| fault(place, error))
    }
}

/// A place, and what is there if anything.
pub(super) type Item = (Place, Option<Status>);

/// Where an operand is, unless it is a URI.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Default,
    Local,
}

/// One run of a command.
pub(super) struct Shell<'a> {
    name: &'static str,
    config: &'a Configuration,
    /// Each with its value, which may be empty.
    flags: Vec<(&'a str, &'a str)>,
    pub(super) operands: Vec<&'a str>,
    pub(super) out: BufWriter<StdoutLock<'static>>,
    is_terminal: bool,
    pub(super) has_failed: bool,
}

impl<'a> Shell<'a> {
    /// Runs `command` on the `words` after its name, and returns whether all went well.
    pub(super) fn run(
        command: &Command,
        mut words: &[&'a str],
        config: &'a Configuration,
    ) -> Result<bool, Misuse> {
        let mut flags = Vec::new();
        while let Some((&word, rest)) =
            words.split_first().filter(|(word, _)| word.starts_with('-') && **word != "-")
        {
            // `-cp` takes letters for what `-p` is to preserve.
            let flag = if command.name == "cp" && word.starts_with("-p") { "-p" } else { word };
            let (value, rest) = match command.takes_value(flag) {
                None if word == "--" => {
                    words = rest;
                    break;
                }
                // A mode such as `-w` is no flag.
                None if command.name == "chmod" => break,
                None => return Err(Misuse(format!("Illegal option {word}"))),
                Some(true) => rest.split_first().map_or(("", rest), |(value, rest)| (*value, rest)),
                Some(false) => ("", rest),
            };
            flags.push((flag, value));
            words = rest;
        }
        let ((least, takes_more), count) = (command.operands(), words.len());
        if count < least || count > least && !takes_more {
            let kind = if count < least { "Not enough" } else { "Too many" };
            return Err(Misuse(format!("{kind} arguments: expected {least} but got {count}")));
        }
        // Through a pipe of the usual size, the reader and this process would take turns.
        howdah_os::enlarge_pipe(io::stdout(), 4 * COPY_BYTES);
        let (out, is_terminal) = (BufWriter::new(io::stdout().lock()), io::stdout().is_terminal());
        let mut shell = Self {
            name: command.name,
            config,
            flags,
            operands: words.to_vec(),
            out,
            is_terminal,
            has_failed: false,
        };
        match (command.run)(&mut shell)
            .and_then(|()| Ok(shell.out.flush()?))
            .map_err(Error::downcast)
        {
            Err(Ok(misuse)) => return Err(misuse),
            // The reader may well have gone, as `head` does.
            Err(Err(error)) if !is_closed_pipe(&error) => shell.report(&error),
            _ => {}
        }
        Ok(!shell.has_failed)
    }

    /// Says to use `replacement`, which is this command with `flag`.
    pub(super) fn deprecated(&mut self, replacement: &str, flag: &'static str) -> &mut Self {
        terminal::print(format_args!(
            "{}: DEPRECATED: Please use '{replacement}' instead.",
            self.name
        ));
        self.with_flag(flag)
    }

    pub(super) fn with_flag(&mut self, flag: &'static str) -> &mut Self {
        self.flags.push((flag, ""));
        self
    }

    pub(super) fn has(&self, flag: &str) -> bool {
        self.value(flag).is_some()
    }

    pub(super) fn value(&self, flag: &str) -> Option<&'a str> {
        self.flags.iter().find(|(own, _)| *own == flag).map(|(_, value)| *value)
    }

    /// Prints a line. The names in it must not steer a terminal, but a program needs them whole.
    pub(super) fn print(&mut self, line: impl Display) -> Result<()> {
        match self.is_terminal {
            true => Ok(writeln!(self.out, "{}", terminal::visible(line))?),
            false => Ok(writeln!(self.out, "{line}")?),
        }
    }

    /// The place that `name` spells, whatever characters it holds.
    pub(super) fn spell_out(&self, name: &str, side: Side) -> Result<Item> {
        let place = match side {
            Side::Default => paths::resolve(self.config, name)?,
            Side::Local => {
                paths::resolve_escaped(name, |name| paths::resolve_local(self.config, name))?
            }
        };
        let place = task::redirect(&place)?.unwrap_or(place);
        place.status().at(&place).map(|status| (place, status))
    }

    /// What `name` matches. If it matches nothing, that is the place which it spells.
    pub(super) fn expand(&self, name: &str, side: Side) -> Result<Vec<Item>> {
        let (place, status) = self.spell_out(name, side)?;
        // The user's own shell has expanded a local name already.
        if glob::is_pattern(name) && !(side == Side::Local && status.is_some()) {
            match glob::matches(&place) {
                Ok(found) if !found.is_empty() => {
                    return Ok(found
                        .into_iter()
                        .map(|(place, status)| (place, Some(status)))
                        .collect());
                }
                Err(error) if status.is_none() => {
                    return Err(fault(name, format_args!("{error:#}")));
                }
                _ => {}
            }
        }
        Ok(vec![(place, status)])
    }

    /// All that the operands name. Errors are reported, and leave an operand out.
    pub(super) fn items(&mut self, side: Side) -> Vec<Item> {
        let names = if self.operands.is_empty() { vec!["."] } else { self.operands.clone() };
        let items = names
            .iter()
            .flat_map(|name| self.expand(name, side).inspect_err(|error| self.report(error)));
        items.flatten().collect()
    }

    /// Calls `visit` with each of `items`, and goes on after an error unless stdout is closed.
    pub(super) fn each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut visit: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        for item in items {
            match visit(self, item) {
                Err(error) if is_closed_pipe(&error) => return Err(error),
                Err(error) => self.report(&error),
                Ok(()) => {}
            }
        }
        Ok(())
    }

    /// The same for what the operands name, which must exist.
    pub(super) fn each_existing(
        &mut self,
        mut visit: impl FnMut(&mut Self, &Place, Status) -> Result<()>,
    ) -> Result<()> {
        let items = self.items(Side::Default);
        self.each(items, |shell, (place, status)| {
            visit(shell, &place, status.ok_or_else(|| fault(&place, MISSING))?)
        })
    }

    /// The same, and with `-R` for all that is below. Links there are left alone.
    pub(super) fn each_below(
        &mut self,
        visit: &dyn Fn(&mut Self, &Place, Status) -> Result<()>,
    ) -> Result<()> {
        self.each_existing(|shell, place, status| shell.descend(place, status, visit))
    }

    fn descend(
        &mut self,
        place: &Place,
        status: Status,
        visit: &dyn Fn(&mut Self, &Place, Status) -> Result<()>,
    ) -> Result<()> {
        visit(self, place, status)?;
        let entries = if status.is_directory() && self.has("-R") {
            place.list().at(place)?
        } else {
            Vec::new()
        };
        let own = entries.into_iter().filter(|(_, status)| !status.is_linked);
        self.each(own, |shell, (place, status)| shell.descend(&place, status, visit))
    }

    fn report(&mut self, error: &Error) {
        self.has_failed = true;
        // So that the two stay in order on a terminal. If it fails, it will again.
        let _ = self.out.flush();
        terminal::print_hiding(format_args!("{}: {error:#}", self.name));
    }
}

fn is_closed_pipe(error: &Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

/// Passes all of `source`, which comes from `place`, to `write`. Returns its length.
pub(super) fn pour(
    mut source: impl Read,
    place: impl Display,
    mut write: impl FnMut(&[u8]) -> Result<()>,
) -> Result<u64> {
    // It starts small, since clearing it would cost more than a small file does.
    let (mut buffer, mut length) = (vec![0; COPY_BYTES / 16], 0);
    loop {
        match source.read(&mut buffer) {
            Ok(0) => return Ok(length),
            Ok(count) => {
                write(&buffer[..count])?;
                length += count as u64;
                buffer.resize(if count == buffer.len() { COPY_BYTES } else { buffer.len() }, 0);
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(fault(place, error)),
        }
    }
}

/// The URI of `place`.
pub(super) fn qualified(place: &Place) -> String {
    place
        .locate()
        .map_or_else(|_| place.to_string(), |location| location.uri().display().to_string())
}
