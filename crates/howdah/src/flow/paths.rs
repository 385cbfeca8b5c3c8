//! The names of a job's input and output.

use std::fmt;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

/// Files to read: a file, a directory, a glob, or a comma list of them, as for Streaming's
/// `-input`.
///
/// They are read in the order of the list, and then of their names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input(pub(crate) String);

/// A directory of part files. It appears whole, once its job has succeeded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub(crate) directory: String,
    name: Option<String>,
}

impl Output {
    /// The directory `name` inside this one, with part files of its own. Both appear together.
    ///
    /// A name has letters, digits, `-`, `_` and `.`, and starts with a letter or a digit.
    #[must_use]
    pub fn named(&self, name: &str) -> Self {
        let name = self.name.iter().map(String::as_str).chain([name]).collect::<Vec<_>>().join("/");
        Self { directory: self.directory.clone(), name: Some(name) }
    }

    /// Makes this the whole directory, and returns the name that it had in that.
    pub(super) fn take_name(&mut self) -> Result<Option<String>> {
        let Some(name) = self.name.take() else { return Ok(None) };
        let is_plain = |character: char| character.is_alphanumeric() || "-_.".contains(character);
        ensure!(
            name.starts_with(char::is_alphanumeric)
                && name.chars().all(is_plain)
                && !name.starts_with("part-"),
            "`{name}` cannot name an output: use letters, digits, -, _ and ., start with a letter or \
             a digit, and not with part-"
        );
        Ok(Some(name))
    }
}

impl From<&str> for Input {
    fn from(names: &str) -> Self {
        Self(names.to_owned())
    }
}

impl From<&str> for Output {
    fn from(directory: &str) -> Self {
        Self { directory: directory.to_owned(), name: None }
    }
}

macro_rules! from_names {
    ($($type:ty),*) => {$(
        impl From<String> for $type {
            fn from(name: String) -> Self {
                name.as_str().into()
            }
        }

        /// Bytes that are not UTF-8 are replaced.
        impl From<std::path::PathBuf> for $type {
            fn from(path: std::path::PathBuf) -> Self {
                path.to_string_lossy().as_ref().into()
            }
        }
    )*};
}

from_names!(Input, Output);

impl fmt::Display for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl fmt::Display for Output {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.directory.fmt(formatter)?;
        self.name.iter().try_for_each(|name| write!(formatter, "/{name}"))
    }
}
