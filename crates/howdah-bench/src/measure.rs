//! Runs the contenders of a case in turn: first to check outputs and watch memory, then again.

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bstr::io::BufReadExt;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::case::{Agreement, Case, Contender, Role};
use crate::inputs::Input;
use crate::outputs::Digest;
use crate::results::{Entry, Figures, Outcome};

/// Watching the memory disturbs a shorter run, so its time does not count.
const WATCHABLE_SECONDS: f64 = 1.0;

/// A run of anything but Howdah that takes longer is not repeated.
const ONCE_SECONDS: f64 = 4.0;

/// Short runs are repeated in each round until they have taken this long.
const ROUND_SECONDS: f64 = 0.2;

pub(crate) struct Bench {
    pub(crate) directory: PathBuf,
    pub(crate) seed: u64,
    pub(crate) scale: f64,
    pub(crate) rounds: u16,
}

impl Bench {
    /// Puts the scripts and the peers where the contenders look for them.
    pub(crate) fn furnish(&self) -> Result<()> {
        let own = Path::new(env!("CARGO_MANIFEST_DIR"));
        fs_err::create_dir_all(self.directory.join("tmp"))?;
        for source in ["scripts", "../../examples/wordcount"] {
            for entry in fs_err::read_dir(own.join(source))? {
                let entry = entry?;
                if entry.file_type()?.is_file() {
                    fs_err::copy(entry.path(), self.directory.join(entry.file_name()))?;
                }
            }
        }
        let peers = self.directory.join("peers");
        if !peers.is_symlink() {
            fs_err::os::unix::fs::symlink(own.join("../../target/peers"), peers)?;
        }
        Ok(())
    }

    /// It fails unless all contenders give the output of the first.
    pub(crate) fn measure(&self, case: &Case) -> Result<Outcome> {
        let generate = |input: Input| input.generate(self.seed, self.scale, &self.directory);
        let shell = Shell {
            directory: &self.directory,
            prelude: case.prelude,
            input: generate(case.input)?,
            second_input: case.second_input.map(generate).transpose()?.unwrap_or_default(),
        };
        let is_possible = shell.input.exists() && self.can_run(&case.contenders[0]);
        let present =
            Vec::from_iter(case.contenders.iter().filter(|own| is_possible && self.can_run(own)));
        for step in case.preparation.iter().filter(|_| is_possible) {
            shell.run(step, false)?;
        }
        let mut figures = shell.compare(&present, self.rounds)?.into_iter();
        let entry = |own: &Contender| Entry {
            name: own.name.clone(),
            role: own.role,
            target: own.target,
            figures: (is_possible && self.can_run(own)).then(|| figures.next()).flatten(),
        };
        Ok(Outcome {
            entries: case.contenders.iter().map(entry).collect(),
            size: if is_possible { size(&shell.input)? } else { [0; 2] },
        })
    }

    fn can_run(&self, contender: &Contender) -> bool {
        let is_there =
            |name: &&str| self.directory.join(name).exists() || which::which(name).is_ok();
        contender.needs.iter().all(is_there)
    }
}

/// Where the commands of one case run.
struct Shell<'a> {
    directory: &'a Path,
    prelude: &'a str,
    input: PathBuf,
    second_input: PathBuf,
}

