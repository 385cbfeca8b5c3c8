//! Has libFuzzer run the target that `$FUZZ_TARGET` names. It writes that one's seeds to
//! `$FUZZ_CORPUS`.

#![no_main]

use std::alloc::System;
use std::sync::LazyLock;
use std::{env, fs};

use cap::Cap;
use howdah_fuzz::{TARGETS, Target};

/// No input of a few kilobytes has a reason to need more.
const MOST_BYTES: usize = 256 << 20;

#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").expect("FUZZ_TARGET is set");
    TARGETS.iter().find(|target| target.name == name).expect("there is such a target")
});

fn write_seeds() {
    let corpus = env::var("FUZZ_CORPUS").expect("FUZZ_CORPUS is set");
    for (number, seed) in (TARGET.seeds)().into_iter().enumerate() {
        fs::write(format!("{corpus}/seed-{number}"), seed).expect("the corpus can be written");
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| {
    (TARGET.run)(input);
    assert!(HEAP.max_allocated() < MOST_BYTES, "{} bytes were allocated", HEAP.max_allocated());
});
