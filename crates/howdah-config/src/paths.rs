//! From a name that a user gave to a place on a store.
//!
//! | Name | Place |
//! |---|---|
//! | `file:///p` | the disk |
//! | `hdfs:///p` | the configured HDFS, or else a directory that stands in for it |
//! | `hdfs://host/p` | that HDFS, or that directory if the user has said so of this host |
//! | `s3a://bucket/p` | S3, as are `s3:` and `s3n:` |
//! | `/p`, `p` | as `fs.defaultFS` says |

use std::env;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use howdah_io::secrets;
use howdah_io::store::{LocalStore, Place, Store, registry};
use percent_encoding::percent_decode_str;

use crate::own::LOCAL_HOSTS;
use crate::uri::Uri;
use crate::{Configuration, load_files, site_files};

pub use crate::uri::local_path;

/// The file system of paths that name none.
pub const DEFAULT_STORE: &str = "fs.defaultFS";
/// The variable that stands for [`LOCAL_HOSTS`], if that is not set.
pub const LOCAL_HOSTS_VARIABLE: &str = "HOWDAH_LOCAL_HOSTS";
/// The variable in which a script learns its job's HDFS, since its node may have no site files.
pub const HDFS_VARIABLE: &str = "HOWDAH_JOB_HDFS";
/// The variable that names the directory in which Howdah keeps what outlasts a job.
pub const HOME_VARIABLE: &str = "HOWDAH_HOME";

/// The directory in which Howdah keeps what outlasts a job.
pub fn home() -> Result<PathBuf> {
    let given = env::var_os(HOME_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
    let home = given.or_else(|| Some(dirs::data_dir()?.join("howdah")));
    Ok(std::path::absolute(home.context("this user has no home directory; set HOWDAH_HOME")?)?)
}

/// Whose jobs and files these are, to Hadoop.
pub fn user_name() -> String {
    let given = std::env::var("HADOOP_USER_NAME").ok().filter(|name| !name.is_empty());
    given.or_else(|| whoami::username().ok()).unwrap_or_else(|| "nobody".to_owned())
}

/// The place of `name`, which is on the default file system unless it is a URI.
pub fn resolve(config: &Configuration, name: &str) -> Result<Place> {
    match default_store(config)? {
        Some((scheme, host)) if Uri::parse(name).is_none() && !name.is_empty() => {
            let host = if scheme == "hdfs" && host.is_empty() { hdfs_of_job() } else { host };
            on_store(config, Uri { scheme: &scheme, host: &host, path: name }, "").with_context(|| {
                format!("{name} is on the default file system, {scheme}://{host} (-fs file:/// makes it a local path)")
            })
        }
        _ => resolve_local(config, name),
    }
}

/// The place of `name`, which is on the disk unless it is a URI.
pub fn resolve_local(config: &Configuration, name: &str) -> Result<Place> {
    ensure!(!name.is_empty(), "a path is empty");
    let Some(uri) = Uri::parse(name) else { return Ok(Place::local(name)) };
    let (prefix, scheme) =
        (name.strip_suffix(uri.path).unwrap_or(name), uri.scheme.to_ascii_lowercase());
    let host = match &*scheme {
        "file" => {
            return Ok(Place::new(
                Arc::new(LocalStore::disk()),
                prefix,
                Path::new(""),
                local_path(name)?,
            ));
        }
        "hdfs" if uri.host.is_empty() => configured_hdfs(config)?,
        _ => uri.host.to_owned(),
    };
    on_store(config, Uri { scheme: &scheme, host: &host, path: uri.path }, prefix)
        .with_context(|| name.to_owned())
}

/// What `resolve` makes of `name`. If nothing is there, `%20` is a space, as in Hadoop's URIs.
pub fn resolve_escaped(name: &str, resolve: impl Fn(&str) -> Result<Place>) -> Result<Place> {
    let place = resolve(name)?;
    match percent_decode_str(name).decode_utf8() {
        Ok(decoded) if decoded != name && place.status()?.is_none() => resolve(&decoded),
        _ => Ok(place),
    }
}

/// The directories that every cluster has. The stand-in gets each as soon as a path leads there.
pub fn standing_directories() -> [PathBuf; 3] {
    [Path::new("/user").join(user_name()), "/user".into(), "/tmp".into()]
}

/// Whether plain paths are elsewhere than on the disk. The stand-in counts as elsewhere.
pub fn has_default_store(config: &Configuration) -> bool {
    default_store(config).is_ok_and(|store| store.is_some())
}

/// The scheme and the host of the default file system, unless that is the disk.
fn default_store(config: &Configuration) -> Result<Option<(String, String)>> {
    let default = config.get_or(DEFAULT_STORE, "local")?;
    Ok(match Uri::parse(default.trim()) {
        None if default.trim() == "local" => None,
        // Hadoop 1 took a bare host and port.
        None => Some(("hdfs".to_owned(), default.trim().to_owned())),
        Some(uri) if uri.scheme.eq_ignore_ascii_case("file") => None,
        Some(uri) => Some((uri.scheme.to_ascii_lowercase(), uri.host.to_owned())),
    })
}

/// The host that `hdfs:///` stands for, or nothing for the stand-in.
///
/// If `config` names none, the user's site files may.
pub fn configured_hdfs(config: &Configuration) -> Result<String> {
    let host = |config| {
        Ok::<_, Error>(default_store(config)?.filter(|own| own.0 == "hdfs").map(|own| own.1))
    };
    let host = match host(config)? {
        Some(host) => Some(host),
        None => host(site_configuration()?)?,
    };
    Ok(host.filter(|host| !host.is_empty()).unwrap_or_else(hdfs_of_job))
}

fn hdfs_of_job() -> String {
    env::var(HDFS_VARIABLE).unwrap_or_default()
}

fn site_configuration() -> Result<&'static Configuration> {
    static SITE: LazyLock<Result<Configuration>> = LazyLock::new(|| {
        let mut site = Configuration::default();
        load_files(&mut site, site_files().iter().map(String::as_str)).map(|()| site)
    });
    SITE.as_ref().map_err(|error| anyhow!("{error:#}"))
}

