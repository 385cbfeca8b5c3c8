//! From `-partitioner` and the comparator's properties to the rules of the shuffle.

use anyhow::{Context, Result, ensure};
use howdah_config::{Configuration, paths};
use howdah_io::sequence::{SequenceReader, View};
use howdah_io::store::Place;
use howdah_io::writable::{Kind, Kinds, PairSource};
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
pub(super) enum Partitioning {
    Hash,
    KeyFields,
    TotalOrder,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    /// By the key as a whole, in the way of its kind.
    Natural,
    KeyFields,
    Reversed,
}

const PARTITIONERS: Classes<Partitioning> = Classes(&[
    ("KeyFieldBasedPartitioner", Partitioning::KeyFields),
    ("HashPartitioner", Partitioning::Hash),
    ("TotalOrderPartitioner", Partitioning::TotalOrder),
]);

const COMPARATORS: Classes<Order> = Classes(&[
    ("KeyFieldBasedComparator", Order::KeyFields),
    ("Text$Comparator", Order::Natural),
    ("BytesWritable$Comparator", Order::Natural),
    ("LongWritable$Comparator", Order::Natural),
    ("LongWritable$DecreasingComparator", Order::Reversed),
]);

pub(super) fn partitioning(config: &Configuration) -> Result<Partitioning> {
    let of_new_api = config.get_or("mapreduce.job.partitioner.class", "HashPartitioner")?;
    PARTITIONERS.choose("-partitioner", &config.get_or("mapred.partitioner.class", &of_new_api)?)
}

pub(super) fn ordering(config: &Configuration) -> Result<Order> {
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
        Partitioning::Hash => Partitioner::HashCode,
        Partitioning::KeyFields => {
            partitioner_fields(config)?.map_or(Partitioner::JavaString, Partitioner::Fields)
        }
        Partitioning::TotalOrder => {
            match partition_file(config, shipped)?.filter(|_| partitions > 1) {
                None => Partitioner::Sampled,
                Some(file) => Partitioner::Ranges(
                    read_starts(&file, kinds.0)
                        .with_context(|| format!("the partition file {file}"))?,
                ),
            }
        }
    };
    let mut router = Router { kinds, partitioner, order: None };
    let (order, needed) = match ordering(config)? {
        Order::Natural => (None, kinds.0),
        Order::KeyFields => (key_fields(config, COMPARATOR_OPTIONS)?.map(KeyOrder), Kind::Text),
        Order::Reversed => (Some(KeyOrder::of_bytes_reversed()?), Kind::Long),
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
    Ok(partitioning(config)? == Partitioning::TotalOrder
        && partition_file(config, shipped)?.is_some())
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
