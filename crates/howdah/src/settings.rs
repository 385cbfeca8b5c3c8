use std::any::type_name;
use std::fmt::Display;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow};
use howdah_config::Configuration;
use serde::{Deserialize, Serialize};

/// The properties that `-D` and `-conf` have set.
///
/// Read them in [`Job::define`](crate::Job::define) where you can, so that a mistake fails before
/// any task starts.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Settings(pub(crate) Configuration);

impl Settings {
    /// The setting `name` as a `T`. It is an error if it is missing, empty or malformed.
    pub fn get<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T> {
        self.optional(name)?
            .with_context(|| format!("the setting {name} is missing; add -D {name}=VALUE"))
    }

    /// The same, but `default` if it is missing or empty. A malformed one is still an error.
    pub fn get_or<T: FromStr<Err: Display>>(&self, name: &str, default: T) -> Result<T> {
        Ok(self.optional(name)?.unwrap_or(default))
    }

    /// The same, but `None` if it is missing or empty.
    pub fn optional<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let Some(text) = self.0.get(name)? else { return Ok(None) };
        // As in Hadoop, a number may have white space around it, and a boolean any letter case.
        let is_boolean = type_name::<T>() == "bool";
        let plain =
            if is_boolean { text.trim().to_ascii_lowercase() } else { text.trim().to_owned() };
        text.parse().or_else(|_| plain.parse()).map(Some).map_err(|reason| {
            let wanted = crate::records::short_name::<T>();
            anyhow!("the setting {name} must be a {wanted}, not `{text}`: {reason}")
        })
    }
}
