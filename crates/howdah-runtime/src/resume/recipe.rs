//! All that a job's results depend on, as hashes that can be compared with an earlier run's.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, anyhow};
use argon2::{Argon2, Params};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::fingerprint::digest;
use crate::{SideFile, parcel, side_files};

/// A larger program is known by its size and the time of its last change.
const MOST_HASHED_BYTES: u64 = 1 << 20;

/// What each guess at a secret costs whoever reads its hash, in KiB. It is a few milliseconds.
const GUESS_COST: u32 = 4096;

/// The digest of a file that a command names, and that was not there.
const ABSENT: u64 = 0;

/// The name of the ingredient that stands for all input files.
pub(crate) const INPUT: &str = "the input";

/// Each thing by the name that users know, with its digest and the first stage that depends on it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ingredients(BTreeMap<String, (u64, usize)>);

impl Ingredients {
    /// One digest for all that `stage` depends on.
    pub(crate) fn digest_for(&self, stage: usize) -> Result<u64> {
        digest(&Vec::from_iter(self.0.iter().filter(|(_, own)| own.1 <= stage)))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The names of those that are not as they were `earlier`.
    pub(crate) fn changes<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = &'a str> {
        let changed = self.0.iter().filter(|(name, own)| earlier.0.get(*name) != Some(own));
        let gone = earlier.0.iter().filter(|(name, _)| !self.0.contains_key(*name));
        changed.chain(gone).map(|(name, _)| name.as_str())
    }
}

/// What is in the copies of the side files: for each, its files and their hashes.
#[derive(Default)]
pub(crate) struct Shipped(Vec<(SideFile, Vec<(PathBuf, String)>)>);

impl Shipped {
    /// Reads the copies of `files`, which lie under `root`.
    pub(crate) fn read(files: &[SideFile], root: &Path) -> Result<Self> {
        let copies = side_files::working_directory(files, root);
        let read = |file: &SideFile| Ok((file.clone(), Self::hashes(&copies.join(&file.name))?));
        files.iter().map(read).collect::<Result<_>>().map(Self)
    }

    /// Those of a file or a tree, each after its path inside that.
    pub(crate) fn hashes(root: &Path) -> Result<Vec<(PathBuf, String)>> {
        let entries = WalkDir::new(root).sort_by_file_name().into_iter().map(|entry| {
            let entry = entry?;
            let hash = match entry.file_type() {
                kind if kind.is_file() => parcel::hash_of(&mut fs_err::File::open(entry.path())?)?,
                _ => entry.path().read_link().unwrap_or_default().display().to_string(),
            };
            Ok((entry.path().strip_prefix(root)?.to_owned(), hash))
        });
        entries.collect()
    }
}

/// Gathers what a job is made of. A stage is taken to depend on all that those before it do.
#[derive(Default)]
pub struct Recipe {
    ingredients: Ingredients,
    /// What must not be guessed from its hash.
    private: Vec<u8>,
    /// The paths that commands name, each with its stage.
    named: Vec<(PathBuf, usize)>,
    /// The named files that may as well be logs as programs, and when each was created.
    doubtful: Vec<(String, SystemTime)>,
}

impl Recipe {
    /// Adds `value`, on which `stage` is the first to depend.
    pub fn add(&mut self, name: impl Display, stage: usize, value: &impl Serialize) -> Result<()> {
        self.insert(name.to_string(), stage, digest(value)?);
        Ok(())
    }

    /// Adds a value that may be a secret, and that all stages depend on.
    pub fn add_private(&mut self, name: &str, value: &str) -> Result<()> {
        self.private.extend(postcard::to_vec(&(name, value))?);
        Ok(())
    }

