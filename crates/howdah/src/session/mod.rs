//! The driver's side of typed jobs.

mod command_line;
mod copies;
mod driver;
#[doc(hidden)]
pub mod entry;
mod options;
mod planner;
mod survey;

use std::any::type_name;
use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use howdah_config::{Configuration, job, shipping};
use howdah_io::Location;
use howdah_runtime::{Parcel, Plan, Setup, SideFile, Tally, terminal};

pub use command_line::{command, run_command_line};
use copies::Copies;
pub use driver::Driver;
use planner::Planner;

use crate::cache::{Held, Owner};
use crate::code::TypedCode;
use crate::codec::Form;
use crate::flow::{Flow, Host, Place};
use crate::{Counters, Data, Dataset, Job, Settings, Shared, SharedMap, SharedSlice};

/// Every task reads the parameters, and on a cluster they cross the network for each.
const MAX_PARAMETER_BYTES: usize = 1 << 20;

/// Runs jobs, one after another, and holds what they share. Dropping it removes all their scratch.
///
/// [`main!`](crate::main!) makes one from the command line, and gives it to the
/// [`Driver`].
pub struct Session {
    settings: Settings,
    driver: RefCell<howdah_runtime::Driver>,
    record: RefCell<Record>,
}

/// What the session's jobs have done so far.
#[derive(Default)]
struct Record {
    tally: Tally,
    last_id: Option<String>,
    outputs: Vec<Location>,
    /// The user's own files that they have read or cached, which no later job may overwrite.
    inputs: HashSet<Location>,
    copies: Copies,
    notes: HashSet<String>,
    /// What the driver would have printed, if it is only being checked.
    printed: String,
}

impl Session {
    /// A session with the default settings.
    pub fn new() -> Result<Self> {
        Self::with_settings([("", ""); 0])
    }

    /// A session with these names and values, as `-D` would set them.
    pub fn with_settings(
        settings: impl IntoIterator<Item = (impl AsRef<str>, impl ToString)>,
    ) -> Result<Self> {
        let mut config = Configuration::default();
        settings.into_iter().for_each(|(name, value)| config.set(name.as_ref(), value));
        Self::start(&config, Self::setup(&config, Vec::new(), None)?)
    }

    /// The properties that `-D` and `-conf` have set.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Runs `job` to its end, and returns its counters. After an error there is no new output.
    pub fn run<J: Job>(&self, job: &J) -> Result<Counters> {
        let mut tally = Tally::default();
        let result = self.run_as(job, |sent, flow| sent.define(flow), &mut tally);
        let counters = Counters(tally.counters.clone());
        self.record.borrow_mut().tally.absorb(tally)?;
        result.map(|()| counters)
    }

    /// An empty dataset, for a job to save its pairs in.
    pub fn dataset<K: Data, V: Data>(&self) -> Dataset<K, V> {
        Dataset::new(self.driver.borrow_mut().fresh_interim())
    }

    /// Puts `value` into the cache. Keep the handle in a field of any job that needs it.
    pub fn share<T: Data>(&self, value: &T) -> Result<Shared<T>> {
        self.hold(|path| Shared::write(path, value)).map(Shared::new)
    }

    /// The same for plain numbers or bytes, which all tasks of a machine then share.
    pub fn share_slice<T: Pod>(&self, items: &[T]) -> Result<SharedSlice<T>> {
        self.hold(|path| SharedSlice::write(path, items)).map(SharedSlice::new)
    }

    /// The same for a lookup table, in which a key may have several values.
    ///
    /// The driver holds 20 bytes for each pair while it builds the table.
    pub fn share_map<K: Data, V: Data>(
        &self,
        pairs: impl IntoIterator<Item = (K, V)>,
    ) -> Result<SharedMap<K, V>> {
        self.hold(|path| SharedMap::write(path, pairs.into_iter().map(Ok))).map(SharedMap::new)
    }

    /// The same for the pairs that a job has saved.
    pub fn share_dataset<K: Data, V: Data>(
        &self,
        pairs: &Dataset<K, V>,
    ) -> Result<SharedMap<K, V>> {
        let pairs = pairs.read()?;
        self.hold(|path| SharedMap::write(path, pairs)).map(SharedMap::new)
    }

