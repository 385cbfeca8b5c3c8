//! The Java classes that a job may name. One that would change its result is never ignored.

use anyhow::{Result, anyhow, bail};
use howdah_config::Configuration;

/// Hadoop's own classes are known by their last part, whichever of its packages they are in.
const PACKAGES: [&str; 3] = ["org.apache.hadoop.", "nicknack.", "oddjob."];

/// Properties that name a class, and the stock classes whose work is done without being asked.
const ONLY_SUPPORTED: [(&str, &[&str]); 5] = [
    // In Hadoop too, naming this comparator leaves groups as runs of identical keys.
    (
        "mapreduce.job.output.group.comparator.class",
        &["KeyFieldBasedComparator", "Text$Comparator"],
    ),
    ("mapreduce.input.pathFilter.class", &[]),
    ("mapreduce.input.linerecordreader.line.maxlength", &[]),
    ("mapreduce.job.map.output.collector.class", &["MapTask$MapOutputBuffer"]),
    ("stream.io.identifier.resolver.class", &["IdentifierResolver"]),
];

/// The classes that can do one job, each by the last part of its name.
pub(super) struct Classes<T: 'static>(pub(super) &'static [(&'static str, T)]);

impl<T: Copy> Classes<T> {
    pub(super) fn find(&self, class: &str) -> Option<T> {
        self.0.iter().find(|(name, _)| *name == stock_name(class)).map(|(_, meaning)| *meaning)
    }

    /// What `class` means, which the user gave as `setting`.
    pub(super) fn choose(&self, setting: impl std::fmt::Display, class: &str) -> Result<T> {
        self.find(class).ok_or_else(|| self.refuse(setting, class))
    }

    pub(super) fn refuse(&self, setting: impl std::fmt::Display, class: &str) -> anyhow::Error {
        let own = class.rsplit('.').next().unwrap_or(class).to_ascii_lowercase();
        let likeness = |name: &&str| {
            let name = name.to_ascii_lowercase();
            // A class such as `LzoTextInputFormat` is named for the one that it extends.
            (own.contains(&name), (1000.0 * strsim::sorensen_dice(&own, &name)) as u32)
        };
        let nearest = match self.0.iter().rev().map(|(name, _)| *name).max_by_key(likeness) {
            _ if own.contains("xml") && own.contains("input") => {
                "-inputreader StreamXmlRecordReader,begin=…,end=…"
            }
            nearest => nearest.unwrap_or_default(),
        };
        anyhow!(
            "{setting} {class}: Howdah runs no Java, and does not have this class built in; the nearest that it has is {nearest}"
        )
    }
}

/// The last part of the name of a class in one of the packages that we stand in for.
pub(super) fn stock_name(class: &str) -> &str {
    let class = class.trim();
    let is_stock = PACKAGES.iter().any(|package| class.starts_with(package));
    class.rsplit('.').next().filter(|_| is_stock).unwrap_or(class)
}

/// Whether `text` is written as a class in a package is, and not as `mapper.py` or `job.R`.
pub(super) fn looks_like_class(text: &str) -> bool {
    let is_plain =
        text.chars().all(|character| character.is_alphanumeric() || "._$".contains(character));
    is_plain
        && text
            .rsplit_once('.')
            .is_some_and(|(_, name)| name.starts_with(char::is_uppercase) && name.len() > 3)
}

/// Refuses settings that ask for something that Howdah does not do.
pub(super) fn ensure_supported(config: &Configuration) -> Result<()> {
    for (name, supported) in ONLY_SUPPORTED {
        if let Some(value) =
            config.get(name)?.filter(|value| !supported.contains(&stock_name(value)))
        {
            match supported.first() {
                Some(instead) => bail!("{value} is not supported for {name}; only {instead} is"),
                None => bail!("{name} is not supported; filter the input in the mapper instead"),
            }
        }
    }
    Ok(())
}
