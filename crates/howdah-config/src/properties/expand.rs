//! `${name}` and `${env.NAME:-default}` in the values of properties.

use std::env;
use std::ops::Range;

use anyhow::{Result, bail};

use super::Configuration;

/// Hadoop stops at 20. Any limit catches properties that refer to each other in a circle.
const MAX_STEPS: usize = 100;

impl Configuration {
    /// Replaces references from left to right. As in Hadoop, an unknown name ends the expansion,
    /// and a value that refers to itself stays as it was written.
    pub fn expand(&self, original: &str) -> Result<String> {
        let mut text = original.to_owned();
        for _ in 0..=MAX_STEPS {
            let Some(range) = first_reference(&text) else { return Ok(text) };
            let reference = &text[range.clone()];
            match self.look_up(&reference[2..reference.len() - 1]) {
                None => return Ok(text),
                Some(value) if value.contains(reference) => return Ok(original.to_owned()),
                Some(value) => text.replace_range(range, &value),
            }
        }
        bail!(
            "`{original}` needs over {MAX_STEPS} substitutions; do properties refer to each other?"
        )
    }

    fn look_up(&self, name: &str) -> Option<String> {
        let Some(variable) = name.strip_prefix("env.") else {
            return self.raw(name).map(str::to_owned).or_else(|| java_property(name));
        };
        let Some((variable, default)) = variable.split_once('-') else {
            return env::var(variable).ok();
        };
        let value = match variable.strip_suffix(':') {
            Some(variable) => env::var(variable).ok().filter(|value| !value.is_empty()),
            None => env::var(variable).ok(),
        };
        Some(value.unwrap_or_else(|| default.to_owned()))
    }
}

/// The JVM's own properties that configuration files commonly refer to.
fn java_property(name: &str) -> Option<String> {
    let path = match name {
        "user.home" => env::home_dir()?,
        "user.dir" => env::current_dir().ok()?,
        "java.io.tmpdir" => env::temp_dir(),
        _ => return None,
    };
    path.into_os_string().into_string().ok()
}

/// The first `${name}` whose name is not empty and holds no space or dollar sign.
fn first_reference(text: &str) -> Option<Range<usize>> {
    text.match_indices("${").find_map(|(start, _)| {
        let name = &text[start + 2..];
        let length = name.find(['}', '$', ' '])?;
        (length > 0 && name[length..].starts_with('}')).then_some(start..start + length + 3)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(text: &str) -> Result<String> {
        let mut config = Configuration::default();
        let properties =
            [("a", "1"), ("b1", "<${a}>"), ("me", "x${me}"), ("tic", "${tac}"), ("tac", "${tic}")];
        for (name, value) in properties {
            config.set(name, value);
        }
        config.set("mapred.job.name", "tally");
        config.expand(text)
    }

    #[test]
    fn references_nest_and_know_both_names() {
        assert_eq!(
            expand("${b${a}} ${mapreduce.job.name} ${mapred.job.name}").unwrap(),
            "<1> tally tally"
        );
        assert_eq!(expand("${env.NOT_SET_HERE:-x}${env.NOT_SET_HERE-y}").unwrap(), "xy");
        assert_eq!(expand("${env.PATH:-x}").unwrap(), env::var("PATH").unwrap());
    }

    #[test]
    fn what_cannot_be_expanded_stays() {
        assert_eq!(expand("${a}${nope}${a}").unwrap(), "1${nope}${a}");
        assert_eq!(expand("${a}${me}").unwrap(), "${a}${me}");
        assert_eq!(expand("${} ${a b} $a ${a").unwrap(), "${} ${a b} $a ${a");
        assert!(expand("${tic}").is_err());
    }
}