impl Shell<'_> {
    fn compare(&self, contenders: &[&Contender], rounds: u16) -> Result<Vec<Figures>> {
        let has_floats = contenders.iter().any(|own| own.agreement == Agreement::Close);
        let (mut firsts, mut expected) = (Vec::new(), None);
        for contender in contenders {
            firsts.push(self.time(contender, true)?);
            contender.unpack.iter().try_for_each(|step| self.run(step, false).map(drop))?;
            if contender.agreement != Agreement::None {
                let digest = Digest::of(&self.output(), has_floats)?;
                let agrees = |first: &Digest| first.agrees(&digest, contender.agreement);
                ensure!(expected.iter().all(agrees), "the output of {} differs", contender.name);
                expected.get_or_insert(digest);
            }
        }
        // The very first run also fills the page cache.
        let counts = |(index, first): (usize, &Figures)| {
            Vec::from_iter((index > 0 && first.seconds >= WATCHABLE_SECONDS).then_some(*first))
        };
        let mut runs = Vec::from_iter(firsts.iter().enumerate().map(counts));
        for round in 0..usize::from(rounds) {
            for ((contender, first), runs) in contenders.iter().zip(&firsts).zip(&mut runs) {
                let repeats = (ROUND_SECONDS / first.seconds).ceil() as usize;
                let is_once = contender.role != Role::Howdah && first.seconds >= ONCE_SECONDS;
                while runs.len() < if is_once { 1 } else { (round + 1) * repeats } {
                    runs.push(self.time(contender, false)?);
                }
            }
        }
        self.clear()?;
        let median = |(mut runs, first): (Vec<Figures>, Figures)| {
            runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
            Figures { peak_bytes: first.peak_bytes, ..runs[runs.len() / 2] }
        };
        Ok(runs.into_iter().zip(firsts).map(median).collect())
    }

    fn output(&self) -> PathBuf {
        self.directory.join("output")
    }

    fn clear(&self) -> Result<()> {
        self.run(r#"rm -rf "$OUT""#, false).map(drop)
    }

    fn time(&self, contender: &Contender, is_watched: bool) -> Result<Figures> {
        self.clear()?;
        let mut sum = Figures::default();
        for (step, share) in &contender.steps {
            // Nobody pays for writing what another left in the page cache.
            nix::unistd::sync();
            let own = self.run(step, is_watched && *share > 0.0)?;
            sum.seconds += share * own.seconds;
            sum.processor_seconds += share * own.processor_seconds;
            sum.peak_bytes = sum.peak_bytes.max(own.peak_bytes);
        }
        Ok(sum)
    }

    fn run(&self, step: &str, is_watched: bool) -> Result<Figures> {
        let log = self.directory.join("stderr");
        let mut command = Command::new("bash");
        command.args(["-o", "pipefail", "-c", &format!("{}\n{step}", self.prelude)]);
        command.current_dir(self.directory).env_remove("PYTHONUNBUFFERED");
        command.env("IN", &self.input).env("WITH", &self.second_input).env("OUT", self.output());
        command.env("HOWDAH", std::env::current_exe()?.with_file_name("howdah"));
        command.env("HOWDAH_HOME", self.directory.join("home"));
        // A job begins by looking through what failed ones have left there.
        command.env("TMPDIR", self.directory.join("tmp"));
        command.stdin(Stdio::null()).stdout(Stdio::null());
        command.stderr(fs_err::File::create(&log)?.into_file());

        let (used_before, start) = (processor_seconds()?, Instant::now());
        let mut child = command.spawn()?;
        let (running, ended) = mpsc::channel::<()>();
        let pid = child.id().to_string();
        let watcher = is_watched.then(|| {
            std::thread::spawn(move || {
                let mut peak = 0;
                let interval = || Duration::from_millis(1).max(start.elapsed() / 50);
                while ended.recv_timeout(interval()) == Err(RecvTimeoutError::Timeout) {
                    peak = resident_bytes(&pid).max(peak);
                }
                peak
            })
        });
        let (status, seconds) = (child.wait()?, start.elapsed().as_secs_f64());
        drop(running);
        let peak_bytes = watcher.map_or(Ok(0), |own| own.join()).ok().context("a panic")?;
        ensure!(status.success(), "`{step}` failed:\n{}", fs_err::read_to_string(log)?);
        Ok(Figures { seconds, processor_seconds: processor_seconds()? - used_before, peak_bytes })
    }
}

/// What all children that have ended have used.
fn processor_seconds() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

/// The bytes and the lines of a file or a tree.
fn size(input: &Path) -> Result<[u64; 2]> {
    let (mut bytes, mut lines) = (0, 0);
    for entry in walkdir::WalkDir::new(input) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let mut file = BufReader::new(fs_err::File::open(entry.path())?);
            file.for_byte_line_with_terminator(|line| {
                (bytes, lines) = (bytes + line.len() as u64, lines + 1);
                Ok(true)
            })?;
        }
    }
    Ok([bytes, lines])
}

/// The resident memory of a process and its descendants. One that has just ended counts as none.
fn resident_bytes(pid: &str) -> u64 {
    let read = |path: PathBuf| std::fs::read_to_string(path).unwrap_or_default();
    let process = Path::new("/proc").join(pid);
    let status = read(process.join("status"));
    let kibibytes = status
        .lines()
        .find_map(|line| line.strip_circumfix("VmRSS:", "kB")?.trim().parse::<u64>().ok());
    let threads = std::fs::read_dir(process.join("task")).into_iter().flatten().flatten();
    let children: String = threads.map(|thread| read(thread.path().join("children"))).collect();
    kibibytes.unwrap_or(0) * 1024 + children.split_whitespace().map(resident_bytes).sum::<u64>()
}
