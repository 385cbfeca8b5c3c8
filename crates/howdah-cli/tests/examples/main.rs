//! `howdah example` from the outside: the bundled jobs, and the options of every typed job.

mod options;
mod oracles;
mod results;
mod resume;
#[path = "../streaming/sandbox.rs"]
#[allow(dead_code)]
mod sandbox;

use std::path::Path;

use sandbox::{Run, Sandbox, read_tree};

impl Sandbox {
    /// A sandbox in which `examples` leads to the sample data.
    fn with_samples() -> Self {
        let sandbox = Self::new();
        let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
        std::os::unix::fs::symlink(samples, sandbox.path("examples")).unwrap();
        sandbox
    }

    /// `howdah example` with `arguments` as a shell would read them.
    fn example(&self, arguments: &str) -> Run {
        self.finish(&mut self.shell(&format!(r#"exec "$HOWDAH" example {arguments}"#)))
    }

    /// Runs an example that must succeed, and returns the run and all that it wrote to `out`.
    #[track_caller]
    fn output_of(&self, name_and_input: &str, options: &str) -> (Run, String) {
        let run = self.example(&format!("{name_and_input} out --overwrite {options}")).succeeded();
        let parts: Vec<u8> = read_tree(&self.path("out")).into_values().flatten().collect();
        (run, String::from_utf8_lossy_owned(parts))
    }
}
