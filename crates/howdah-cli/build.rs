//! Notes which repository this is built from, for the Rust jobs that `howdah new` makes.

use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-env-changed=HOWDAH_GIT");
    if let Some(url) =
        std::env::var("HOWDAH_GIT").ok().filter(|own| !own.is_empty()).or_else(repository)
    {
        println!("cargo::rustc-env=HOWDAH_BUILT_FROM={}", without_credentials(&url));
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

fn without_credentials(remote: &str) -> String {
    let Some((scheme @ ("http" | "https"), rest)) = remote.split_once("://") else {
        return remote.to_owned();
    };
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    format!("{scheme}://{}/{path}", authority.rsplit('@').next().unwrap_or(authority))
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