/// The place of `uri`, which is to be shown behind `prefix`.
fn on_store(config: &Configuration, uri: Uri<'_>, prefix: &str) -> Result<Place> {
    let Uri { scheme, host, path } = uri;
    if scheme == "hdfs" && (host.is_empty() || is_local_host(config, host)?) {
        return in_stand_in(host, prefix, path);
    }
    if host.contains('@') || scheme != "hdfs" && host.contains(':') {
        secrets::note(format!("{host}{path}").rsplit_once('@').map_or("", |(secret, _)| secret));
        bail!(
            "a path can hold no credentials or port; set fs.s3a.access.key, fs.s3a.secret.key or fs.s3a.endpoint"
        );
    }
    ensure!(!host.is_empty(), "it names no bucket; write {scheme}://BUCKET/PATH");
    let mut properties = registry::Settings::new();
    for source in [site_configuration()?, config] {
        let is_of_stores = |name: &&str| {
            ["fs.", "dfs.", "hadoop.", "ipc."].iter().any(|start| name.starts_with(start))
        };
        // Site files refer to properties that only their servers have.
        let own = source
            .names()
            .filter(is_of_stores)
            .filter_map(|name| Some((name.to_owned(), source.get(name).ok()??)));
        properties.extend(own);
    }
    let store = registry::connect(&format!("{scheme}://{host}"), properties)?;
    Ok(Place::new(store, prefix, &standing_directories()[0], path))
}

fn in_stand_in(host: &str, prefix: &str, path: &str) -> Result<Place> {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(name: &str, default_store: &str) -> Result<Place> {
        let mut config = Configuration::default();
        config.define([(DEFAULT_STORE, default_store), (LOCAL_HOSTS, "h2,h1:8020")]);
        resolve(&config, name)
    }

    #[test]
    fn file_uris_and_plain_paths_are_local() {
        for name in ["file:/a/b", "file:///a/b", "FILE://localhost/a/b", "/a/b"] {
            assert_eq!(resolved(name, "file:///").unwrap().path(), Path::new("/a/b"));
        }
        assert_eq!(resolved("log-12:30", "local").unwrap().path(), Path::new("./log-12:30"));
        assert_eq!(resolved("file:///a", "hdfs://h1").unwrap().path(), Path::new("/a"));
    }

    #[test]
    fn a_remote_name_never_falls_back_to_the_local_disk() {
        for (name, default_store) in [
            ("hdfs://127.0.0.1:1/a", "file:///"),
            ("/a", "hdfs://127.0.0.1:1"),
            ("hdfs:///a", "127.0.0.1:1"),
            ("file://data/a", "file:///"),
            ("gs://bucket/a", "file:///"),
            ("/a", "viewfs://c/"),
        ] {
            let location = resolved(name, default_store).and_then(|place| place.locate());
            assert!(location.ok().is_none_or(|own| own.is_remote()), "{name} on {default_store}");
        }
    }
}
