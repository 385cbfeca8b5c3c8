//! From a name that a user gave to a place on a store.
//!
//! | Name | Place |
//! |---|---|
//! | `file:///p` | the disk |
//! | `hdfs:///p` | the configured HDFS, or else a directory that stands in for it |
//! | `hdfs://host/p` | that directory only if the user has said so of this host |
//! | `/p`, `p` | as `fs.defaultFS` says |

use std::env;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use howdah_io::store::{LocalStore, Place, Store};
use percent_encoding::percent_decode_str;

use crate::{Configuration, job, load_files, site_files};

/// The file system of paths that name none.
pub const DEFAULT_STORE: &str = "fs.defaultFS";
/// The hosts for which the stand-in serves, with commas between them.
pub const LOCAL_HOSTS: &str = "howdah.hdfs.local-hosts";
/// The variable that says the same, if that property is not set.
pub const LOCAL_HOSTS_VARIABLE: &str = "HOWDAH_LOCAL_HOSTS";
/// The variable that names the directory in which Howdah keeps what outlasts a job.
pub const HOME_VARIABLE: &str = "HOWDAH_HOME";

/// The directory in which Howdah keeps what outlasts a job.
pub fn home() -> Result<PathBuf> {
    let given = env::var_os(HOME_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
    let home = given.or_else(|| Some(dirs::data_dir()?.join("howdah")));
    Ok(std::path::absolute(home.context("this user has no home directory; set HOWDAH_HOME")?)?)
}

/// The place of `name`, which is on the default file system unless it is a URI.
pub fn resolve(config: &Configuration, name: &str) -> Result<Place> {
    match default_hdfs(config) {
        _ if Uri::parse(name).is_some() || name.is_empty() => resolve_local(config, name),
        Ok(None) => resolve_local(config, name),
        Ok(Some(host)) => on_hdfs(config, &host, "", name).with_context(|| {
            format!("{name} is on the default file system, hdfs://{host} (-fs file:/// makes it a local path)")
        }),
        Err(error) => Err(error.context(name.to_owned())),
    }
}

/// The place of `name`, which is on the disk unless it is a URI.
pub fn resolve_local(config: &Configuration, name: &str) -> Result<Place> {
    ensure!(!name.is_empty(), "a path is empty");
    let Some(uri) = Uri::parse(name) else { return Ok(Place::local(name)) };
    let prefix = name.strip_suffix(uri.path).unwrap_or(name);
    if !uri.scheme.eq_ignore_ascii_case("hdfs") {
        return Ok(Place::new(
            Arc::new(LocalStore::disk()),
            prefix,
            Path::new(""),
            local_path(name)?,
        ));
    }
    let host = if uri.host.is_empty() { configured_hdfs(config)? } else { uri.host.to_owned() };
    on_hdfs(config, &host, prefix, uri.path).with_context(|| name.to_owned())
}

/// What `resolve` makes of `name`. If nothing is there, `%20` is a space, as in Hadoop's URIs.
pub fn resolve_escaped(name: &str, resolve: impl Fn(&str) -> Result<Place>) -> Result<Place> {
    let place = resolve(name)?;
    match percent_decode_str(name).decode_utf8() {
        Ok(decoded) if decoded != name && place.status()?.is_none() => resolve(&decoded),
        _ => Ok(place),
    }
}

/// The path of `name`, which must be a plain path or a `file:` URI.
pub fn local_path(name: &str) -> Result<&str> {
    match Uri::parse(name) {
        None => Ok(name),
        Some(Uri { scheme, .. }) if !scheme.eq_ignore_ascii_case("file") => {
            bail!("{name}: {scheme}: paths are not supported here; copy it to a local file")
        }
        Some(Uri { host: "" | "localhost", path, .. }) => Ok(path),
        Some(_) => bail!("{name} names a host; write file:///absolute/path, or a plain path"),
    }
}

/// The directories that every cluster has. The stand-in gets each as soon as a path leads there.
pub fn standing_directories() -> [PathBuf; 3] {
    [Path::new("/user").join(job::user_name()), "/user".into(), "/tmp".into()]
}

/// Whether plain paths are on HDFS, or in the directory that stands in for it.
pub fn is_default_hdfs(config: &Configuration) -> bool {
    default_hdfs(config).is_ok_and(|host| host.is_some())
}

/// The host of the default file system if that is HDFS. It is empty for the stand-in.
fn default_hdfs(config: &Configuration) -> Result<Option<String>> {
    let default = config.get_or(DEFAULT_STORE, "local")?;
    match Uri::parse(default.trim()) {
        None if default.trim() == "local" => Ok(None),
        // Hadoop 1 took a bare host and port.
        None => Ok(Some(default.trim().to_owned())),
        Some(uri) if uri.scheme.eq_ignore_ascii_case("file") => Ok(None),
        Some(uri) if uri.scheme.eq_ignore_ascii_case("hdfs") => Ok(Some(uri.host.to_owned())),
        Some(_) => bail!(
            "the default file system {default} is not supported; add -fs file:/// or -fs hdfs:///"
        ),
    }
}

/// The host that `hdfs:///` stands for. If `config` names none, the user's site files may.
fn configured_hdfs(config: &Configuration) -> Result<String> {
    if let Some(host) = default_hdfs(config)? {
        return Ok(host);
    }
    Ok(default_hdfs(&site_configuration()?)?.unwrap_or_default())
}

fn site_configuration() -> Result<Configuration> {
    let mut site = Configuration::default();
    load_files(&mut site, site_files().iter().map(String::as_str))?;
    Ok(site)
}

fn on_hdfs(config: &Configuration, host: &str, prefix: &str, path: &str) -> Result<Place> {
    ensure!(
        host.is_empty() || is_local_host(config, host)?,
        "real HDFS is not supported; if {host} is gone, set {LOCAL_HOSTS_VARIABLE}={host} or the \
         property {LOCAL_HOSTS}, and a local directory will stand in for it"
    );
    let root = home()?.join("hdfs");
    // What was on a cluster is not for all of this machine's users to read.
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&root)
        .with_context(|| format!("cannot create {}; set {HOME_VARIABLE}", root.display()))?;
    let store = Arc::new(LocalStore::standing_in(&root, &format!("hdfs://{host}"))?);
    let standing = standing_directories();
    let place = Place::new(store.clone(), prefix, &standing[0], path);
    if let Some(directory) = standing.iter().find(|directory| place.path().starts_with(directory)) {
        // If this fails, so will whatever needs the directory.
        let _ = store.create_directories(directory);
    }
    Ok(place)
}

