//! A temporary directory in which to run the real `howdah`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use walkdir::WalkDir;

/// Jobs start in `job/`, and have `scratch/` as their `TMPDIR` and `home/` as their `HOWDAH_HOME`.
pub(crate) struct Sandbox(TempDir);

/// A job that has ended by itself.
pub(crate) struct Run {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let root = TempDir::new().unwrap();
        fs::create_dir(root.path().join("job")).unwrap();
        fs::create_dir(root.path().join("scratch")).unwrap();
        Self(root)
    }

    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        sandbox
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join("job").join(name)
    }

    pub(crate) fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// Copies the files of `directory` with their modes, if it exists.
    pub(crate) fn copy_in(&self, directory: &Path) {
        for (name, bytes) in read_tree(directory) {
            self.write(&name, bytes);
            fs::set_permissions(
                self.path(&name),
                directory.join(&name).metadata().unwrap().permissions(),
            )
            .unwrap();
        }
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in a directory, hidden ones included.
    pub(crate) fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().display().to_string()).collect();
        names.sort();
        names
    }

    /// `howdah streaming` with `arguments` as a shell would read them.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        self.shell(&format!(r#"exec "$HOWDAH" streaming {arguments}"#))
    }

    pub(crate) fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("bash");
        command.args(["-o", "pipefail", "-c", script]).env("HOWDAH", env!("CARGO_BIN_EXE_howdah"));
        command.current_dir(self.path("")).env("TMPDIR", self.path("../scratch"));
        command
            .env("LC_ALL", "C.UTF-8")
            .env("HOWDAH_HOME", self.0.path().join("home"))
            .stdin(Stdio::null());
        for name in ["HADOOP_HOME", "HADOOP_CONF_DIR", "HADOOP_USER_NAME", "HOWDAH_LOCAL_HOSTS"] {
            command.env_remove(name);
        }
        // Nothing may ask a metadata service for credentials, or use the developer's.
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"AWS_"))
        {
            command.env_remove(name);
        }
        command.env("AWS_EC2_METADATA_DISABLED", "true");
        command.envs(
            ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"].map(|name| (name, "/dev/null")),
        );
        command
    }

    /// A shell whose profile has the lines of a shim, which is installed in `../hadoop`.
    pub(crate) fn under_shim(&self, script: &str) -> Command {
        self.shell(&format!("eval \"$(\"$HOWDAH\" shim install ../hadoop 2>/dev/null)\"\n{script}"))
    }

    /// Runs `script` in such a shell.
    pub(crate) fn shim(&self, script: &str) -> Run {
        self.finish(&mut self.under_shim(script))
    }

    pub(crate) fn run(&self, arguments: &str) -> Run {
        self.finish(&mut self.command(arguments))
    }

    /// Runs `command`, and checks that it leaves nothing of its own behind that it has not
    /// reported.
    pub(crate) fn finish(&self, command: &mut Command) -> Run {
        let run = self.leave(command);
        if [&run.stderr, &run.stdout].iter().any(|text| text.contains("is kept for three days")) {
            // It needs the same keys to a store.
            let variables = command.get_envs().filter_map(|(name, value)| Some((name, value?)));
            self.leave(self.shell("$HOWDAH clean").envs(variables)).succeeded();
        }
        self.assert_tidy();
        run
    }

    pub(crate) fn clean(&self) -> Run {
        self.leave(&mut self.shell("$HOWDAH clean")).succeeded()
    }

    /// Runs `command`, and lets it keep what it will.
    pub(crate) fn leave(&self, command: &mut Command) -> Run {
        let output = command.output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        Run {
            stdout,
            code: output.status.code().unwrap_or_else(|| panic!("killed: {stderr}")),
            stderr,
        }
    }

    pub(crate) fn assert_tidy(&self) {
        assert_eq!(self.list("../scratch"), [""; 0]);
        assert!(!self.list(".").iter().any(|name| name.starts_with(".howdah")));
    }

    /// Runs a job that must succeed, and returns its first part file.
    #[track_caller]
    pub(crate) fn result_of(&self, arguments: &str) -> String {
        self.run(&format!("{arguments} -output out --overwrite")).succeeded();
        self.read("out/part-00000")
    }
}

impl Run {
    #[track_caller]
    pub(crate) fn succeeded(self) -> Self {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn failed(self, code: i32, texts: &[&str]) -> Self {
        assert_eq!(self.code, code, "{}", self.stderr);
        for text in texts {
            assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        }
        self
    }

    /// A value from the `Counters: N` block, whose N must be right.
    pub(crate) fn counter(&self, group: &str, name: &str) -> Option<i64> {
        let (count, block) = self.stderr.rsplit_once("Counters: ")?.1.split_once('\n')?;
        let mut counters = BTreeMap::new();
        let mut open_group = "";
        for line in block.lines().map_while(|line| line.strip_prefix('\t')) {
            match line.strip_prefix('\t').and_then(|counter| counter.rsplit_once('=')) {
                Some((name, value)) => {
                    counters.insert((open_group, name), value.parse().unwrap());
                }
                None => open_group = line,
            }
        }
        assert_eq!(count, counters.len().to_string());
        counters.get(&(group, name)).copied()
    }

    #[track_caller]
    pub(crate) fn framework(&self, name: &str) -> i64 {
        self.counter("Map-Reduce Framework", name).unwrap()
    }
}

/// Every file under `root`, by its relative path. There is none if `root` does not exist.
pub(crate) fn read_tree(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = WalkDir::new(root).into_iter().filter(|_| root.exists()).map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    files
        .map(|file| {
            (file.path().strip_prefix(root).unwrap().into(), fs::read(file.path()).unwrap())
        })
        .collect()
}

/// Whether the process `id` has ended.
pub(crate) fn has_ended(id: impl std::fmt::Display) -> bool {
    fs::read_to_string(format!("/proc/{id}/stat")).ok().is_none_or(|state| state.contains(") Z "))
}

/// Waits for something that another process is about to do.
#[track_caller]
pub(crate) fn eventually(mut has_happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}
