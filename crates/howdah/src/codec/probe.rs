//! Finds out whether a type fits the compact form.
//!
//! serde does not say what a type needs. So this makes values of it from seeded noise, and sees
//! whether they survive being written and read.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Decoder, Encoder, Error};
use crate::failure;

const PROBES: usize = 200;
const NOISE_BYTES: usize = 4096;

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Yes,
    /// The type checks its values, as a date does, and so hides what comes after them.
    Unknown,
    No,
}

pub(super) fn fit<T: Serialize + DeserializeOwned>() -> Fit {
    let mut random = fastrand::Rng::with_seed(0);
    let noise: Vec<u8> =
        (0..NOISE_BYTES).map(|_| random.u8(2..128) * u8::from(random.bool())).collect();
    let mut worst = Fit::Yes;
    for start in (0..PROBES).map(|probe| probe * NOISE_BYTES / 2 / PROBES) {
        // A type may refuse noise in any way that it likes.
        worst =
            worst.max(failure::catch(|| Ok(probe::<T>(&noise[start..]))).unwrap_or(Fit::Unknown));
        if worst == Fit::No {
            break;
        }
    }
    worst
}

fn probe<T: Serialize + DeserializeOwned>(noise: &[u8]) -> Fit {
    let encode = |value: T| {
        let mut bytes = Vec::new();
        value.serialize(&mut Encoder::new(&mut bytes, false, false)).map(|()| bytes)
    };
    let mut written = match T::deserialize(&mut Decoder::lenient(noise)).and_then(encode) {
        Ok(bytes) => bytes,
        Err(Error::NeedsNames) => return Fit::No,
        Err(_) => return Fit::Unknown,
    };
    let mut decoder = Decoder::new(&written, false);
    let read_back = T::deserialize(&mut decoder).and_then(|value| decoder.end().and(encode(value)));
    let Ok(mut rewritten) = read_back else { return Fit::No };
    // The items of a hash map come in any order.
    written.sort_unstable();
    rewritten.sort_unstable();
    if written == rewritten { Fit::Yes } else { Fit::No }
}
