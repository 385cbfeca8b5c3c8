//! The names of Hadoop's properties.

use std::collections::HashMap;
use std::sync::LazyLock;

/// A slip of more letters than this, or in a shorter name, may well be a name of the user's own.
const MAX_SLIPS: usize = 2;
const LEAST_LENGTH: usize = 10;

pub(super) static NEW_NAMES: LazyLock<HashMap<&str, &str>> =
    LazyLock::new(|| old_and_new().collect());

fn old_and_new() -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
    entries(include_str!("old-names.txt")).filter_map(|line| line.split_once(' '))
}

fn entries(list: &'static str) -> impl Iterator<Item = &'static str> + Clone {
    list.lines().filter(|line| !line.starts_with('#'))
}

/// The name under which a property is kept: an old name and its new one are one property.
pub(super) fn canonical(name: &str) -> &str {
    let name = name.trim();
    NEW_NAMES.get(name).copied().unwrap_or(name)
}

/// The old name of the property `name`, if it has one.
pub fn old_name(name: &str) -> Option<&'static str> {
    NEW_NAMES.iter().find(|(_, new)| **new == name).map(|(old, _)| *old)
}

/// The property of Hadoop's that was probably meant, if `name` is not one.
pub fn nearest_name(name: &str) -> Option<&'static str> {
    let name = name.trim();
    let real =
        old_and_new().flat_map(|(old, new)| [new, old]).chain(entries(include_str!("names.txt")));
    if name.len() < LEAST_LENGTH || real.clone().any(|real| real == name) {
        return None;
    }
    // The two generations' prefixes get mixed up, and scripts see names with underscores.
    let plain = |name: &str| {
        name.to_ascii_lowercase().replace('_', ".").replacen("mapreduce.", "mapred.", 1)
    };
    let wanted = plain(name);
    let near = real
        .map(|real| (plain(real), real))
        .filter(|(plain, _)| plain.len().abs_diff(wanted.len()) <= MAX_SLIPS);
    let slips = near.map(|(plain, real)| (strsim::osa_distance(&wanted, &plain), real));
    slips
        .min_by_key(|(slips, _)| *slips)
        .filter(|(slips, _)| *slips <= MAX_SLIPS)
        .map(|(_, real)| real)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_miss_has_a_nearest_name() {
        for (typed, meant) in [
            ("mapreduce.job.reducers", "mapreduce.job.reduces"),
            ("mapreduce.reduce.tasks", "mapred.reduce.tasks"),
            ("mapred.job.reduces", "mapreduce.job.reduces"),
            ("stream.num.map.output.key.field", "stream.num.map.output.key.fields"),
            ("stream.map.input.ignorekey", "stream.map.input.ignoreKey"),
            ("mapreduce_job_name", "mapreduce.job.name"),
        ] {
            assert_eq!(nearest_name(typed), Some(meant));
        }
        for name in [
            "mapreduce.job.tags",
            "mapred.job.name",
            "mapreduce.map.memory.mb",
            "my.own.threshold",
            "n",
        ] {
            assert_eq!(nearest_name(name), None, "{name}");
        }
    }
}
