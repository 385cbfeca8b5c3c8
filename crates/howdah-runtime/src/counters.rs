//! Counters, under Hadoop's names and in Hadoop's layout.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, ensure};
use howdah_io::Location;
use serde::{Deserialize, Serialize};

/// More counters than this are data, which belongs in the output.
const MAX_USER_COUNTERS: usize = 100_000;

const MOST_SHOWN: usize = 8;

/// Declares each built-in counter once, with its group and its name, in the order of the report.
macro_rules! builtin_counters {
    ($($group:literal { $($variant:ident: $name:literal,)* })*) => {
        /// A counter that Howdah keeps itself.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Builtin {
            $($(#[doc = $name] $variant,)*)*
        }

        impl Builtin {
            fn group_and_name(self) -> (&'static str, &'static str) {
                match self {
                    $($(Self::$variant => ($group, $name),)*)*
                }
            }
        }
    };
}

// The spaces at the ends of some names are Hadoop's.
builtin_counters! {
    "File System Counters" {
        LocalBytesRead: "FILE: Number of bytes read",
        LocalBytesWritten: "FILE: Number of bytes written",
        HdfsBytesRead: "HDFS: Number of bytes read",
        HdfsBytesWritten: "HDFS: Number of bytes written",
        S3BytesRead: "S3A: Number of bytes read",
        S3BytesWritten: "S3A: Number of bytes written",
    }
    "Job Counters " {
        FailedMaps: "Failed map tasks",
        FailedReduces: "Failed reduce tasks",
        LaunchedMaps: "Launched map tasks",
        LaunchedReduces: "Launched reduce tasks",
    }
    "Map-Reduce Framework" {
        MapInputRecords: "Map input records",
        MapOutputRecords: "Map output records",
        MapOutputBytes: "Map output bytes",
        MapOutputMaterializedBytes: "Map output materialized bytes",
        InputSplitBytes: "Input split bytes",
        CombineInputRecords: "Combine input records",
        CombineOutputRecords: "Combine output records",
        ReduceInputGroups: "Reduce input groups",
        ReduceShuffleBytes: "Reduce shuffle bytes",
        ReduceInputRecords: "Reduce input records",
        ReduceOutputRecords: "Reduce output records",
        SpilledRecords: "Spilled Records",
        CpuMilliseconds: "CPU time spent (ms)",
        PhysicalMemory: "Physical memory (bytes) snapshot",
        PeakMapMemory: "Peak Map Physical memory (bytes)",
        PeakReduceMemory: "Peak Reduce Physical memory (bytes)",
    }
    "Howdah" {
        FullBufferSpills: "Spills of a full buffer",
        ExtraMergePasses: "Extra merge passes",
    }
    "File Input Format Counters " {
        InputBytes: "Bytes Read",
    }
    "File Output Format Counters " {
        OutputBytes: "Bytes Written",
    }
}

impl Builtin {
    /// What counts the bytes that are read from the store of `file`.
    pub(crate) fn bytes_read(file: &Location) -> Self {
        Self::of_store(file)[0]
    }

    /// The same for those written.
    pub(crate) fn bytes_written(file: &Location) -> Self {
        Self::of_store(file)[1]
    }

    fn of_store(file: &Location) -> [Self; 2] {
        match file.store_uri() {
            "" => [Self::LocalBytesRead, Self::LocalBytesWritten],
            uri if uri.starts_with("s3") => [Self::S3BytesRead, Self::S3BytesWritten],
            _ => [Self::HdfsBytesRead, Self::HdfsBytesWritten],
        }
    }
}

/// The counters of a unit, a task or a job. One that was never added to is not reported.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counters {
    builtin: BTreeMap<Builtin, u64>,
    /// Kept apart, so that no name that a user picks can change a built-in counter.
    pub user: UserCounters,
}

impl Counters {
    /// Adds `amount` to `counter`. A peak is raised to `amount` instead.
    pub fn add(&mut self, counter: Builtin, amount: u64) {
        let value = self.builtin.entry(counter).or_default();
        *value = match counter {
            Builtin::PeakMapMemory | Builtin::PeakReduceMemory => amount.max(*value),
            _ => *value + amount,
        };
    }

    /// The value of `counter`.
    pub fn get(&self, counter: Builtin) -> u64 {
        self.builtin.get(&counter).copied().unwrap_or(0)
    }

