//! Defining a job.
//!
//! A stage is complete as soon as its pairs are shuffled or written. In the driver it is then added
//! to a [`Draft`]. In a task it is run on the spot, if it is the task's own, which is why closures
//! can borrow whatever `define` has made.

mod draft;
mod formats;
mod groups;
mod pairs;
mod paths;
mod sources;
mod writable;

use std::cell::RefCell;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, ensure};
use howdah_runtime::{Folder, Parcel, UserCounters};

pub(crate) use draft::{Draft, DraftSink, Origin, Reading, Target};
pub use formats::Records;
pub use groups::Groups;
pub use pairs::Pairs;
pub use paths::{Input, Output};
pub use sources::{JsonLines, Lines, Rows};
pub use writable::Writable;

use crate::SideOutput;
use crate::code::{Cached, DIFFERENT_FLOW, TypedCode};
use crate::codec::Form;
use crate::stage::{Chain, Exit, StageProgram};
use crate::{CachedFile, Counter, CounterSet, Data, Dataset, Format, Settings};

/// What a job is [defined](crate::Job::define) on: its inputs, counters, settings and cached files.
pub struct Flow<'a> {
    place: Place<'a>,
    draft: RefCell<Draft>,
    counters: RefCell<Vec<(String, String, Counter)>>,
    /// The first error of a method that returns none.
    failure: RefCell<Option<Error>>,
}

/// The process in which `define` runs.
#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    Driver(&'a dyn Host),
    Task(&'a howdah_runtime::Task<TypedCode>),
}

/// What a flow asks of the session in which it is defined.
pub(crate) trait Host {
    fn settings(&self) -> &Settings;

    /// The copy of the file or unpacked archive `path`, which is made unless there is one.
    fn cache(&self, path: &Path, unpack: bool) -> Result<Parcel>;
}

