//! What one thread of a unit holds, and its way to the unit's outputs.

use std::cell::{Cell, RefCell};
use std::sync::MutexGuard;

use anyhow::{Result, bail};
use howdah_runtime::{
    Builtin, Counters, Folder, Heaviest, Output, PartOutput, ShuffleOutput, Unit,
};

use crate::counters::LocalCounters;
use crate::{Format, Task};

/// What the threads of a unit write to, one at a time.
pub(super) struct Outputs<'a, 'unit> {
    pub(super) main: Output<'a, 'unit>,
    /// Absent in a combiner, which may run any number of times.
    unit: Option<&'a Unit<'a>>,
    pub(super) sides: Vec<(Folder, PartOutput<'a>)>,
    /// How many records have gone to the shuffle.
    shuffled: u64,
    /// The last key of the latest stretch, if stretches may end inside a group.
    last_key: Option<Vec<u8>>,
}

impl<'a, 'unit> Outputs<'a, 'unit> {
    pub(super) fn new(main: Output<'a, 'unit>, unit: Option<&'a Unit<'a>>) -> Self {
        Self { main, unit, sides: Vec::new(), shuffled: 0, last_key: None }
    }
}

/// A thread's way to its unit's [`Outputs`]. Any call may wait for the thread's turn.
pub(crate) trait Outlet {
    /// Adds whole records to the unit's part file, or to that of a side output.
    fn write(&self, side: Option<(&Folder, &Format)>, bytes: &[u8]) -> Result<()>;

    /// Lends the shuffle, and the count of the records that this unit has sent to it.
    fn shuffle(
        &self,
        send: &mut dyn FnMut(&mut ShuffleOutput<'_>, &mut u64) -> Result<()>,
    ) -> Result<()>;

    /// Takes the first and last key of a stretch. Returns whether it goes on with the one before.
    fn continues_group(&self, first_key: &[u8], last_key: &[u8]) -> Result<bool>;
}

/// The outlet that `F` opens, by locking the outputs or by waiting for a turn at them.
pub(super) struct Gate<F>(pub(super) F);

impl<'g, 'a: 'g, 'unit: 'a, F> Outlet for Gate<F>
where
    F: Fn() -> Result<MutexGuard<'g, Outputs<'a, 'unit>>>,
{
    fn write(&self, side: Option<(&Folder, &Format)>, bytes: &[u8]) -> Result<()> {
        let outputs = &mut *self.0()?;
        let Some((folder, format)) = side else {
            let Output::Part(part) = &mut outputs.main else {
                bail!("this stage has no part file")
            };
            return part.write_all(bytes);
        };
        let Some(unit) = outputs.unit else {
            bail!("a combiner may run any number of times, so it cannot write to a side output");
        };
        if let Some((_, part)) = outputs.sides.iter_mut().find(|(open, _)| open == folder) {
            return part.write_all(bytes);
        }
        let part = PartOutput::side(unit, folder, &format.stored)?;
        let (_, part) = outputs.sides.push_mut((folder.clone(), part));
        part.write_all(&format.beginning()?)?;
        part.write_all(bytes)
    }

    fn shuffle(
        &self,
        send: &mut dyn FnMut(&mut ShuffleOutput<'_>, &mut u64) -> Result<()>,
    ) -> Result<()> {
        let outputs = &mut *self.0()?;
        let Output::Shuffle(shuffle) = &mut outputs.main else {
            bail!("this stage has no shuffle")
        };
        send(shuffle, &mut outputs.shuffled)
    }

    fn continues_group(&self, first_key: &[u8], last_key: &[u8]) -> Result<bool> {
        Ok(self.0()?.last_key.replace(last_key.to_vec()).is_some_and(|before| before == first_key))
    }
}

/// The outlet of a mapper or reducer that runs outside any job.
pub(crate) struct NoOutlet;

impl Outlet for NoOutlet {
    fn write(&self, _: Option<(&Folder, &Format)>, _: &[u8]) -> Result<()> {
        bail!("a trial has no side outputs")
    }

    fn shuffle(
        &self,
        _: &mut dyn FnMut(&mut ShuffleOutput<'_>, &mut u64) -> Result<()>,
    ) -> Result<()> {
        bail!("a trial has no shuffle")
    }

    fn continues_group(&self, _: &[u8], _: &[u8]) -> Result<bool> {
        Ok(false)
    }
}

/// What all emitters of one thread share.
pub(crate) struct Lane<'a> {
    pub(super) task: Task<'a>,
    pub(super) outlet: &'a dyn Outlet,
    /// How much output the thread holds before it asks for its turn.
    pub(super) buffer_bytes: usize,
    pub(super) counters: RefCell<LocalCounters>,
    /// The records that it has read from a split, and the groups from a partition.
    pub(super) records: Cell<u64>,
    pub(super) groups: Cell<u64>,
    pub(super) heaviest: RefCell<Heaviest>,
    /// Records for side outputs that are not written yet.
    sides: RefCell<Vec<(Folder, Format, Vec<u8>)>>,
}

impl<'a> Lane<'a> {
    pub(crate) fn new(task: Task<'a>, outlet: &'a dyn Outlet, buffer_bytes: usize) -> Self {
        let (counters, records, groups, heaviest, sides) = Default::default();
        Self { task, outlet, buffer_bytes, counters, records, groups, heaviest, sides }
    }

    /// Has `write` append a record to what waits for the side output `folder`.
    pub(super) fn write_side(
        &self,
        folder: &Folder,
        format: &Format,
        write: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let sides = &mut *self.sides.borrow_mut();
        let (_, _, bytes) = match sides.iter().position(|(open, ..)| open == folder) {
            Some(index) => &mut sides[index],
            None => sides.push_mut((folder.clone(), format.clone(), Vec::new())),
        };
        write(bytes)?;
        if bytes.len() >= self.buffer_bytes {
            self.outlet.write(Some((folder, format)), bytes)?;
            bytes.clear();
        }
        Ok(())
    }

    /// Writes all that waits for side outputs.
    pub(super) fn flush(&self) -> Result<()> {
        for (folder, format, bytes) in
            self.sides.borrow_mut().iter_mut().filter(|side| !side.2.is_empty())
        {
            self.outlet.write(Some((folder, format)), bytes)?;
            bytes.clear();
        }
        Ok(())
    }

    /// What the user's code has counted, and the records that it has read from a split.
    pub(crate) fn into_counters(self) -> Result<Counters> {
        let mut counters = Counters::default();
        if self.task.file.is_some() {
            counters.add(Builtin::MapInputRecords, self.records.get());
        }
        counters.user = self.counters.borrow().to_user_counters()?;
        Ok(counters)
    }
}
