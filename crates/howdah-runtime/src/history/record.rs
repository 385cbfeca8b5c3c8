//! What is known of a job as a whole.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::now;
use crate::CounterTable;

const VERSION: u32 = 2;

/// Where a driver lists its jobs, and as what.
#[derive(Default)]
pub struct JobCard {
    /// The history's directory, unless this user has none.
    pub directory: Option<PathBuf>,
    /// The job's name.
    pub name: String,
    /// Whose it is.
    pub user: String,
    /// The queue that it asks for.
    pub queue: String,
    /// Its command line, without secrets.
    pub command: String,
    /// Its properties, likewise.
    pub settings: BTreeMap<String, String>,
    /// The option that sets its number of reducers.
    pub reducers_option: &'static str,
}

/// What is known of a job.
#[derive(Serialize, Deserialize)]
pub struct JobRecord {
    pub(super) version: u32,
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Whose it is.
    pub user: String,
    /// The queue that it asked for.
    pub queue: String,
    /// When it started, in milliseconds since 1970.
    pub start: i64,
    /// How it stands.
    pub state: State,
    /// How far its maps and its reducers have come, from 0 to 100.
    pub percents: [u8; 2],
    /// Its counters, once it has ended.
    pub counters: CounterTable,
    /// How it was started.
    #[serde(default)]
    pub command: String,
    /// Where that was.
    #[serde(default)]
    pub directory: String,
    /// When it ended.
    pub end: Option<i64>,
    /// Why it has failed.
    pub error: Option<String>,
    /// Where its time went, and then any advice.
    #[serde(default)]
    pub summary: Vec<String>,
}

/// How a job stands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum State {
    /// It has not ended.
    Running,
    /// Its output is there.
    Succeeded,
    /// It ended in an error.
    Failed,
    /// It was stopped, or its driver died.
    Killed,
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        format!("{self:?}").to_uppercase().fmt(formatter)
    }
}

impl JobRecord {
    pub(crate) fn new(card: &JobCard, id: &str) -> Self {
        Self {
            version: VERSION,
            id: id.to_owned(),
            name: card.name.clone(),
            user: card.user.clone(),
            queue: card.queue.clone(),
            start: now(),
            state: State::Running,
            percents: [0, 0],
            counters: CounterTable::default(),
            command: card.command.clone(),
            directory: std::env::current_dir().unwrap_or_default().display().to_string(),
            end: None,
            error: None,
            summary: Vec::new(),
        }
    }
}