    /// Prints a result of the driver's on stdout. Unlike `println!`, it lets the reader leave
    /// early.
    pub fn print(&self, text: impl Display) {
        match self.driver.borrow().setup().rehearsal {
            Some(_) => self.record.borrow_mut().printed += &format!("{text}\n"),
            None => writeln!(std::io::stdout(), "{text}").unwrap_or(()),
        }
    }

    fn setup(
        config: &Configuration,
        mut side_files: Vec<SideFile>,
        output: Option<&Location>,
    ) -> Result<Setup> {
        for (property, unpack) in shipping::CACHE_PROPERTIES.into_iter().zip([false, true]) {
            shipping::add_list(
                &mut side_files,
                property,
                &config.get_or(property, "")?,
                shipping::Origin::Default(config),
                unpack,
            )?;
        }
        job::setup(config, side_files, output)
    }

    fn start(config: &Configuration, setup: Setup) -> Result<Self> {
        let driver = RefCell::new(howdah_runtime::Driver::new(setup)?);
        Ok(Self { settings: Settings(config.expanded()), driver, record: RefCell::default() })
    }

    /// Runs `job`, with `define` in the place of its own in the driver.
    fn run_as<J: Job>(
        &self,
        job: &J,
        define: impl FnOnce(&J, &Flow<'_>) -> Result<()>,
        tally: &mut Tally,
    ) -> Result<()> {
        let name = type_name::<J>();
        let (form, mut parameters) = (Form::of::<J>(), Vec::new());
        form.encode(job, &mut parameters)
            .with_context(|| format!("cannot send {name} to its tasks"))?;
        ensure!(
            parameters.len() <= MAX_PARAMETER_BYTES,
            "the fields of {name} take up {} bytes, which is past the limit of 1 MiB for parameters; \
             put large values into the cache with `Session::share`, `share_slice` or `share_map`, \
             or a file with `Flow::cache_file`",
            parameters.len()
        );
        // The driver goes by the value that the tasks will have, which lacks what serde skips.
        let sent: J = form.decode(&parameters)?;
        let (draft, counters) = Flow::run(Place::Driver(self), |flow| define(&sent, flow))?;
        tally.counters.user = counters;
        let mut plan = Planner::new(self, &draft)?.plan(name, parameters, draft)?;

        let (mut driver, mut record) = (self.driver.borrow_mut(), self.record.borrow_mut());
        record.note_inputs(&plan);
        let outputs: Vec<_> = plan.outputs().cloned().collect();
        outputs
            .iter()
            .try_for_each(|output| driver.setup().ensure_free(output, record.inputs.iter()))?;
        driver.run(&mut plan, tally, |counters| job.check(&Counters(counters.clone())))?;
        for output in outputs {
            record.outputs.retain(|earlier| *earlier != output.directory);
            record.outputs.push(output.directory);
        }
        record.last_id = Some(plan.id.clone());
        Ok(())
    }

    /// Has `write` make a file or a tree, and puts that into the cache.
    fn hold(&self, write: impl FnOnce(&Path) -> Result<()>) -> Result<Held> {
        let owner = Owner(self.driver.borrow_mut().fresh_local());
        write(&owner.0)?;
        Ok(Held::new(self.driver.borrow_mut().parcel(owner.0.clone())?, owner))
    }

    /// Tells the user of a guess, once, and unless there have been many.
    fn note(&self, note: String) {
        let notes = &mut self.record.borrow_mut().notes;
        if notes.len() < 3 && notes.insert(note.clone()) {
            terminal::note(note);
        }
    }
}

impl Host for Session {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn cache(&self, path: &Path, unpack: bool) -> Result<Parcel> {
        self.record.borrow_mut().copies.get(self, path, unpack)
    }
}

impl Record {
    /// A driver may go back and forth between outputs of its own, so those do not count.
    fn note_inputs(&mut self, plan: &Plan<TypedCode>) {
        let is_users =
            |input: &&Location| !self.outputs.iter().any(|output| input.starts_with(output));
        self.inputs.extend(self.copies.sources().filter(is_users).cloned());
        self.inputs.retain(|input| input.is_remote() || input.exists());
        self.inputs.extend(plan.inputs().filter(is_users).cloned());
    }
}
