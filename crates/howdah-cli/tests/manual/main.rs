//! What a newcomer meets: the docs, the help, `howdah new`, and the layout of the code.

mod help;
mod layers;
mod new;
mod pages;
#[path = "../streaming/sandbox.rs"]
#[allow(dead_code)]
mod sandbox;

use std::path::{Path, PathBuf};
use std::process::Command;

use sandbox::Sandbox;

fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

impl Sandbox {
    /// A shell with `howdah` on its `PATH`, and a home of its own.
    fn as_user(&self, script: &str) -> Command {
        let start = r#"export RUSTUP_HOME=${RUSTUP_HOME:-~/.rustup} CARGO_HOME=${CARGO_HOME:-~/.cargo}
                       export PATH=$(dirname "$HOWDAH"):$PATH HOME=$(dirname "$PWD")"#;
        self.shell(&format!("{start}\n{script}"))
    }
}
