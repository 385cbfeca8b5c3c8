//! From `-partitioner` and the comparator's properties to the rules of the shuffle.

use anyhow::{Context, Result, ensure};
use howdah_config::{Configuration, paths};
use howdah_io::sequence::{SequenceReader, View};
use howdah_io::store::Place;
use howdah_io::writable::PairSource;
use howdah_io::writable::{Kind, Kinds};
use howdah_runtime::SideFile;

use super::classes::Classes;
use crate::keys::{KeyFields, KeyOrder, Partitioner, Router};

pub(super) const COMPARATOR: &str = "mapreduce.job.output.key.comparator.class";
pub(super) const COMPARATOR_OPTIONS: &str = "mapreduce.partition.keycomparator.options";
pub(super) const PARTITIONER_OPTIONS: &str = "mapreduce.partition.keypartitioner.options";
pub(super) const PARTITIONER_FIELDS: &str = "num.key.fields.for.partition";
const FIELD_SEPARATOR: &str = "mapreduce.map.output.key.field.separator";

const PARTITION_FILE: &str = "mapreduce.totalorderpartitioner.path";
const USUAL_PARTITION_FILE: &str = "_partition.lst";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rule {
    /// By the key as a whole, in the way of its kind.
    Natural,
    KeyFields,
    /// A total order, or a reversed one.
    Other,
}

const PARTITIONERS: Classes<Rule> = Classes(&[
    ("KeyFieldBasedPartitioner", Rule::KeyFields),
    ("HashPartitioner", Rule::Natural),
    ("TotalOrderPartitioner", Rule::Other),
]);

const COMPARATORS: Classes<Rule> = Classes(&[
    ("KeyFieldBasedComparator", Rule::KeyFields),
    ("Text$Comparator", Rule::Natural),
    ("BytesWritable$Comparator", Rule::Natural),
    ("LongWritable$Comparator", Rule::Natural),
    ("LongWritable$DecreasingComparator", Rule::Other),
]);

pub(super) fn partitioning(config: &Configuration) -> Result<Rule> {
    let of_new_api = config.get_or("mapreduce.job.partitioner.class", "HashPartitioner")?;
    PARTITIONERS.choose("-partitioner", &config.get_or("mapred.partitioner.class", &of_new_api)?)
}

pub(super) fn ordering(config: &Configuration) -> Result<Rule> {
    COMPARATORS.choose(COMPARATOR, &config.get_or(COMPARATOR, "Text$Comparator")?)
}

/// The rules for shuffling these `kinds` to so many `partitions`.
pub(super) fn router(
    config: &Configuration,
    kinds: Kinds,
    partitions: u32,
    shipped: &[SideFile],
) -> Result<Router> {
    let partitioner = match partitioning(config)? {
        Rule::Natural => Partitioner::HashCode,
        Rule::KeyFields => {
            partitioner_fields(config)?.map_or(Partitioner::JavaString, Partitioner::Fields)
        }
        Rule::Other => match partition_file(config, shipped)?.filter(|_| partitions > 1) {
            None => Partitioner::Sampled,
            Some(file) => Partitioner::Ranges(
                read_starts(&file, kinds.0)
                    .with_context(|| format!("the partition file {file}"))?,
            ),
        },
    };
    let mut router = Router { kinds, partitioner, order: None };
    let (order, needed) = match ordering(config)? {
        Rule::Natural => (None, kinds.0),
        Rule::KeyFields => (key_fields(config, COMPARATOR_OPTIONS)?.map(KeyOrder), Kind::Text),
        Rule::Other => (Some(KeyOrder::of_bytes_reversed()?), Kind::Long),
    };
    if let Some(order) = order.filter(|_| partitions > 0) {
        ensure!(
            kinds.0 == needed,
            "the class in {COMPARATOR} needs keys of {needed}, but the mapper gives {kinds}"
        );
        router.set_order(order);
    }
    if let Partitioner::Ranges(starts) = &router.partitioner {
        let count = starts.len();
        ensure!(
            count + 1 == partitions as usize,
            "the partition file has {count} keys, so it is for {} reducers, not {partitions}",
            count + 1
        );
        ensure!(
            starts.is_sorted_by(|a, b| a < b),
            "the keys of the partition file are not in the job's order"
        );
    }
    Ok(router)
}

pub(super) fn partitioner_fields(config: &Configuration) -> Result<Option<KeyFields>> {
    match config.number(PARTITIONER_FIELDS, i64::MIN..=i64::MAX)? {
        Some(count @ 1..) => {
            KeyFields::parse(&format!("-k1,{count}"), &field_separator(config)?).map(Some)
        }
        Some(_) => Ok(None),
        None => key_fields(config, PARTITIONER_OPTIONS),
    }
}

pub(super) fn key_fields(
    config: &Configuration,
    property: &'static str,
) -> Result<Option<KeyFields>> {
    let Some(options) = config.get(property)? else { return Ok(None) };
    KeyFields::parse(&options, &field_separator(config)?).context(property).map(Some)
}

pub(super) fn field_separator(config: &Configuration) -> Result<String> {
    config.get_or(FIELD_SEPARATOR, "\t")
}

pub(super) fn has_partition_file(config: &Configuration, shipped: &[SideFile]) -> Result<bool> {
    Ok(partitioning(config)? == Rule::Other && partition_file(config, shipped)?.is_some())
}

/// The file that the property names, or else one that is shipped or here under Hadoop's usual name.
fn partition_file(config: &Configuration, shipped: &[SideFile]) -> Result<Option<Place>> {
    let given = config.get(PARTITION_FILE)?;
    let name = given.as_deref().unwrap_or(USUAL_PARTITION_FILE);
    match shipped.iter().find(|file| file.name == name) {
        Some(file) => Ok(Some(Place::local(&file.source))),
        None if name != USUAL_PARTITION_FILE => paths::resolve(config, name).map(Some),
        None => Ok(Some(Place::local(name)).filter(|file| given.is_some() || file.path().exists())),
    }
}

fn read_starts(file: &Place, kind: Kind) -> Result<Vec<Vec<u8>>> {
    let mut reader = SequenceReader::new(file.store().open(&file.path(), 0)?, View::Own)?;
    let own = reader.kinds().0;
    ensure!(own == kind, "it has keys of {own}, but the mapper's are of {kind}");
    let mut starts = Vec::new();
    while let Some((key, _)) = reader.next_pair()? {
        starts.push(key.to_vec());
    }
    Ok(starts)
}
