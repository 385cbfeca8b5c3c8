//! The user's mappers and reducers, and what they are given.

use std::marker::PhantomData;
use std::path::Path;

use anyhow::Result;
use howdah_runtime::Folder;

use crate::{Emitter, Format, Settings};

/// Turns each record `R` into any number of pairs. Each split gets a fresh one.
///
/// A closure or function with the signature of [`map`](Self::map) is one too.
///
/// ```
/// use howdah::prelude::*;
///
/// /// Emits only the longest line of each split.
/// #[derive(Default)]
/// struct Longest {
///     least: usize,
///     line: Option<BString>,
/// }
///
/// impl Mapper<Line<'_>, (), BString> for Longest {
///     fn setup(&mut self, task: &Task) -> Result<()> {
///         self.least = task.settings().get("least.length")?;
///         Ok(())
///     }
///
///     fn map(&mut self, line: Line, _: &mut Emitter<(), BString>) -> Result<()> {
///         if line.len() >= self.least {
///             (self.least, self.line) = (line.len() + 1, Some(line.as_bstr().into()));
///         }
///         Ok(())
///     }
///
///     fn cleanup(&mut self, out: &mut Emitter<(), BString>) -> Result<()> {
///         self.line.iter().for_each(|line| out.emit_value(line));
///         Ok(())
///     }
/// }
///
/// let outcome = Trial::new().set("least.length", 2).map_lines(Longest::default(), "a\nbcd\nef")?;
/// assert_eq!(outcome.pairs, [((), "bcd".into())]);
/// # Ok::<(), Error>(())
/// ```
pub trait Mapper<R, K, V> {
    /// Runs before the first record.
    fn setup(&mut self, task: &Task) -> Result<()> {
        let _ = task;
        Ok(())
    }

    /// Takes one record. An error or a panic fails the job, and names the record.
    fn map(&mut self, record: R, out: &mut Emitter<K, V>) -> Result<()>;

    /// Runs after the last record, even if there was none.
    fn cleanup(&mut self, out: &mut Emitter<K, V>) -> Result<()> {
        let _ = out;
        Ok(())
    }
}

impl<R, K, V, F: FnMut(R, &mut Emitter<K, V>) -> Result<()>> Mapper<R, K, V> for F {
    #[inline(always)]
    fn map(&mut self, record: R, out: &mut Emitter<K, V>) -> Result<()> {
        self(record, out)
    }
}

/// Turns each key and its values into any number of pairs of other types.
///
/// Each partition gets a fresh one, which sees all its keys in order. A closure or function with
/// the signature of [`reduce`](Self::reduce) is one too.
pub trait Reducer<K, V, K2, V2> {
    /// Runs before the first key.
    fn setup(&mut self, task: &Task) -> Result<()> {
        let _ = task;
        Ok(())
    }

    /// Takes one key. An error or a panic fails the job, and names the key.
    fn reduce(&mut self, key: &K, values: Values<V>, out: &mut Emitter<K2, V2>) -> Result<()>;

    /// Runs after the last key, even if there was none.
    fn cleanup(&mut self, out: &mut Emitter<K2, V2>) -> Result<()> {
        let _ = out;
        Ok(())
    }
}

impl<K, V, K2, V2, F> Reducer<K, V, K2, V2> for F
where
    F: FnMut(&K, Values<V>, &mut Emitter<K2, V2>) -> Result<()>,
{
    #[inline(always)]
    fn reduce(&mut self, key: &K, values: Values<V>, out: &mut Emitter<K2, V2>) -> Result<()> {
        self(key, values, out)
    }
}

/// The values of one key: at least one, in input order unless they are
/// [sorted](crate::Groups::sort_values).
///
/// They are read as they are asked for, so there may be more than memory holds. Any that are left
/// unread are skipped.
pub struct Values<'a, V>(pub(crate) &'a mut dyn FnMut() -> Option<V>);

impl<V> Iterator for Values<'_, V> {
    type Item = V;

    #[inline(always)]
    fn next(&mut self) -> Option<V> {
        self.0()
    }
}

/// The split or the partition that a mapper or a reducer is about to get.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub(crate) number: u32,
    pub(crate) file: Option<&'a Path>,
    pub(crate) settings: &'a Settings,
}

impl<'a> Task<'a> {
    /// The number of the split, in input order, or of the partition. Both count from 0.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The absolute path or the URI of the split's file, if this is a split.
    pub fn file(&self) -> Option<&'a Path> {
        self.file
    }

    /// Says that slow work goes on, so that it does not run into `mapreduce.task.timeout`.
    ///
    /// Each record that is read or emitted says so too, and each count.
    pub fn progress(&self) {
        howdah_io::progress::note();
    }

    /// The job's settings.
    pub fn settings(&self) -> &'a Settings {
        self.settings
    }
}

/// A second output for a mapper or a reducer, which writes to it with
/// [`emit_to`](crate::Emitter::emit_to).
pub struct SideOutput<K, V> {
    pub(crate) folder: Folder,
    pub(crate) format: Format,
    pub(crate) types: PhantomData<fn(K, V)>,
}