    /// Adds all of `other`.
    pub fn absorb(&mut self, other: &Self) -> Result<()> {
        for (&counter, &amount) in &other.builtin {
            self.add(counter, amount);
        }
        self.user.absorb(&other.user)
    }

    /// The value of the counter that the report shows under this group and name, or 0.
    pub fn by_name(&self, group: &str, name: &str) -> i64 {
        let builtin = self.builtin.iter().find(|(counter, _)| {
            let (own_group, own_name) = counter.group_and_name();
            (own_group.trim_end(), own_name) == (group.trim_end(), name)
        });
        let user = || self.user.groups.get(group)?.get(name).copied();
        builtin.map(|(_, value)| value.cast_signed()).or_else(user).unwrap_or(0)
    }

    /// All of them by name.
    pub(crate) fn to_table(&self) -> CounterTable {
        let builtin = self.builtin.iter().map(|(counter, value)| {
            let (group, name) = counter.group_and_name();
            (group, name, value.cast_signed())
        });
        let all = builtin.chain(self.user.iter());
        CounterTable(
            all.map(|(group, name, value)| (group.to_owned(), name.to_owned(), value)).collect(),
        )
    }

    /// The counters of tasks launched and failed, which alone mean something after a failure.
    pub fn of_tasks(&self) -> Self {
        let of_tasks = self.builtin.range(Builtin::FailedMaps..=Builtin::LaunchedReduces);
        Self {
            builtin: of_tasks.map(|(&counter, &value)| (counter, value)).collect(),
            ..Self::default()
        }
    }
}

impl fmt::Display for Counters {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_table().fmt(formatter)
    }
}

/// Each counter's group, name and value, in the order of the report.
#[derive(Default, Serialize, Deserialize)]
pub struct CounterTable(Vec<(String, String, i64)>);

impl CounterTable {
    /// Each group, name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, i64)> {
        self.0.iter().map(|(group, name, value)| (&**group, &**name, *value))
    }

    /// The value of a counter, if there is one.
    pub fn get(&self, group: &str, name: &str) -> Option<i64> {
        self.0.iter().find(|own| own.0 == group && own.1 == name).map(|own| own.2)
    }
}

/// Hadoop's `Counters: N` block.
impl fmt::Display for CounterTable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Counters: {}", self.0.len())?;
        let mut open_group = None;
        for (group, name, value) in &self.0 {
            if open_group.replace(group) != Some(group) {
                write!(formatter, "\n\t{group}")?;
            }
            write!(formatter, "\n\t\t{name}={value}")?;
        }
        Ok(())
    }
}

/// Counters that user code names by group and name. They wrap at 64 bits, as Hadoop's do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UserCounters {
    groups: BTreeMap<String, BTreeMap<String, i64>>,
    count: usize,
}

impl UserCounters {
    /// Adds `amount` to a counter, creating it if need be.
    pub fn add(&mut self, group: &str, name: &str, amount: i64) -> Result<()> {
        if let Some(value) = self.groups.get_mut(group).and_then(|names| names.get_mut(name)) {
            *value = value.wrapping_add(amount);
            return Ok(());
        }
        ensure!(
            self.count < MAX_USER_COUNTERS,
            "counter {group},{name} is past the limit of {MAX_USER_COUNTERS} counters; \
             write such figures as records instead"
        );
        self.count += 1;
        self.groups.entry(group.to_owned()).or_default().insert(name.to_owned(), amount);
        Ok(())
    }

    /// Adds all of `other`.
    pub fn absorb(&mut self, other: &Self) -> Result<()> {
        other.iter().try_for_each(|(group, name, amount)| self.add(group, name, amount))
    }

    /// Adds as many of `other` as a progress display has room for.
    pub(crate) fn absorb_shown(&mut self, other: &Self) {
        for (group, name, amount) in other.iter().take(MOST_SHOWN) {
            let is_known = self.groups.get(group).is_some_and(|names| names.contains_key(name));
            if is_known || self.count < MOST_SHOWN {
                // That is far below the limit.
                let _ = self.add(group, name, amount);
            }
        }
    }

    /// Each counter's group, name and value, in that order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, i64)> {
        self.groups.iter().flat_map(|(group, names)| {
            names.iter().map(move |(name, &value)| (group.as_str(), name.as_str(), value))
        })
    }
}
