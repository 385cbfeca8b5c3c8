//! The user's counters: handles, enums, and their sums in the driver.

use std::any::{TypeId, type_name};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use anyhow::{Result, ensure};
use foldhash::HashMap;
use howdah_runtime::{Builtin, UserCounters, live};
use serde::Serialize;

use crate::codec;
use crate::format::describe;
use crate::records::short_name;

/// A counter that has been looked up once, by [`Flow::counter`](crate::Flow::counter).
#[derive(Clone, Debug, Default)]
pub struct Counter(Arc<AtomicI64>);

impl Counter {
    /// Adds `amount`, which may be negative.
    #[inline]
    pub fn add(&self, amount: i64) {
        howdah_io::progress::note();
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    /// Has the progress display show it.
    pub(crate) fn show(&self, group: &str, name: &str) {
        live::show_counter(group, name, self.0.clone());
    }

    /// What has been added since the last call.
    pub(crate) fn take(&self) -> i64 {
        self.0.swap(0, Ordering::Relaxed)
    }
}

/// Counters of one group, from [`Flow::counters`](crate::Flow::counters).
#[derive(Clone, Debug, Default)]
pub struct CounterSet(pub(crate) HashMap<Box<[u8]>, Counter>);

impl CounterSet {
    /// The counter of this name, if it is in the set.
    #[inline(always)]
    pub fn get(&self, name: impl AsRef<[u8]>) -> Option<&Counter> {
        if self.0.is_empty() { None } else { self.0.get(name.as_ref()) }
    }
}

/// The counters of a job, built-in ones included. It prints as Hadoop's report does.
#[derive(Clone, Debug, Default)]
pub struct Counters(pub(crate) howdah_runtime::Counters);

impl Counters {
    /// The counter that the report shows under this group and name, or 0 if it shows none.
    pub fn get(&self, group: &str, name: &str) -> i64 {
        self.0.by_name(group, name)
    }

    /// The counter of a variant of an enum.
    pub fn of<E: Serialize>(&self, counter: E) -> i64 {
        self.get(short_name::<E>(), &describe(&counter))
    }

    /// The records that mappers have read from files and datasets: `Map input records`.
    pub fn input_records(&self) -> i64 {
        self.0.get(Builtin::MapInputRecords).cast_signed()
    }

    /// The group, name and value of each counter that is not built in, in that order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, i64)> {
        self.0.user.iter()
    }
}

impl fmt::Display for Counters {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// What one thread has counted through its emitters.
#[derive(Default)]
pub(crate) struct LocalCounters {
    /// Variants of enums: few enough to search, and each is named only once.
    variants: Vec<Variant>,
    encoded: Vec<u8>,
    named: UserCounters,
    gauge: live::Gauge,
}

struct Variant {
    /// The enum, and the variant in its compact form.
    identity: (TypeId, u8),
    group: &'static str,
    name: String,
    amount: i64,
}

impl LocalCounters {
    #[inline]
    pub(crate) fn add_variant<E: Serialize + 'static>(
        &mut self,
        counter: &E,
        amount: i64,
    ) -> Result<()> {
        // The outcome is known at compile time.
        let name = type_name::<E>();
        ensure!(
            !name.starts_with('&') && !name.starts_with("alloc::"),
            "`count` takes a variant of an enum, not a {name}; for text, use `count_named`"
        );
        self.encoded.clear();
        codec::encode_head(counter, &mut self.encoded)?;
        // A variant with fields has a name for each of their values.
        let [index] = self.encoded[..] else {
            return self.add(short_name::<E>(), &describe(counter), amount);
        };
        let identity = (TypeId::of::<E>(), index);
        match self.variants.iter_mut().find(|variant| variant.identity == identity) {
            Some(variant) => variant.amount = variant.amount.wrapping_add(amount),
            None => {
                let (group, name) = (short_name::<E>(), describe(counter));
                self.variants.push(Variant { identity, group, name, amount });
            }
        }
        self.show_if_due()
    }

    pub(crate) fn add(&mut self, group: &str, name: &str, amount: i64) -> Result<()> {
        self.named.add(group, name, amount).and_then(|()| self.show_if_due())
    }

    pub(crate) fn to_user_counters(&self) -> Result<UserCounters> {
        let mut all = self.named.clone();
        self.variants
            .iter()
            .try_for_each(|own| all.add(own.group, &own.name, own.amount))
            .map(|()| all)
    }

    #[inline]
    fn show_if_due(&mut self) -> Result<()> {
        if self.gauge.is_due() {
            self.gauge.show(&self.to_user_counters()?, None);
        }
        Ok(())
    }
}
