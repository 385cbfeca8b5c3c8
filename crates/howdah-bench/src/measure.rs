//! Runs contenders in turn: once to check outputs and watch memory, then against the clock.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::cases::{Contender, Order};

/// Runs shorter than this follow each other without a rest.
const LONG_RUN: Duration = Duration::from_millis(300);

const SAMPLE_INTERVAL: Duration = Duration::from_millis(1);

/// Copied into the directory in which the contenders run.
const SCRIPTS: [&str; 7] = [
    "scripts/duckdb_jobs.py",
    "scripts/polars_jobs.py",
    "scripts/spark_jobs.py",
    "scripts/plain_mapper.py",
    "scripts/plain_reducer.py",
    "../../examples/wordcount/mapper.py",
    "../../examples/wordcount/reducer.py",
];

pub(crate) struct Figures {
    /// The median of the timed runs.
    pub(crate) seconds: f64,
    /// The highest sum of the resident sizes of all its processes.
    pub(crate) peak_bytes: u64,
}

pub(crate) struct Bench {
    directory: PathBuf,
    howdah: PathBuf,
    rest: Duration,
}

impl Bench {
    pub(crate) fn new(directory: &Path, rest: Duration) -> Result<Self> {
        fs_err::create_dir_all(directory)?;
        for script in SCRIPTS.map(|script| Path::new(env!("CARGO_MANIFEST_DIR")).join(script)) {
            fs_err::copy(&script, directory.join(script.file_name().unwrap_or_default()))?;
        }
        // Where `scripts/peers.sh` puts them.
        if !directory.join("peers").is_symlink() {
            fs_err::os::unix::fs::symlink(
                Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/peers"),
                directory.join("peers"),
            )?;
        }
        let howdah = std::env::current_exe()?.with_file_name("howdah");
        Ok(Self { directory: std::path::absolute(directory)?, howdah, rest })
    }

    pub(crate) fn can_run(&self, contender: &Contender) -> bool {
        contender
            .needs
            .iter()
            .all(|name| self.directory.join(name).exists() || which::which(name).is_ok())
    }

    /// The figures of each contender. It fails unless all give the output of the first.
    pub(crate) fn compare(
        &self,
        contenders: &[Contender],
        input: &Path,
        rounds: u16,
    ) -> Result<Vec<Figures>> {
        let (expected, output) = (self.directory.join("expected"), self.directory.join("output"));
        let mut peaks = vec![0; contenders.len()];
        let mut is_long = true;
        for (index, contender) in contenders.iter().enumerate() {
            let target = if index == 0 { &expected } else { &output };
            let mut watch = |child: &mut Child, counts: bool| {
                while counts && child.try_wait()?.is_none() {
                    peaks[index] = resident_bytes(&child.id().to_string()).max(peaks[index]);
                    sleep(SAMPLE_INTERVAL);
                }
                Ok(())
            };
            is_long &= self.run(contender, input, target, Duration::ZERO, &mut watch)? >= LONG_RUN;
            contender
                .unpack
                .iter()
                .try_for_each(|command| self.run_untimed(command, input, target))?;
            ensure!(
                digest(&expected, contender.order)? == digest(target, contender.order)?,
                "the output of {} differs from Howdah's",
                contender.name
            );
        }
        remove(&expected)?;

        let rest = if is_long { self.rest } else { Duration::ZERO };
        let mut times = vec![Vec::new(); contenders.len()];
        for _ in 0..rounds {
            for (contender, times) in contenders.iter().zip(&mut times) {
                times.push(self.run(contender, input, &output, rest, &mut |_, _| Ok(()))?);
            }
        }
        remove(&output)?;
        let figures = times.into_iter().zip(peaks).map(|(mut times, peak_bytes)| {
            times.sort();
            Figures { seconds: times[times.len() / 2].as_secs_f64(), peak_bytes }
        });
        Ok(figures.collect())
    }

    pub(crate) fn run_untimed(&self, step: &str, input: &Path, output: &Path) -> Result<()> {
        let status = self.command(step, input, output)?.status()?;
        self.ensure_success(step, status)
    }

    fn command(&self, step: &str, input: &Path, output: &Path) -> Result<Command> {
        let mut command = Command::new("bash");
        command.args(["-o", "pipefail", "-c", step]).current_dir(&self.directory);
        command
            .env("IN", input)
            .env("OUT", output)
            .env("HOWDAH", &self.howdah)
            .env_remove("PYTHONUNBUFFERED");
        let log = fs_err::File::create(self.directory.join("stderr"))?;
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.into_file());
        Ok(command)
    }

    fn ensure_success(&self, step: &str, status: ExitStatus) -> Result<()> {
        ensure!(
            status.success(),
            "`{step}` failed:\n{}",
            fs_err::read_to_string(self.directory.join("stderr"))?
        );
        Ok(())
    }

    fn run(
        &self,
        contender: &Contender,
        input: &Path,
        output: &Path,
        rest: Duration,
        watch: &mut dyn FnMut(&mut Child, bool) -> Result<()>,
    ) -> Result<Duration> {
        remove(output)?;
        let mut total = Duration::ZERO;
        for (step, share) in &contender.steps {
            let mut command = self.command(step, input, output)?;
            // Nobody pays for writing what another left in the page cache.
            Command::new("sync").status()?;
            sleep(rest.mul_f64(share.ceil()));
            let start = Instant::now();
            let mut child = command.spawn()?;
            watch(&mut child, *share > 0.0)?;
            let status = child.wait()?;
            total += start.elapsed().mul_f64(*share);
            self.ensure_success(step, status)?;
        }
        Ok(total)
    }
}

fn remove(directory: &Path) -> Result<()> {
    if directory.exists() {
        fs_err::remove_dir_all(directory)?;
    }
    Ok(())
}

/// Hashes of an output's lines in order (or only of their keys), and of its lines in any order.
///
/// The tab that Hadoop puts after a line that is all key does not count.
fn digest(output: &Path, order: Order) -> Result<(u64, u64)> {
    let (mut in_order, mut any_order) = (DefaultHasher::new(), 0_u64);
    let parts = (0..).map(|part| fs_err::File::open(output.join(format!("part-{part:05}"))));
    let mut parts = parts.map_while(Result::ok).peekable();
    ensure!(parts.peek().is_some(), "{} has no part file", output.display());
    for line in parts.flat_map(|part| BufReader::new(part).split(b'\n')) {
        let line = line?;
        let line = line.strip_suffix(b"\t").unwrap_or(&line);
        let ordered = line.split(|&byte| order == Order::SameKeys && byte == b'\t').next();
        ordered.filter(|_| order != Order::Any).hash(&mut in_order);
        any_order =
            any_order.wrapping_add(BuildHasherDefault::<DefaultHasher>::new().hash_one(line));
    }
    Ok((in_order.finish(), any_order))
}

/// The resident memory of a process and its descendants. One that has just ended counts as none.
fn resident_bytes(pid: &str) -> u64 {
    let read = |path: PathBuf| std::fs::read_to_string(path).unwrap_or_default();
    let process = Path::new("/proc").join(pid);
    let status = read(process.join("status"));
    let kibibytes = status.lines().find_map(|line| {
        line.strip_prefix("VmRSS:")?.strip_suffix("kB")?.trim().parse::<u64>().ok()
    });
    let threads = std::fs::read_dir(process.join("task")).into_iter().flatten().flatten();
    let children: String = threads.map(|thread| read(thread.path().join("children"))).collect();
    kibibytes.unwrap_or(0) * 1024 + children.split_whitespace().map(resident_bytes).sum::<u64>()
}
