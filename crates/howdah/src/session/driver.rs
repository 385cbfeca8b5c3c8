//! The program around the jobs, and the macros that make it a binary.

use anyhow::Result;

use super::Session;
use super::entry::Entry;
use crate::Job;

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
