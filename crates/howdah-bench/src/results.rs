//! What has been measured. It is kept, so that the tables can be published from several runs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::case::{CORES, Role, Target};

/// The latest outcome of each case, by its name.
pub(crate) type Results = BTreeMap<String, Outcome>;

/// One run of a case.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub(crate) entries: Vec<Entry>,
    /// The input's bytes and lines.
    pub(crate) size: [u64; 2],
}

/// A contender, and its figures unless it is not installed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) target: Option<Target>,
    pub(crate) figures: Option<Figures>,
}

/// The times of the median run.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Figures {
    pub(crate) seconds: f64,
    /// Those of all its processes together, in user and in kernel mode.
    pub(crate) processor_seconds: f64,
    /// The highest sum of their resident sizes.
    pub(crate) peak_bytes: u64,
}

impl Figures {
    pub(crate) fn mebibytes(self) -> f64 {
        self.peak_bytes as f64 / f64::from(1 << 20)
    }

    pub(crate) fn busy_cores(self) -> f64 {
        self.processor_seconds / self.seconds
    }

    /// Amdahl's: the share of the work that would explain all idle time if it ran on one core.
    pub(crate) fn serial_share(self) -> f64 {
        (*CORES as f64 / self.busy_cores() - 1.0) / (*CORES as f64 - 1.0)
    }
}

impl Outcome {
    /// The contenders in `role` that have run.
    pub(crate) fn of(&self, role: Role) -> impl Iterator<Item = (&Entry, Figures)> {
        let own = self.entries.iter().filter(move |entry| entry.role == role);
        own.filter_map(|entry| Some((entry, entry.figures?)))
    }

    pub(crate) fn fastest_peer(&self) -> Option<(&Entry, Figures)> {
        self.of(Role::Peer).min_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds))
    }

    /// The time of `interface` over that in `neighbour`, for a byte or a record, whichever is less.
    pub(crate) fn cost_beside(&self, neighbour: &Self, interface: &str) -> Option<f64> {
        let costs = |outcome: &Self| {
            let (_, own) = outcome.of(Role::Howdah).find(|(entry, _)| entry.name == interface)?;
            Some(outcome.size.map(|amount| own.seconds / amount as f64))
        };
        let (own, usual) = (costs(self)?, costs(neighbour)?);
        Some((own[0] / usual[0]).min(own[1] / usual[1]))
    }
}
