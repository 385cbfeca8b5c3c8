//! One stage of a typed job, inside a task.
//!
//! ```text
//! Feed ─► read ─► user's code ─► Emitter ─► (more mappers) ─► Exit ─► Lane ─► shuffle or part file
//! ```
//!
//! A split is read on one thread. A partition is shared out among several in stretches, unless the
//! user's code keeps state. Each thread has a [`Lane`], and the lanes write in turn.

mod emitter;
mod folding;
pub(crate) mod groups;
mod lane;
mod program;
pub(crate) mod read;
mod router;
mod steps;

use anyhow::{Context, Result};
use howdah_io::input::UnitInput;
use howdah_io::table::Dialect;
use howdah_io::text::TextReader;
use howdah_shuffle::{Cuts, Stretches};

pub use emitter::Emitter;
pub(crate) use emitter::Exit;
pub(crate) use folding::Folding;
pub(crate) use groups::Layout;
pub(crate) use lane::{Lane, NoOutlet};
pub(crate) use program::StageProgram;
pub(crate) use router::{Partitioner, Router, partitioner};
pub use steps::{Mapper, Reducer, SideOutput, Task, Values};

/// The user's code from a stage's input up to an emitter of `K` and `V`.
pub(crate) struct Chain<'a, K, V> {
    pub(crate) run: Box<Run<'a, K, V>>,
    /// Where its input may be cut, so that several runs of it share that. A split never is.
    pub(crate) cuts: Cuts,
}

type Run<'a, K, V> = dyn Fn(Feed<'_, '_, '_>, &mut Emitter<'_, K, V>) -> Result<()> + Sync + 'a;

/// What one run of a [`Chain`] reads.
pub(crate) enum Feed<'a, 'b, 'c> {
    Text(TextFeed<'a>),
    /// The current stretch.
    Sorted(&'a mut Stretches<'b, 'c>),
}

/// A split.
pub(crate) struct TextFeed<'a> {
    pub(crate) input: UnitInput<'a>,
    /// The file's layout, if it is a table.
    pub(crate) dialect: Option<&'a Dialect>,
    /// Whether it is part of a sample, which may end anywhere.
    pub(crate) is_sample: bool,
}

impl<'a> TextFeed<'a> {
    pub(crate) fn file(&self) -> &'a std::path::Path {
        &self.input.first().0.location
    }

    /// Whether the split is the first of its file.
    pub(crate) fn is_first(&self) -> bool {
        self.input.first().1.start == 0
    }

    /// Opens the split, which holds plain text.
    pub(crate) fn text(&self) -> Result<TextReader> {
        let ((file, split), delimiter) = (self.input.first(), self.input.delimiter());
        TextReader::open(
            file,
            split,
            delimiter.context("this input is no text")?,
            self.input.threads,
        )
    }
}

impl<'a, K, V> Chain<'a, K, V> {
    /// A chain that reads splits.
    pub(crate) fn of_text(
        run: impl Fn(TextFeed<'_>, &mut Emitter<'_, K, V>) -> Result<()> + Sync + 'a,
    ) -> Self {
        let run: Box<Run<'a, K, V>> = Box::new(move |feed, out| match feed {
            Feed::Text(text) => run(text, out),
            Feed::Sorted(_) => unreachable!("a stage's source is that of its chain"),
        });
        Self { run, cuts: Cuts::Nowhere }
    }

    /// A chain that reads a shuffle.
    pub(crate) fn of_sorted(
        cuts: Cuts,
        run: impl Fn(&mut Stretches<'_, '_>, &mut Emitter<'_, K, V>) -> Result<()> + Sync + 'a,
    ) -> Self {
        let run: Box<Run<'a, K, V>> = Box::new(move |feed, out| match feed {
            Feed::Sorted(stretch) => run(stretch, out),
            Feed::Text(_) => unreachable!("a stage's source is that of its chain"),
        });
        Self { run, cuts }
    }
}