impl<'a> Flow<'a> {
    /// The properties that `-D` and `-conf` have set.
    pub fn settings(&self) -> &'a Settings {
        match self.place {
            Place::Driver(session) => session.settings(),
            Place::Task(task) => &task.plan.program.settings,
        }
    }

    /// The counter `name` in `group`. The report shows it even if nothing is added.
    pub fn counter(&self, group: &str, name: &str) -> Counter {
        let counter = Counter::default();
        self.counters.borrow_mut().push((group.to_owned(), name.to_owned(), counter.clone()));
        counter
    }

    /// A counter in `group` for each of `names`, to be looked up by the bytes of a record.
    pub fn counters(
        &self,
        group: &str,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> CounterSet {
        let named = |name: &str| (name.as_bytes().into(), self.counter(group, name));
        CounterSet(names.into_iter().map(|name| named(name.as_ref())).collect())
    }

    /// Declares that the job's reducers rely on getting each key's values in input order.
    ///
    /// They always do get them so. This only tells `--check` not to try another order.
    pub fn uses_input_order(&self) {
        self.draft.borrow_mut().uses_input_order = true;
    }

    /// Ships the file at `path` once, and maps it, so that all tasks of a machine share one copy.
    ///
    /// `path` may also be the name of a file that `-files` ships.
    pub fn cache_file(&self, path: impl AsRef<Path>) -> Result<CachedFile> {
        let path = path.as_ref();
        let copy = self.cache(path, false)?;
        CachedFile::open(copy).with_context(|| format!("cannot cache {}", path.display()))
    }

    /// Ships and unpacks a zip, jar, tar or tgz file once, and returns the read-only directory.
    ///
    /// `path` may also be the name of an archive that `-archives` ships.
    pub fn cache_archive(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        self.cache(path.as_ref(), true)
    }

    /// A side output in `output`, which is usually a [named](Output::named) one.
    pub fn side_output<K, V>(&self, output: &Output, format: Format) -> SideOutput<K, V> {
        let format = self
            .note(format.for_output(&self.settings().0).map(Some))
            .unwrap_or_else(Format::json_lines);
        SideOutput {
            folder: self.side_folder(Target::Output(output.clone())),
            format,
            types: PhantomData,
        }
    }

    /// A side output that fills `dataset`.
    pub fn side_dataset<K: Data, V: Data>(&self, dataset: &Dataset<K, V>) -> SideOutput<K, V> {
        let (target, format) = saving(dataset);
        SideOutput { folder: self.side_folder(target), format, types: PhantomData }
    }

    /// Has `define` make a flow, and returns its draft and what was added to its counters.
    pub(crate) fn run(
        place: Place<'a>,
        define: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<(Draft, UserCounters)> {
        let (draft, counters, failure) = Default::default();
        let flow = Self { place, draft, counters, failure };
        let result = define(&flow);
        flow.failure.take().map_or(result, Err)?;
        Ok((flow.draft.take(), flow.take_counters()?))
    }

    /// What has been added to the handles since the last call.
    fn take_counters(&self) -> Result<UserCounters> {
        let mut counters = UserCounters::default();
        for (group, name, counter) in &*self.counters.borrow() {
            counters.add(group, name, counter.take())?;
        }
        Ok(counters)
    }

    /// Completes a stage, and returns its index.
    pub(crate) fn add_stage<K, V>(
        &self,
        (origin, chain): (Origin, Chain<'_, K, V>),
        sink: DraftSink,
        exit: Exit<'_, V>,
        combiner: Option<&Chain<'_, K, V>>,
    ) -> usize {
        let index =
            self.draft.borrow_mut().add_stage(origin, sink, std::any::type_name::<(K, V)>());
        if let Place::Task(task) = self.place
            && task.stage() == index
        {
            let code = &task.plan.program;
            let dialects = &code.stages[index].dialects;
            let program =
                StageProgram { chain: &chain, exit, combiner, settings: &code.settings, dialects };
            let run = || {
                let is_same =
                    code.stages[index].signature == self.draft.borrow().stages[index].signature;
                ensure!(is_same, DIFFERENT_FLOW);
                // What `define` itself adds counts once, in the driver.
                self.take_counters()?;
                self.counters.borrow().iter().for_each(|(group, name, own)| own.show(group, name));
                task.run(&program)?;
                task.count_user(&self.take_counters()?)
            };
            self.note(run());
        }
        index
    }

    /// Keeps the error of `result`, if it is the first.
    fn note<T: Default>(&self, result: Result<T>) -> T {
        result.unwrap_or_else(|error| {
            self.failure.borrow_mut().get_or_insert(error);
            T::default()
        })
    }

    fn side_folder(&self, target: Target) -> Folder {
        let result = self.draft.borrow_mut().folder(target, true);
        self.note(result)
    }

    fn cache(&self, path: &Path, unpack: bool) -> Result<PathBuf> {
        let find = |cached: &[Cached]| {
            let found = cached.iter().find(|own| own.name == path && own.is_unpacked == unpack);
            found.map(|own| own.copy.clone())
        };
        let copy = match self.place {
            Place::Task(task) => find(&task.plan.program.cached).context(DIFFERENT_FLOW)?,
            Place::Driver(session) => {
                let cached = &mut self.draft.borrow_mut().cached;
                let make = || {
                    let copy = session.cache(path, unpack)?;
                    anyhow::Ok(Cached { name: path.into(), is_unpacked: unpack, copy })
                };
                match find(cached) {
                    Some(copy) => copy,
                    None => cached.push_mut(make()?).copy.clone(),
                }
            }
        };
        Ok(copy.local()?.to_path_buf())
    }
}

/// Where and how pairs are written into `dataset`.
fn saving<K: Data, V: Data>(dataset: &Dataset<K, V>) -> (Target, Format) {
    (Target::Dataset(dataset.location().clone()), Format::dataset(Form::of::<(K, V)>()))
}
