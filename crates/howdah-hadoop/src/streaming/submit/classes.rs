//! The Java classes that a job may name. One that would change its result is never ignored.

use anyhow::{Context, Result, bail, ensure};
use howdah_config::Configuration;

use super::properties::PROTOCOLS;
use crate::keys::{KeyFields, KeyOrder, Partitioner};

/// Properties that name a class, and the stock classes whose work is done without being asked.
const ONLY_SUPPORTED: [(&str, &[&str]); 9] = [
    ("mapred.input.format.class", &["TextInputFormat"]),
    ("mapred.output.format.class", &["TextOutputFormat"]),
    ("mapred.reducer.class", &["IdentityReducer"]),
    ("mapred.combiner.class", &["IdentityReducer"]),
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

/// The values of `-io` that Hadoop knows, besides text. Any other means text.
const OTHER_PROTOCOLS: [&str; 3] = ["keyonlytext", "rawbytes", "typedbytes"];

/// The last part of the name of one of Hadoop's own classes, whichever of its packages it is in.
pub(super) fn stock_name(class: &str) -> &str {
    let class = class.trim();
    class
        .strip_prefix("org.apache.hadoop.")
        .and_then(|rest| rest.rsplit('.').next())
        .unwrap_or(class)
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
    for name in PROTOCOLS {
        let protocol = config.get_or(name, "text")?.to_ascii_lowercase();
        ensure!(
            !OTHER_PROTOCOLS.contains(&protocol.as_str()),
            "{protocol} is not supported for -io or {name}; only text is"
        );
    }
    Ok(())
}

pub(super) fn partitioner(config: &Configuration) -> Result<Partitioner> {
    let of_new_api = config.get_or("mapreduce.job.partitioner.class", "HashPartitioner")?;
    let class = config.get_or("mapred.partitioner.class", &of_new_api)?;
    match stock_name(&class) {
        "HashPartitioner" => return Ok(Partitioner::KeyBytes),
        "KeyFieldBasedPartitioner" => {}
        _ => bail!(
            "-partitioner {class} is not supported; use org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"
        ),
    }
    let fields = match config.number("num.key.fields.for.partition", i64::MIN..=i64::MAX)? {
        Some(count @ 1..) => {
            Some(KeyFields::parse(&format!("-k1,{count}"), &field_separator(config)?)?)
        }
        Some(_) => None,
        None => key_fields(config, "mapreduce.partition.keypartitioner.options")?,
    };
    Ok(fields.map_or(Partitioner::JavaString, Partitioner::Fields))
}

/// The order of keys, unless it is that of their bytes.
pub(super) fn key_order(config: &Configuration) -> Result<Option<KeyOrder>> {
    let class = config.get_or("mapreduce.job.output.key.comparator.class", "Text$Comparator")?;
    match stock_name(&class) {
        "Text$Comparator" => Ok(None),
        "KeyFieldBasedComparator" => {
            Ok(key_fields(config, "mapreduce.partition.keycomparator.options")?.map(KeyOrder))
        }
        _ => bail!(
            "the key comparator {class} is not supported; use org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"
        ),
    }
}

fn key_fields(config: &Configuration, property: &str) -> Result<Option<KeyFields>> {
    let Some(options) = config.get(property)? else { return Ok(None) };
    Ok(Some(
        KeyFields::parse(&options, &field_separator(config)?)
            .with_context(|| property.to_owned())?,
    ))
}

fn field_separator(config: &Configuration) -> Result<String> {
    config.get_or("mapreduce.map.output.key.field.separator", "\t")
}
