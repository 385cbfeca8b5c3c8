//! `howdah new`: writes the templates in `templates/new` into a directory.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use howdah_runtime::terminal;

const EXAMPLES: &str =
    "Examples:\n  howdah new words --lang python\n  howdah new words --lang rust";

/// What the job's crate depends on, what Cargo keeps for itself, and so what it cannot be called.
const TAKEN_NAMES: [&str; 10] = [
    "howdah",
    "clap",
    "serde",
    "tempfile",
    "build",
    "deps",
    "examples",
    "incremental",
    "std",
    "test",
];

/// Each file's path in the job, and its text.
type Files = &'static [(&'static str, &'static str)];

macro_rules! templates {
    ($($name:literal: $template:literal,)*) => {
        &[$(($name, include_str!(concat!("../templates/new/", $template))),)*]
    };
}

const PYTHON: Files = templates! {
    ".gitignore": "python/gitignore",
    "README.md": "python/README.md",
    "mapper.py": "python/mapper.py",
    "reducer.py": "python/reducer.py",
    "sample/river.txt": "river.txt",
    "test_job.py": "python/test_job.py",
};

const RUST: Files = templates! {
    ".gitignore": "rust/gitignore",
    "Cargo.toml": "rust/manifest.toml",
    "README.md": "rust/README.md",
    "sample/river.txt": "river.txt",
    "src/main.rs": "rust/main.rs",
};

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct New {
    /// The directory to make
    name: PathBuf,
    /// The language of the job
    #[arg(long, value_enum, ignore_case = true, default_value_t = Language::Python)]
    lang: Language,
    /// The repository that a Rust job takes the library from [default: the one this was built from]
    #[arg(long, value_name = "URL", env = "HOWDAH_GIT", hide_env_values = true)]
    git: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    Python,
    Rust,
}

impl New {
    pub(crate) fn run(self) -> Result<()> {
        let (directory, shown) = (&self.name, self.name.display().to_string());
        let is_free =
            directory.read_dir().map_or(!directory.exists(), |mut own| own.next().is_none());
        ensure!(is_free, "{shown} exists, and is no empty directory; choose another name");
        let absolute = std::path::absolute(directory)?;
        let name = absolute.file_name().unwrap_or_default().to_string_lossy();
        let howdah = own_command()?;
        let mut values = vec![
            ("{{name}}", name.to_string()),
            ("{{howdah}}", shlex::try_quote(&howdah)?.into_owned()),
            ("\"{{howdah}}\"", serde_json::to_string(&howdah)?),
        ];
        let files = match self.lang {
            Language::Python => PYTHON,
            Language::Rust => {
                ensure_crate_name(&name)?;
                values.push(("\"{{git}}\"", serde_json::to_string(&self.repository()?)?));
                RUST
            }
        };
        // A string's quotes go with it, so those come first.
        let fill = |text: &str| {
            values
                .iter()
                .rev()
                .fold(text.to_owned(), |text, (mark, value)| text.replace(mark, value))
        };
        let mut commands = String::new();
        for (file, template) in files {
            let (path, text) = (directory.join(file), fill(template));
            fs_err::create_dir_all(path.parent().unwrap_or(directory))?;
            fs_err::write(&path, &text)?;
            if text.starts_with("#!") {
                let mode = fs_err::metadata(&path)?.permissions().mode();
                fs_err::set_permissions(&path, Permissions::from_mode(mode | (mode & 0o444) >> 2))?;
            }
            if *file == "README.md" {
                let block = text.split("```").nth(1).unwrap_or_default();
                commands = block.lines().skip(1).flat_map(|line| ["\n  ", line]).collect();
            }
        }
        let place = shlex::try_quote(&shown)?;
        terminal::output(format_args!("Made {shown}. To run and test it:\n  cd {place}{commands}"));
        Ok(())
    }

    /// In the form that Cargo takes, which is none of git's short ones.
    fn repository(&self) -> Result<String> {
        let given = self.git.as_deref().filter(|own| !own.is_empty());
        let remote = given.or(option_env!("HOWDAH_BUILT_FROM"));
        let remote =
            remote.context("this howdah was not built from a git repository; add --git URL")?;
        let path = match remote.split_once(':') {
            Some(("file", path)) => path.strip_prefix("//").unwrap_or(path),
            Some((_, rest)) if rest.starts_with("//") => return Ok(remote.to_owned()),
            Some((host, path)) if !host.contains('/') => return Ok(format!("ssh://{host}/{path}")),
            _ => remote,
        };
        let found = std::fs::canonicalize(path).with_context(|| {
            format!(
                "Howdah's repository is not at {remote} on this machine; say where with --git URL"
            )
        })?;
        Ok(format!("file://{}", found.display()))
    }
}

/// What starts this program from any directory.
fn own_command() -> Result<String> {
    let own = fs_err::canonicalize(std::env::current_exe()?)?;
    let is_on_path = which::which("howdah")
        .is_ok_and(|found| found.canonicalize().is_ok_and(|found| found == own));
    Ok(if is_on_path { "howdah".to_owned() } else { own.display().to_string() })
}

fn ensure_crate_name(name: &str) -> Result<()> {
    let is_plain = name.starts_with(|own: char| own.is_ascii_alphabetic())
        && name.chars().all(|own| own.is_ascii_alphanumeric() || "-_".contains(own));
    ensure!(
        is_plain,
        "`{name}` cannot name a crate; use letters, digits, - and _, and start with a letter"
    );
    ensure!(
        !TAKEN_NAMES.contains(&name),
        "the job's crate cannot be called `{name}`; choose another name"
    );
    Ok(())
}
