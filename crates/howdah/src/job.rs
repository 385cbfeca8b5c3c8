use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::session::entry::Entry;
use crate::{Counters, Flow, Session};

/// A MapReduce job. Its value is its parameters, and is all that travels to its tasks.
///
/// That value may take up 1 MiB. Anything larger belongs in the cache: see [`Session::share`].
pub trait Job: Serialize + DeserializeOwned {
    /// Says what the job reads, does and writes.
    ///
    /// It runs once in the driver, where an error stops the job before any task starts, and again
    /// in every task. So it must define the same flow each time, from `self` and `flow` alone.
    fn define(&self, flow: &Flow) -> Result<()>;

    /// Runs in the driver once all tasks have succeeded. An error keeps the output from appearing.
    fn check(&self, counters: &Counters) -> Result<()> {
        let _ = counters;
        Ok(())
    }
}

/// A program that runs jobs, as Hadoop's `Tool` does. Any [`Job`] is one, which runs itself.
pub trait Driver {
    /// Runs the jobs, and whatever comes between them. No task ever runs this.
    fn drive(self, session: &Session) -> Result<()>;

    #[doc(hidden)]
    fn entry() -> Option<Entry> {
        None
    }
}

impl<J: Job> Driver for J {
    fn drive(self, session: &Session) -> Result<()> {
        session.run(&self).map(drop)
    }

    fn entry() -> Option<Entry> {
        Some(Entry::of::<J>())
    }
}

/// Defines `main`, which parses the command line into the first type and [drives](Driver) it.
///
/// Name every other [`Job`] that it runs after it. The crate's own tests can run them all too.
#[macro_export]
macro_rules! main {
    ($driver:ty $(, $job:ty)* $(,)?) => {
        fn main() -> ::std::process::ExitCode {
            $crate::serve_tasks!($driver $(, $job)*);
            $crate::run_command_line::<$driver>(::std::env::args_os().collect())
        }

        $crate::tests!($driver $(, $job)*);
    };
}

/// Lets the tests of a crate without [`main!`] run these jobs. Use it once, with all of them.
///
/// It defines a test named `howdah_task_typed`, through which the test binary becomes a task.
#[macro_export]
macro_rules! tests {
    ($($job:ty),+ $(,)?) => {
        #[test]
        fn howdah_task_typed() {
            $crate::serve_tasks!($($job),+);
        }
    };
}

/// If this process is a task of one of these jobs, runs it and exits.
///
/// A program with a `main` of its own starts with this.
#[macro_export]
macro_rules! serve_tasks {
    ($($job:ty),+ $(,)?) => {
        $crate::__entry::serve(&[$(<$job as $crate::Driver>::entry()),+])
    };
}
