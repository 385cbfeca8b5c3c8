//! A temporary directory with a session in it.

use std::fs;
use std::path::PathBuf;

use howdah::prelude::*;
use tempfile::TempDir;

pub(crate) struct Place(TempDir);

/// What most test jobs have besides their case.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Paths {
    pub(crate) root: PathBuf,
    pub(crate) input: Input,
    pub(crate) output: Output,
}

impl Place {
    /// A place whose file `in` holds `text`.
    pub(crate) fn with(text: impl AsRef<[u8]>) -> Self {
        let place = Self(TempDir::new().unwrap());
        place.write("in", text);
        place
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn paths(&self) -> Paths {
        Paths {
            root: self.path(""),
            input: self.path("in").into(),
            output: self.path("out").into(),
        }
    }

    /// A session that may overwrite, with these further `NAME=VALUE` settings between spaces.
    pub(crate) fn session(&self, settings: &str) -> Session {
        let own = format!(
            "howdah.overwrite=true howdah.work-dir={} {settings}",
            self.path("scratch").display()
        );
        Session::with_settings(own.split_whitespace().map(|text| text.split_once('=').unwrap()))
            .unwrap()
    }

    /// The text of each part file in `directory`, in order.
    pub(crate) fn parts(&self, directory: &str) -> Vec<String> {
        let entries =
            fs::read_dir(self.path(directory)).unwrap().map(|entry| entry.unwrap().path());
        let mut parts: Vec<_> = entries
            .filter(|path| path.file_name().unwrap().to_string_lossy().starts_with("part-"))
            .collect();
        parts.sort();
        parts.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
    }

    pub(crate) fn output(&self) -> String {
        self.parts("out").concat()
    }

    /// Checks that `result` is an error with each of `texts`, and that no output has appeared.
    #[track_caller]
    pub(crate) fn assert_failed(&self, result: Result<Counters>, texts: &[&str]) {
        let message = format!("{:#}", result.unwrap_err());
        for text in texts {
            assert!(message.contains(text), "no {text:?} in:\n{message}");
        }
        assert!(!self.path("out").exists());
    }
}
