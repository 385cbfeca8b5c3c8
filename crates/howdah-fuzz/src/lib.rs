//! Fuzz targets for the parsers that Howdah has of its own. `scripts/fuzz` runs them.
//!
//! A target may get any bytes. It panics if the parser does, or gives a wrong answer.

mod formats;
mod options;
mod runs;

/// One parser.
pub struct Target {
    /// What `scripts/fuzz` calls it.
    pub name: &'static str,
    /// Tries one input.
    pub run: fn(&[u8]),
    /// Inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// All of them.
pub const TARGETS: [Target; 6] = [
    options::OPTIONS,
    options::KEY_SPECS,
    formats::SEQUENCE_FILES,
    formats::TYPED_BYTES,
    formats::BLOCK_FRAMINGS,
    runs::RUN_FILES,
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_target_panics_near_its_seeds() {
        let mut random = fastrand::Rng::with_seed(1);
        for target in &TARGETS {
            let seeds = (target.seeds)();
            seeds.iter().for_each(|seed| (target.run)(seed));
            for mut input in seeds.into_iter().cycle().take(1000) {
                let at = random.usize(..input.len());
                match random.u8(..4) {
                    0 => input.truncate(at),
                    1 => input[at] = [0, 0x7f, 0x80, 0xff][random.usize(..4)],
                    _ => input[at] ^= 1 << random.u8(..8),
                }
                (target.run)(&input);
            }
        }
    }
}