    /// Adds a `path` that a command of `stage` names: a shipped file's, or one on this machine.
    pub fn add_named(&mut self, path: PathBuf, stage: usize) -> Result<()> {
        if path.is_absolute() {
            let name = path.display().to_string();
            let metadata = path.metadata().ok().filter(|own| own.is_file());
            let may_be_log = metadata.as_ref().filter(|own| own.permissions().mode() & 0o111 == 0);
            self.doubtful
                .extend(may_be_log.and_then(|own| Some((name.clone(), own.created().ok()?))));
            let of_file = metadata.map(|own| {
                // The files of /proc have no length, and are never the same twice.
                let is_hashed = (1..=MOST_HASHED_BYTES).contains(&own.len());
                match is_hashed.then(|| std::fs::read(&path)) {
                    Some(Ok(bytes)) => digest(&bytes),
                    _ => digest(&(own.len(), own.ctime(), own.ctime_nsec())),
                }
            });
            self.insert(name, stage, of_file.unwrap_or(Ok(ABSENT))?);
        }
        self.named.push((path, stage));
        Ok(())
    }

    /// Completes it. `salt` is the same for all runs of one job, as is anything `earlier`.
    ///
    /// `last_done` is when the last task of an earlier run has succeeded.
    pub(crate) fn finish(
        mut self,
        shipped: &Shipped,
        salt: &str,
        earlier: Option<&Ingredients>,
        last_done: Option<SystemTime>,
    ) -> Result<Ingredients> {
        self.add_shipped(shipped)?;
        self.add_named(std::env::current_exe()?, 0)?;
        if !self.private.is_empty() {
            let (mut hash, params) = ([0; 16], Params::new(GUESS_COST, 1, 1, None));
            let hashed = params.and_then(|params| {
                Argon2::from(params).hash_password_into(&self.private, salt.as_bytes(), &mut hash)
            });
            hashed.map_err(|error| anyhow!("cannot hash the secrets: {error}"))?;
            self.add("a secret, or a variable that a setting refers to", 0, &hash)?;
        }
        // One that has appeared while tasks ran is their own making.
        for (name, _) in self.doubtful.iter().filter(|own| Some(own.1) <= last_done) {
            if earlier.and_then(|earlier| earlier.0.get(name)).is_some_and(|own| own.0 == ABSENT) {
                self.ingredients.0.entry(name.clone()).and_modify(|own| own.0 = ABSENT);
            }
        }
        Ok(self.ingredients)
    }

    /// A shipped file counts from the first stage that names it, and from the start if none does.
    fn add_shipped(&mut self, Shipped(shipped): &Shipped) -> Result<()> {
        // One file may be shipped under several names, so it is known by its source.
        let mut sources = Vec::new();
        for (path, stage) in &self.named {
            let source = |(file, _): &(SideFile, _)| {
                Some(file.source.join(path.strip_prefix(&file.name).ok()?))
            };
            sources.extend(
                shipped.iter().filter_map(source).chain([path.clone()]).map(|own| (own, *stage)),
            );
        }
        for (file, hashes) in shipped {
            let mut rest = Vec::new();
            for (inside, hash) in hashes {
                let source = file.source.join(inside);
                let above = sources
                    .iter()
                    .filter(|(own, _)| !own.as_os_str().is_empty() && source.starts_with(own));
                let is_named = !hash.is_empty() && above.clone().any(|(own, _)| *own == source);
                match above.map(|(_, stage)| *stage).min().filter(|&stage| is_named && stage > 0) {
                    Some(stage) => self.add(
                        PathBuf::from_iter(Path::new(&file.name).iter().chain(inside)).display(),
                        stage,
                        hash,
                    )?,
                    None => rest.push((inside.as_os_str(), hash)),
                }
            }
            if !rest.is_empty() {
                self.add(&file.name, 0, &rest)?;
            }
        }
        Ok(())
    }

    fn insert(&mut self, name: String, stage: usize, digest: u64) {
        let own = self.ingredients.0.entry(name).or_insert((digest, stage));
        // Two things may go by one name.
        *own = (
            if own.0 == digest { digest } else { own.0.rotate_left(1) ^ digest },
            own.1.min(stage),
        );
    }
}
