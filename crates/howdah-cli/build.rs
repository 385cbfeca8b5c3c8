//! Notes which repository this is built from, for the Rust jobs that `howdah new` makes.

use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-env-changed=HOWDAH_GIT");
    if let Some(url) = std::env::var("HOWDAH_GIT").ok().or_else(repository) {
        println!("cargo::rustc-env=HOWDAH_BUILT_FROM={}", as_url(&url));
    }
}

fn repository() -> Option<String> {
    // An unpacked package may lie inside some other repository.
    git(&["rev-parse", "--show-prefix"]).filter(|inside| inside == "crates/howdah-cli/")?;
    let origin = git(&["remote", "get-url", "origin"]);
    let origin = origin.or_else(|| git(&["rev-parse", "--show-toplevel"]))?;
    Some(behind_cargos_copy(&origin).unwrap_or(origin))
}

/// `cargo install --git` builds a clone of its own copy, whose last fetch names the source.
fn behind_cargos_copy(origin: &str) -> Option<String> {
    let copy = Path::new(origin.trim_start_matches("file://"));
    copy.parent().filter(|parent| parent.ends_with("git/db"))?;
    let fetched = std::fs::read_to_string(copy.join("FETCH_HEAD")).ok()?;
    Some(fetched.lines().next()?.rsplit(['\t', ' ']).next()?.to_owned())
}

/// What Cargo takes for one of git's remotes, less any credentials.
fn as_url(remote: &str) -> String {
    match (remote.split_once("://"), remote.split_once(':')) {
        (Some((scheme @ ("http" | "https"), rest)), _) => {
            let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
            format!("{scheme}://{}/{path}", authority.rsplit('@').next().unwrap_or(authority))
        }
        (Some(_), _) => remote.to_owned(),
        (None, Some((host, path))) if !host.contains('/') => format!("ssh://{host}/{path}"),
        (None, _) => format!("file://{remote}"),
    }
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