/// A host that is listed without a port stands for all its ports.
fn is_local_host(config: &Configuration, host: &str) -> Result<bool> {
    let hosts = match config.get(LOCAL_HOSTS)?.or_else(|| env::var(LOCAL_HOSTS_VARIABLE).ok()) {
        Some(hosts) => hosts,
        None => site_configuration()?.get_or(LOCAL_HOSTS, "")?,
    };
    let names = [host, host.rsplit_once(':').map_or(host, |(name, _)| name)];
    Ok(hosts.split(',').map(str::trim).any(|listed| {
        let listed = Uri::parse(listed).map_or(listed, |uri| uri.host);
        names.iter().any(|name| name.eq_ignore_ascii_case(listed))
    }))
}

/// As Hadoop reads one: nothing in it is escaped.
struct Uri<'a> {
    scheme: &'a str,
    host: &'a str,
    path: &'a str,
}

impl<'a> Uri<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let (scheme, rest) = name.split_once(':')?;
        let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric());
        let (host, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.find('/').map_or((rest, "/"), |at| rest.split_at(at)),
            None => ("", rest),
        };
        (is_scheme && rest.starts_with('/')).then_some(Self { scheme, host, path })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(name: &str, default_store: &str) -> Result<PathBuf> {
        let mut config = Configuration::default();
        config.define([(DEFAULT_STORE, default_store), (LOCAL_HOSTS, "h2,h1:8020")]);
        Ok(resolve(&config, name)?.path())
    }

    #[test]
    fn file_uris_and_plain_paths_are_local() {
        for name in ["file:/a/b", "file:///a/b", "FILE://localhost/a/b", "/a/b"] {
            assert_eq!(resolved(name, "file:///").unwrap(), Path::new("/a/b"));
        }
        assert_eq!(resolved("log-12:30", "local").unwrap(), Path::new("./log-12:30"));
        assert_eq!(resolved("file:///a", "hdfs://h1").unwrap(), Path::new("/a"));
    }

    #[test]
    fn a_remote_name_never_falls_back_to_the_local_disk() {
        for (name, default_store) in [
            ("hdfs://h1:9000/a", "file:///"),
            ("/a", "hdfs://h1:9000"),
            ("hdfs:///a", "h1:9000"),
            ("file://data/a", "file:///"),
            ("s3://bucket/a", "file:///"),
            ("/a", "viewfs://c/"),
        ] {
            assert!(resolved(name, default_store).is_err(), "{name} on {default_store}");
        }
    }
}
