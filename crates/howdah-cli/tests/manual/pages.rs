//! Runs each page from top to bottom, in one shell that starts beside the bundled word count.
//!
//! | A block's tag | Means |
//! |---|---|
//! | `sh` | Its commands must succeed |
//! | `text printed` | What the block before must have printed |
//! | `console` | Each `$ command` must print the lines after it |
//! | `file:NAME` | It is written to that file |
//! | `shows:NAME` | That file must start with it |
//! | `sh no_run` | It installs, needs a cluster, or starts tests or the benchmark |
//!
//! `...` stands for any lines. Rust without a tag is a doctest of the `howdah` crate.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use crate::{Sandbox, checkout};

const IN_RUST: &str = "first-job-rust.md";

fn pages() -> Vec<PathBuf> {
    let directories = [checkout(), checkout().join("docs")];
    let files = directories.iter().flat_map(|own| fs::read_dir(own).unwrap());
    let files = files.map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|own| own == "md")).collect()
}

/// Each block's tags, and its text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, String)> {
    let fenced = page.split("\n```").skip(1).step_by(2);
    fenced.map(|own| own.split_once('\n').unwrap()).map(|(tags, text)| (tags, format!("{text}\n")))
}

/// Returns how many commands it has run. `preamble` comes before them.
fn run(path: &Path, preamble: &str) -> usize {
    let (sandbox, page) = (Sandbox::new(), fs::read_to_string(path).unwrap());
    sandbox.copy_in(&checkout().join("examples/wordcount"));
    let mut script = format!(
        "set -e; ln -s '{}/examples'; mkdir scripts; ln -s \"$HOWDAH\" scripts/howdah\n{preamble}\n",
        checkout().display()
    );
    let mut expected: Vec<(String, Option<String>)> = Vec::new();
    for (number, (tags, text)) in blocks(&page).enumerate() {
        sandbox.write(format!("../block-{number}"), &text);
        let (block, said) =
            (format!("~/block-{number}"), |index: usize| format!("&> ~/said-{index}"));
        match tags.split_once(' ').unwrap_or((tags, "")) {
            ("sh", "") => {
                script += &format!("source {block} {}\n", said(expected.len()));
                expected.push((text, None));
            }
            ("text", "printed") => expected.last_mut().unwrap().1 = Some(text),
            ("console", "") => {
                for exchange in format!("\n{}", text.replace("\\\n", "")).split("\n$ ").skip(1) {
                    let (command, answer) = exchange.split_once('\n').unwrap_or((exchange, ""));
                    script += &format!("{{ {command}; }} {} || true\n", said(expected.len()));
                    expected.push((command.to_owned(), Some(answer.to_owned())));
                }
            }
            (_, tag) if let Some(name) = tag.strip_prefix("file:") => {
                script += &format!("cp {block} {name}\n")
            }
            (_, tag) if let Some(name) = tag.strip_prefix("shows:") => {
                script += &format!("head -c {} {name} | diff - {block} >&2\n", text.len());
            }
            ("sh", "no_run") | ("text" | "rust" | "rust,no_run", "") => {}
            _ => panic!("{}: no test knows the tags `{tags}`", path.display()),
        }
    }
    let outcome = sandbox.leave(&mut sandbox.as_user(&script));
    let here = sandbox.path("").canonicalize().unwrap().display().to_string();
    for (index, (command, answer)) in expected.iter().enumerate() {
        let said = fs::read_to_string(sandbox.path(format!("../said-{index}"))).unwrap_or_default();
        let said = said.replace(&here, "/home/me/job");
        let is_last = !sandbox.path(format!("../said-{}", index + 1)).exists();
        let has_failed = outcome.code != 0 && is_last;
        let agrees =
            answer.as_ref().is_none_or(|own| matches(&steady_lines(own), &steady_lines(&said)));
        assert!(
            agrees && !has_failed,
            "{}:\n$ {command}\n{said}{}",
            path.display(),
            outcome.stderr
        );
    }
    expected.len()
}

/// The lines of `text`, less the ids, times and sizes that differ from run to run.
fn steady_lines(text: &str) -> Vec<String> {
    let varies =
        |line: &str| ["job_", "Time: ", "finished in"].iter().any(|own| line.contains(own));
    let steady = |line: &str| match varies(line) {
        true => line.replace(char::is_numeric, "").replace(". KiB", " B"),
        false => line.to_owned(),
    };
    let tells_of_slowness = |line: &&str| line.starts_with("Advice: ") || line.contains("%, ");
    text.trim_end().lines().filter(|line| !tells_of_slowness(line)).map(steady).collect()
}

fn matches(pattern: &[String], lines: &[String]) -> bool {
    match pattern.split_first() {
        None => lines.is_empty(),
        Some((first, rest)) if first == "..." => {
            (0..=lines.len()).any(|at| matches(rest, &lines[at..]))
        }
        Some((first, rest)) => lines.first() == Some(first) && matches(rest, &lines[1..]),
    }
}

#[test]
fn each_page_does_what_it_shows() {
    let pages = pages().into_iter().filter(|page| !page.ends_with(IN_RUST));
    let threads: Vec<_> = pages.map(|page| thread::spawn(move || run(&page, ""))).collect();
    let counts: Vec<_> = threads.into_iter().map(JoinHandle::join).collect();
    assert!(counts.into_iter().map(Result::unwrap).sum::<usize>() > 20);
}

#[test]
#[ignore = "needs git and the crate registry"]
fn the_first_job_in_rust_builds_from_a_repository_of_these_sources() {
    let preamble = format!(
        "export HOWDAH_GIT=file://$HOME/library CARGO_TARGET_DIR='{}/new-job'
         mkdir ~/library; (cd '{}' && cp -r --parents Cargo.toml README.md crates/*/{{Cargo.toml,src}} ~/library)
         (cd ~/library && git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a)",
        env!("CARGO_TARGET_TMPDIR"),
        checkout().display()
    );
    assert!(run(&checkout().join("docs").join(IN_RUST), &preamble) > 5);
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches(['#', ' ']).chars();
        kept.filter(|own| own.is_alphanumeric() || " -".contains(*own))
            .collect::<String>()
            .replace(' ', "-")
            .to_lowercase()
    };
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0) {
            let (name, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if name.is_empty() { page.clone() } else { page.with_file_name(name) };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let mut headings = text.lines().filter(|line| line.starts_with('#'));
            let is_found = heading.is_empty() || headings.any(|own| anchor(own) == heading);
            assert!(target.exists() && is_found, "{}: {link}", page.display());
        }
    }
}
