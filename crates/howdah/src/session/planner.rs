//! Makes a plan of a draft: lists and cuts the inputs, and resolves the outputs.

use anyhow::{Context, Result, ensure};
use howdah_config::{Configuration, input, job, output, own};
use howdah_io::Location;
use howdah_io::input::{Cutting, FileInput, InputFormat};
use howdah_io::listing::InputFile;
use howdah_io::output::OutputFormat;
use howdah_io::table::{self, Dialect};
use howdah_io::text::{Delimiter, excerpt};
use howdah_runtime::{Destination, Folder, Parts, Plan, Shuffle, Sink, Source, Stage, Standing};

use super::{Session, survey};
use crate::Table;
use crate::cache::dataset;
use crate::code::{StageCode, TypedCode};
use crate::codec::saved;
use crate::flow::{Draft, DraftSink, Origin, Reading, Target};

pub(super) struct Planner<'a> {
    session: &'a Session,
    config: &'a Configuration,
    destinations: Vec<Destination>,
    /// The job's own output, which is no part of an input that it lies in.
    output: Option<Location>,
}

impl<'a> Planner<'a> {
    /// Resolves the outputs of `draft`, and refuses any that is not free.
    pub(super) fn new(session: &'a Session, draft: &Draft) -> Result<Self> {
        let config = &session.settings.0;
        let mut destinations = Vec::new();
        for (index, target) in draft.targets.iter().enumerate() {
            let mut destination = match target {
                Target::Output(output) => output::destination(config, &output.directory)?,
                Target::Dataset(directory) => {
                    ensure!(
                        session.driver.borrow().standing(directory) == Standing::Fresh,
                        "a dataset is saved twice; take a fresh one from the session"
                    );
                    Destination::scratch(directory.clone())
                }
            };
            let folders = draft.folders.iter().filter(|(folder, _)| folder.destination == index);
            destination.folders = folders.filter_map(|(folder, _)| folder.name.clone()).collect();
            destination.is_keyed = draft.stages.iter().any(|stage| {
                matches!(&stage.sink, DraftSink::Parts(folder, OutputFormat::ByKey(..)) if folder.destination == index)
            });
            destination.folders.sort();
            destination.folders.dedup();
            session.driver.borrow().setup().ensure_free(&destination, [].into_iter())?;
            destinations.push(destination);
        }
        let output = destinations.iter().find(|destination| !destination.is_scratch);
        Ok(Self {
            session,
            config,
            output: output.map(|output| output.directory.clone()),
            destinations,
        })
    }

    pub(super) fn plan(
        self,
        job: &str,
        parameters: Vec<u8>,
        draft: Draft,
    ) -> Result<Plan<TypedCode>> {
        let shuffles =
            draft.stages.iter().filter(|stage| matches!(stage.sink, DraftSink::Shuffle { .. }));
        let read = draft.stages.iter().map(|stage| match &stage.origin {
            Origin::Shuffle(feeders) => feeders.len(),
            _ => 0,
        });
        ensure!(
            !draft.stages.is_empty() && shuffles.count() == read.sum::<usize>(),
            "{job} does not write all that it computes; end each flow with `write` or `save`"
        );
        let settings = self.session.settings.clone();
        let program = TypedCode {
            job: job.to_owned(),
            parameters,
            settings,
            signature: draft.signature(),
            stages: Vec::new(),
            cached: draft.cached,
        };
        let mut plan = Plan {
            id: String::new(),
            program,
            stages: Vec::new(),
            destinations: Vec::new(),
            uses_input_order: draft.uses_input_order
                || self.config.flag(own::INPUT_ORDER, false)?,
        };
        for stage in draft.stages {
            let (source, dialects) = self.source(stage.origin)?;
            let sink = self.sink(stage.sink, &plan)?;
            plan.stages.push(Stage { source, sink });
            plan.program.stages.push(StageCode { signature: stage.signature, dialects });
        }
        Ok(Plan { destinations: self.destinations, ..plan })
    }

