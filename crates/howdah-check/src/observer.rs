//! Learns what a job is made of, and which of the user's files its tasks read without their being
//! shipped.

use std::collections::BTreeSet;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use howdah_io::Location;
use howdah_os::ReadWatch;
use howdah_runtime::{Audience, SideFile};
use walkdir::{DirEntry, WalkDir};

/// Every machine of a cluster has its own of these.
const OF_THE_SYSTEM: [&str; 10] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/opt", "/proc", "/sys", "/dev"];

/// A larger file is not taken for a script.
const MOST_SCRIPT_BYTES: u64 = 1 << 20;

/// No more files are watched.
const MOST_WATCHED: usize = 1000;

#[derive(Default)]
pub(crate) struct Observer(Mutex<Findings>);

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) jobs: usize,
    pub(crate) has_shuffle: bool,
    pub(crate) has_combiner: bool,
    pub(crate) inputs: Vec<Location>,
    pub(crate) shipped: Vec<SideFile>,
    /// The existing files that the command line or a script names, as they are spelt there.
    pub(crate) mentioned: BTreeSet<PathBuf>,
    /// The files that were read while tasks ran, and that the job has no claim to.
    pub(crate) strays: BTreeSet<PathBuf>,
    watch: Option<ReadWatch>,
}

impl Observer {
    pub(crate) fn findings(&self) -> MutexGuard<'_, Findings> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn note_shipped(&self, files: &[SideFile]) {
        let arguments = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        let mut mentioned: BTreeSet<_> = arguments.flat_map(|word| files_in(&word)).collect();
        let scripts =
            mentioned.iter().cloned().chain(files.iter().map(|file| file.source.to_path_buf()));
        let scripts =
            scripts.filter(|file| file.metadata().is_ok_and(|own| own.len() <= MOST_SCRIPT_BYTES));
        let texts = Vec::from_iter(
            scripts
                .filter(|file| is_program(file))
                .filter_map(|file| std::fs::read_to_string(file).ok()),
        );
        mentioned.extend(texts.iter().flat_map(|text| files_in(text)));
        let findings = &mut *self.findings();
        (findings.shipped, findings.mentioned) = (files.to_vec(), mentioned);
    }
}

impl Findings {
    /// Whether `file` is neither input nor the machine's own.
    pub(crate) fn is_foreign(&self, file: &Path) -> bool {
        let Ok(real) = file.canonicalize() else { return false };
        !OF_THE_SYSTEM.iter().any(|own| real.starts_with(own))
            && !self.inputs.iter().any(|input| input.identity() == real)
    }
}

impl Audience for Observer {
    fn begin(&self, inputs: Vec<Location>, has_shuffle: bool, has_combiner: bool) {
        let findings = &mut *self.findings();
        findings.jobs += 1;
        findings.inputs.extend(inputs);
        findings.has_shuffle |= has_shuffle;
        findings.has_combiner |= has_combiner;
        // A path that is put together at run time most likely leads to where the job started.
        let is_users = |file: &PathBuf| {
            !file.to_string_lossy().contains("/.") && !file.with_file_name("pyvenv.cfg").exists()
        };
        let neighbours = (1..=2).flat_map(|depth| {
            WalkDir::new(".").min_depth(depth).max_depth(depth).into_iter().flatten()
        });
        let neighbours = neighbours.map(DirEntry::into_path).filter(is_users);
        let files = findings.mentioned.iter().cloned().chain(neighbours).take(MOST_WATCHED);
        // A program that is named by its absolute path is taken to be installed on all nodes.
        let named = findings
            .mentioned
            .iter()
            .filter(|own| own.is_absolute() && is_program(own))
            .cloned()
            .chain(std::env::current_exe());
        let named: Vec<_> = named.filter_map(|own| own.canonicalize().ok()).collect();
        let is_installed = |file: &Path| file.canonicalize().is_ok_and(|own| named.contains(&own));
        let files =
            files.filter(|file| file.is_file() && !is_installed(file) && findings.is_foreign(file));
        findings.watch = ReadWatch::new(files.filter_map(|file| file.canonicalize().ok()));
    }

    fn end(&self) {
        let findings = &mut *self.findings();
        findings.strays.extend(findings.watch.take().into_iter().flat_map(ReadWatch::finish));
    }
}

/// The words of `text` that are the paths of files here.
fn files_in(text: &str) -> Vec<PathBuf> {
    let words = text.split(|own: char| own.is_whitespace() || "'\"`,;:=()<>|&#".contains(own));
    words.map(PathBuf::from).filter(|word| word.is_file()).collect()
}

fn is_program(file: &Path) -> bool {
    const SUFFIXES: [&str; 10] = ["py", "sh", "awk", "pl", "rb", "js", "R", "php", "lua", "sed"];
    let is_script =
        file.extension().is_some_and(|own| SUFFIXES.iter().any(|suffix| own == *suffix));
    is_script || read_mark(file).is_ok_and(|mark| matches!(&mark, b"#!" | b"\x7fE"))
}

/// The first two bytes of a regular `file`.
fn read_mark(file: &Path) -> std::io::Result<[u8; 2]> {
    let mut mark = [0; 2];
    if file.is_file() {
        std::fs::File::open(file)?.read_exact_at(&mut mark, 0)?;
    }
    Ok(mark)
}
