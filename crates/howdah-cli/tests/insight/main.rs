//! What tells a user how a job is going, why it has failed, and whether its answer holds.

mod check;
mod debug;
mod history;
mod progress;
mod report;
#[path = "../streaming/sandbox.rs"]
#[allow(dead_code)]
mod sandbox;
mod summary;

use sandbox::{Run, Sandbox};

impl Sandbox {
    /// Runs `howdah ARGUMENTS`, and lets it keep what it will.
    fn howdah(&self, arguments: &str) -> Run {
        self.leave(&mut self.shell(&format!("$HOWDAH {arguments}")))
    }
}

impl Run {
    #[track_caller]
    fn printed(self, code: i32, texts: &[&str]) -> Self {
        let has_all = texts.iter().all(|text| self.stdout.contains(text));
        assert!(
            self.code == code && has_all,
            "{} for {texts:?}:\n{}\n{}",
            self.code,
            self.stdout,
            self.stderr
        );
        self
    }
}
