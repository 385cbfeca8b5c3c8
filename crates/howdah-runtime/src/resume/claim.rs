//! A job's hold on an output in a store that cannot rename, which anybody can undo from its card.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, ensure};
use howdah_io::store::DRAFT_PREFIX;
use howdah_io::{Location, at_once};
use serde::{Deserialize, Serialize};

use crate::plan::SUCCESS_MARKER;
use crate::work_dir;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) output: Location,
    pub(crate) token: String,
    /// Whether the output did not exist before.
    pub(crate) is_new: bool,
    /// The files that are being made visible there.
    pub(crate) completing: Vec<OsString>,
}

const CLAIM: &str = "claim";

pub(crate) fn is_claim(name: &str) -> bool {
    name.strip_prefix(DRAFT_PREFIX) == Some(CLAIM)
}

pub(crate) fn claim_of(output: &Location) -> Location {
    output.child([DRAFT_PREFIX, CLAIM].concat())
}

pub(crate) fn ensure_unclaimed(output: &Location) -> Result<()> {
    ensure!(
        claim_of(output).status()?.is_none(),
        "another job is writing output directory {output}; if that job is dead, run `howdah clean` or remove the directory"
    );
    Ok(())
}

/// Whether the claim on the output is this one, if there is any. Somebody may have removed it, and
/// another job made its own.
pub(crate) fn is_held(Claim { output, token, .. }: &Claim) -> Result<Option<bool>> {
    let file = claim_of(output);
    file.status()?.map(|_| Ok(file.read()? == token.as_bytes())).transpose()
}

/// Gives up `claim`, with all uploads that are open, and any part files of a commit that was cut
/// short.
pub(crate) fn release(claim: &Claim) -> Result<()> {
    let (output, is_held) = (&claim.output, is_held(claim)?);
    if is_held == Some(false) {
        return Ok(());
    }
    // Another job's output or work directory may lie inside.
    let is_anothers = |path: &Path| {
        let inside = path.strip_prefix(output.in_store()).unwrap_or(path);
        let mut directories =
            inside.ancestors().skip(1).filter(|name| !name.as_os_str().is_empty());
        inside.to_string_lossy().contains(DRAFT_PREFIX)
            || directories.any(|name| ensure_unclaimed(&output.child(name)).is_err())
    };
    let aborted = output.act("abort the open uploads in", |store, path| {
        store.uploads().map_or(Ok(()), |uploads| uploads.abort_all(path, &is_anothers))
    });
    if is_held.is_some() {
        if !claim.completing.is_empty() && output.child(SUCCESS_MARKER).status()?.is_none() {
            at_once::try_map(output, &claim.completing, |name| {
                work_dir::remove(&output.child(name))
            })?;
        }
        claim_of(output).remove()?;
    }
    if claim.is_new {
        // Some servers keep a directory that has become empty.
        let _ = output.act("remove", |store, path| store.remove(path, false));
    }
    aborted
}