    fn source(&self, origin: Origin) -> Result<(Source, Vec<Dialect>)> {
        let (text, dialects) = match origin {
            Origin::Shuffle(stages) => return Ok((Source::Shuffle { stages }, Vec::new())),
            Origin::Splits(text, dialects) => (text, dialects),
            Origin::Dataset(directory) => {
                let is_gone = self.session.driver.borrow().standing(&directory) == Standing::Gone;
                let files = if is_gone { Vec::new() } else { dataset::list(&directory)? };
                (self.cut(files, saved::delimiter())?, Vec::new())
            }
            Origin::Files(names, reading) => {
                let patterns = input::patterns(self.config, &names.0)?;
                let files = input::list(self.config, &patterns, self.output.as_ref())?;
                match reading {
                    Reading::Text => (self.cut(files, input::delimiter(self.config)?)?, Vec::new()),
                    Reading::Records(records) => {
                        let files = match records.is_in_manifest {
                            true => input::list_from_manifests(
                                self.config,
                                &files,
                                self.output.as_ref(),
                            )?,
                            false => files,
                        };
                        (self.cut_as(files, records.format, records.cutting)?, Vec::new())
                    }
                    Reading::JsonLines => (self.cut(files, Delimiter::LineEnd)?, Vec::new()),
                    Reading::Table(table) => {
                        let dialects = files.iter().map(|file| self.detect(file, table));
                        let mut dialects = dialects.collect::<Result<Vec<_>>>()?;
                        table::reconcile(&mut dialects);
                        let mut text = self.cut(files, Delimiter::LineEnd)?;
                        survey::align(self.session, &mut text, &dialects)?;
                        (text, dialects)
                    }
                }
            }
        };
        Ok((Source::Files(text), dialects))
    }

    fn cut(&self, files: Vec<InputFile>, delimiter: Delimiter) -> Result<FileInput> {
        self.cut_as(files, InputFormat::Text(delimiter), Cutting::PlainBySize)
    }

    /// Cuts `files` into splits that are numbered in input order, as part files then are.
    fn cut_as(
        &self,
        files: Vec<InputFile>,
        format: InputFormat,
        cutting: Cutting,
    ) -> Result<FileInput> {
        let usual_size = input::fine_split_size(&files);
        let mut input =
            FileInput::new(files, format, cutting, input::split_sizing(self.config, usual_size)?)?;
        for (unit, number) in input.splits.chunk_by_mut(|a, b| a.number == b.number).zip(0..) {
            unit.iter_mut().for_each(|split| split.number = number);
        }
        Ok(input)
    }

    fn detect(&self, file: &InputFile, table: Table) -> Result<Dialect> {
        let (name, given) = (&file.location, table.given());
        let dialect = table::detect(file, given).with_context(|| format!("table {name}"))?;
        let title = match dialect.title_rows {
            0 => None,
            1 => Some("its first row as a title".to_owned()),
            rows => Some(format!("its first {rows} rows as a title")),
        };
        let header = dialect.header.as_ref().filter(|_| given.has_header.is_none());
        let header =
            header.map(|names| format!("`{}` as its header", excerpt(&bstr::join(", ", names))));
        let guesses: Vec<String> = title.into_iter().chain(header).collect();
        if !guesses.is_empty() {
            self.session.note(format!(
                "{name}: took {}; --header no reads that as data",
                guesses.join(" and ")
            ));
        }
        Ok(dialect)
    }

    fn sink(&self, sink: DraftSink, plan: &Plan<TypedCode>) -> Result<Sink> {
        Ok(match sink {
            DraftSink::Shuffle { partitions, combining, is_total_order } => {
                let partitions = partitions.map_or_else(|| job::reducers(self.config), Ok)?;
                ensure!(
                    partitions > 0,
                    "this job shuffles, so --reducers ({}) must be from 1 up",
                    job::REDUCERS
                );
                Sink::Shuffle(Shuffle {
                    partitions,
                    combining,
                    is_total_order: is_total_order && partitions > 1,
                })
            }
            DraftSink::Parts(folder, format) => Sink::Parts(Parts {
                first_number: parts_in(&folder, plan),
                folder,
                is_lazy: false,
                format,
            }),
        })
    }
}

/// How many part files the stages so far write into `folder`.
fn parts_in(folder: &Folder, plan: &Plan<TypedCode>) -> u32 {
    let writes_there = |stage: &usize| matches!(&plan.stages[*stage].sink, Sink::Parts(parts) if parts.folder == *folder);
    (0..plan.stages.len()).filter(writes_there).map(|stage| plan.units(stage) as u32).sum()
}
