//! A job as `define` has described it, before any file has been looked at.

use anyhow::{Result, ensure};
use howdah_io::Location;
use howdah_io::input::FileInput;
use howdah_io::output::OutputFormat;
use howdah_io::table::Dialect;
use howdah_runtime::{Combining, Folder};

use crate::code::Cached;
use crate::{Input, Output, Records, Table};

#[derive(Default)]
pub(crate) struct Draft {
    pub(crate) uses_input_order: bool,
    pub(crate) stages: Vec<DraftStage>,
    /// What the job writes, by the index of the destination.
    pub(crate) targets: Vec<Target>,
    /// Each folder that is written, and whether as a side output.
    pub(crate) folders: Vec<(Folder, bool)>,
    pub(crate) cached: Vec<Cached>,
}

pub(crate) struct DraftStage {
    pub(crate) origin: Origin,
    pub(crate) sink: DraftSink,
    /// What it reads, emits and writes, for a task to compare with its own.
    pub(crate) signature: String,
}

/// What a stage reads.
pub(crate) enum Origin {
    Files(Input, Reading),
    Dataset(Location),
    /// Splits that have been cut already, and the dialects of their files.
    Splits(FileInput, Vec<Dialect>),
    /// The shuffle that these stages feed.
    Shuffle(Vec<usize>),
}

/// What the records of files are.
pub(crate) enum Reading {
    /// Lines, unless a property names another delimiter.
    Text,
    JsonLines,
    Table(Table),
    Records(Records),
}

#[derive(Clone, Debug)]
pub(crate) enum DraftSink {
    /// Without a number of `partitions`, the job's setting gives it.
    Shuffle {
        partitions: Option<u32>,
        combining: Combining,
        is_total_order: bool,
    },
    Parts(Folder, OutputFormat),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Target {
    Output(Output),
    Dataset(Location),
}

impl Draft {
    pub(crate) fn add_stage(&mut self, origin: Origin, sink: DraftSink, types: &str) -> usize {
        let source = match &origin {
            Origin::Files(input, _) => input.to_string(),
            Origin::Dataset(directory) => format!("{directory:?}"),
            Origin::Splits(..) => String::new(),
            Origin::Shuffle(stages) => format!("{stages:?}"),
        };
        let signature = format!("{source} {types} {sink:?}");
        self.stages.push(DraftStage { origin, sink, signature });
        self.stages.len() - 1
    }

    /// Notes that the job writes to `target`, and returns the folder that stands for it.
    pub(crate) fn folder(&mut self, mut target: Target, is_side: bool) -> Result<Folder> {
        let mut name = None;
        if let Target::Output(output) = &mut target {
            name = output.take_name()?;
            let other = self.output().filter(|other| *other != output);
            ensure!(
                other.is_none(),
                "a job has one output directory, so that it appears whole or not at all; \
                 in place of {output}, write to a part of the first with `Output::named`"
            );
        }
        let destination =
            self.targets.iter().position(|known| *known == target).unwrap_or_else(|| {
                self.targets.push(target);
                self.targets.len() - 1
            });
        let folder = Folder { destination, name };
        let is_used = |(known, is_known_side): &(Folder, bool)| {
            *known == folder && (is_side || *is_known_side)
        };
        ensure!(
            !self.folders.iter().any(is_used),
            "a side output must be the only thing that writes to its place; give it one with `Output::named`"
        );
        self.folders.push((folder.clone(), is_side));
        Ok(folder)
    }

    /// What no stage's signature says: how many there are, and what the folders stand for.
    pub(crate) fn signature(&self) -> String {
        format!("{} {:?} {:?}", self.stages.len(), self.targets, self.folders)
    }

    /// The job's output directory, if it has one.
    pub(crate) fn output(&self) -> Option<&Output> {
        self.targets.iter().find_map(|target| match target {
            Target::Output(output) => Some(output),
            Target::Dataset(_) => None,
        })
    }
}
