//! Hadoop's job properties.

mod expand;
mod names;
mod xml;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use howdah_io::secrets;
use serde::{Deserialize, Serialize};

use names::{NEW_NAMES, canonical};
pub use names::{nearest_name, old_name};
pub use xml::{load_files, site_files};

/// Properties as they were set. References in a value are expanded when it is read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Configuration {
    values: BTreeMap<String, String>,
    /// Those whose values have been [expanded](Self::expanded), perhaps from a secret.
    #[serde(skip)]
    derived: Vec<String>,
}

impl Configuration {
    /// Sets a property. An empty value unsets it, since that is what Hadoop's tasks see.
    pub fn set(&mut self, name: &str, value: impl ToString) {
        let value = value.to_string();
        if secrets::is_secret(name) {
            secrets::note(&value);
        }
        match value {
            value if value.is_empty() => self.values.remove(canonical(name)),
            value => self.values.insert(canonical(name).to_owned(), value),
        };
    }

    /// Sets the properties of `-D` options.
    pub fn define<'a>(&mut self, settings: impl IntoIterator<Item = (&'a str, &'a str)>) {
        let mut settings: Vec<_> = settings.into_iter().collect();
        // Hadoop lets a property's new name beat its old one, whichever comes last.
        settings.sort_by_key(|(name, _)| !NEW_NAMES.contains_key(name.trim()));
        for (name, value) in settings {
            self.set(name, value);
        }
    }

    /// Sets a property unless it is set.
    pub fn set_default(&mut self, name: &str, value: impl ToString) {
        if self.raw(name).is_none() {
            self.set(name, value);
        }
    }

    /// The names of all properties that are set, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    /// A property's value, with its references expanded.
    pub fn get(&self, name: &str) -> Result<Option<String>> {
        let expanded = self.raw(name).map(|value| self.expand(value)).transpose();
        Ok(expanded.with_context(|| format!("property {name}"))?.filter(|value| !value.is_empty()))
    }

    /// A property's value, or `default`.
    pub fn get_or(&self, name: &str, default: &str) -> Result<String> {
        Ok(self.get(name)?.unwrap_or_else(|| default.to_owned()))
    }

    /// The same properties, for a task that must not expand them in its own environment.
    ///
    /// One that cannot be expanded stays as it is, and fails only if it is read.
    pub fn expanded(&self) -> Self {
        let mut expanded = self.clone();
        for (name, raw) in &self.values {
            if let Some(value) = self.expand(raw).ok().filter(|value| value != raw) {
                expanded.set(name, value);
                expanded.derived.push(name.clone());
            }
        }
        expanded
    }

    /// Whether a property is a secret, or may have come from one or from the environment.
    pub(crate) fn is_private(&self, name: &str) -> bool {
        secrets::is_secret(name) || self.derived.iter().any(|own| own == name)
    }

    /// Takes out all that are secrets, or may have come from one.
    pub fn take_secrets(&mut self) -> Vec<(String, String)> {
        let all = std::mem::take(&mut self.values).into_iter();
        let (private, public): (Vec<_>, _) = all.partition(|(name, _)| self.is_private(name));
        self.values = public.into_iter().collect();
        private
    }

    /// A property's value as it was set.
    pub fn raw(&self, name: &str) -> Option<&str> {
        self.values.get(canonical(name)).map(String::as_str)
    }

    /// A whole number within `range`.
    pub fn number(&self, name: &str, range: RangeInclusive<i64>) -> Result<Option<i64>> {
        self.get(name)?.map(|text| parse_number(name, &text, range)).transpose()
    }

    /// A count or a size. A negative one, which is how Hadoop says "none", is as good as unset.
    pub fn count(&self, name: &str) -> Result<Option<usize>> {
        Ok(self.number(name, i64::MIN..=i64::MAX)?.and_then(|number| number.try_into().ok()))
    }

    /// `true` or `false`, in any letter case. As in Hadoop, anything else means `default`.
    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        let value = self.get(name)?.and_then(|text| text.trim().to_ascii_lowercase().parse().ok());
        Ok(value.unwrap_or(default))
    }
}

/// Reads a decimal or `0x` number, which the user gave as the option or property `name`.
pub fn parse_number(name: &str, text: &str, range: RangeInclusive<i64>) -> Result<i64> {
    let digits = text.trim().to_ascii_lowercase();
    let number = digits
        .strip_prefix("0x")
        .map_or_else(|| digits.parse(), |hex| i64::from_str_radix(hex, 16));
    number.ok().filter(|number| range.contains(number)).with_context(|| {
        let bounds = match range.into_inner() {
            (i64::MIN, i64::MAX) => String::new(),
            (least, i64::MAX) => format!(" from {least} up"),
            (least, most) => format!(" from {least} to {most}"),
        };
        format!("{name} must be a whole number{bounds}, not `{text}`")
    })
}
