//! S3, through `object_store`.
//!
//! A directory is a prefix that some key has. As with S3A, an empty one is a key that ends in `/`.

mod raw;
mod settings;
mod upload;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures::{StreamExt, TryStreamExt, future, stream};
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path as Key;
use object_store::{
    BackoffConfig, ClientOptions, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig,
};
use rustix::io::Errno;
use xxhash_rust::xxh3::xxh3_64;

use super::registry::{Backend, Settings};
use super::remote::{self, RemoteFile, Server, wait};
use super::{Attribute, EntryKind, Existing, NewFile, OpenFile, Status, Store, Uploads, Version};
use raw::Raw;

pub(super) const BACKEND: Backend =
    Backend { schemes: &["s3", "s3a", "s3n"], settle: settings::settle, connect };

const PIECE_BYTES: u64 = 8 << 20;

/// How many requests run at once where there is one for each of many keys.
const REQUESTS_AT_ONCE: usize = 16;

fn connect(uri: &str, settings: &Settings, is_known: bool) -> io::Result<Arc<dyn Store>> {
    let (bucket, endpoint) = (uri.rsplit('/').next().unwrap_or(uri), &settings[settings::ENDPOINT]);
    let is_plain = endpoint.starts_with("http:");
    // The usual timeout covers a whole body, which a slow line may take long over.
    let options = ClientOptions::new()
        .with_allow_http(is_plain)
        .with_timeout_disabled()
        .with_read_timeout(Duration::from_secs(120));
    // The usual ten tries are over in three seconds.
    let backoff = BackoffConfig { base: 3.0, ..BackoffConfig::default() };
    let retry = RetryConfig { backoff, max_retries: 20, ..RetryConfig::default() };
    let mut builder = AmazonS3Builder::new().with_client_options(options.clone()).with_retry(retry);
    for (name, value) in settings.iter().filter(|(name, _)| *name != settings::BLOCK_BYTES) {
        builder = builder.with_config(name.parse().map_err(to_io)?, value);
    }
    let client = builder.with_bucket_name(bucket).build().map_err(to_io)?;
    let has_keys =
        settings.contains_key("aws_access_key_id") || settings[settings::IS_ANONYMOUS] == "true";
    let role = if has_keys { "" } else { ", and set credentials unless this machine has a role" };
    Ok(Arc::new(S3 {
        uri: uri.to_owned(),
        raw: Raw::new(&client, bucket, settings, options),
        server: Server::new(
            format!("S3 does not answer at {endpoint}; check that address{role}"),
            is_known,
        ),
        block_bytes: settings[settings::BLOCK_BYTES].parse().ok(),
        client,
    }))
}

struct S3 {
    uri: String,
    client: AmazonS3,
    raw: Raw,
    server: Server,
    block_bytes: Option<u64>,
}

impl S3 {
    fn describe(&self, object: Option<&ObjectMeta>) -> Status {
        let modified = object.map_or(UNIX_EPOCH, |object| SystemTime::from(object.last_modified));
        // A time has only whole seconds, and not the same in all answers.
        let tag = object.and_then(|object| object.e_tag.as_deref()).unwrap_or_default();
        Status {
            kind: if object.is_some() { EntryKind::File } else { EntryKind::Directory },
            length: object.map_or(0, |object| object.size),
            mode: if object.is_some() { 0o666 } else { 0o777 },
            modified,
            accessed: modified,
            version: Version { written: xxh3_64(tag.trim_matches('"').as_bytes()), touched: 0 },
            is_linked: false,
            block_size: self.block_bytes,
            replication: 1,
            ownership: ["s3"; 2],
        }
    }

    async fn look_up(&self, key: &Key) -> io::Result<Status> {
        let object = match self.head(key).await {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            object => Some(object?),
        };
        // Some tools mark a directory with an empty file of its name.
        if object.as_ref().is_some_and(|object| object.size > 0) {
            return Ok(self.describe(object.as_ref()));
        }
        let options = PaginatedListOptions { max_keys: Some(1), ..Default::default() };
        match (self.client.list_paginated(Some(&prefix(key)), options).await.map_err(to_io), object)
        {
            (Ok(first), _) if !first.result.objects.is_empty() || key.is_root() => {
                Ok(self.describe(None))
            }
            (_, Some(object)) => Ok(self.describe(Some(&object))),
            (Err(error), _) => Err(error),
            _ if self.raw.has_marker(key).await? => Ok(self.describe(None)),
            _ => Err(Errno::NOENT.into()),
        }
    }

    /// S3 would let a file be a directory too, and then no listing could show both.
    fn ensure_no_file_above(&self, key: &Key) -> io::Result<()> {
        let above: Vec<_> = std::iter::successors(key.parent(), Key::parent).collect();
        let found = wait(future::join_all(above.iter().map(|key| self.head(key))));
        if found.iter().flatten().any(|object| object.size > 0) {
            Err(Errno::NOTDIR.into())
        } else {
            Ok(())
        }
    }

    async fn head(&self, key: &Key) -> io::Result<ObjectMeta> {
        if key.is_root() {
            Err(Errno::NOENT.into())
        } else {
            self.client.head(key).await.map_err(to_io)
        }
    }

    /// Removes all keys below `directory`, and then the markers, from the deepest.
    async fn remove_below(&self, directory: &Key) -> io::Result<()> {
        let (mut directories, mut next) = (vec![directory.clone()], 0);
        while let Some(directory) = directories.get(next) {
            let entries = self.client.list_with_delimiter(Some(directory)).await.map_err(to_io)?;
            let keys = entries.objects.into_iter().map(|object| object.location);
            let keys: Vec<_> = keys.filter(|key| key != directory).map(Ok).collect();
            let removed = self.client.delete_stream(stream::iter(keys).boxed());
            removed.try_for_each(|_| async { Ok(()) }).await.map_err(to_io)?;
            directories.extend(entries.common_prefixes);
            next += 1;
        }
        for level in directories.chunk_by(|a, b| a.parts_count() == b.parts_count()).rev() {
            let level = stream::iter(level).map(Ok);
            level
                .try_for_each_concurrent(REQUESTS_AT_ONCE, |key| self.raw.remove_marker(key))
                .await?;
        }
        Ok(())
    }
}

impl Store for S3 {
    fn uri(&self) -> &str {
        &self.uri
    }

    fn status(&self, path: &Path) -> io::Result<Status> {
        self.server.ask(self.look_up(&key(path)?))
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Status)>> {
        let directory = key(path)?;
        let found = wait(self.client.list_with_delimiter(Some(&directory))).map_err(to_io)?;
        let name = |key: &Key| OsString::from(key.filename().unwrap_or_default());
        let mut entries: BTreeMap<_, _> =
            found.common_prefixes.iter().map(|key| (name(key), self.describe(None))).collect();
        for object in found.objects.iter().filter(|object| object.location != directory) {
            let kept = entries.entry(name(&object.location)).or_insert(self.describe(Some(object)));
            if kept.is_directory() && object.size > 0 {
                return Err(io::Error::other(format!(
                    "{} is both a file and a directory; rename one",
                    object.location
                )));
            }
        }
        if entries.is_empty() && !self.status(path)?.is_directory() {
            return Err(Errno::NOTDIR.into());
        }
        Ok(entries.into_iter().collect())
    }

    /// Only a try would tell.
    fn permits(&self, _: &Path, _: bool) -> io::Result<bool> {
        Ok(true)
    }

    fn open_file(&self, path: &Path) -> io::Result<Arc<dyn OpenFile>> {
        let (object, client) = (self.server.ask(self.head(&key(path)?))?, self.client.clone());
        Ok(Arc::new(RemoteFile {
            length: object.size,
            piece_bytes: PIECE_BYTES,
            fetch: Box::new(move |range| {
                // So that no two pieces are of different versions.
                let (if_match, range) = (object.e_tag.clone(), Some(range.into()));
                let options = GetOptions { if_match, range, ..GetOptions::default() };
                let (client, key) = (client.clone(), object.location.clone());
                Box::pin(async move {
                    let answer = client.get_opts(&key, options).await.map_err(to_io)?;
                    remote::gather(answer.into_stream()).await.map_err(to_io)
                })
            }),
        }))
    }

    fn create(&self, path: &Path, existing: Existing) -> io::Result<Box<dyn NewFile>> {
        match existing {
            Existing::Append => {
                Err(io::Error::new(ErrorKind::Unsupported, "S3 cannot append to a file"))
            }
            Existing::Refuse if self.status(path).is_ok() => Err(Errno::EXIST.into()),
            _ => {
                if existing.is_looked_for() {
                    self.ensure_no_file_above(&key(path)?)?;
                }
                Ok(Box::new(upload::Writer::new(self.client.clone(), key(path)?, existing)))
            }
        }
    }

    fn create_directories(&self, path: &Path) -> io::Result<()> {
        match self.status(path) {
            Ok(status) if status.is_directory() => Ok(()),
            Ok(_) => Err(Errno::EXIST.into()),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.ensure_no_file_above(&key(path)?)?;
                wait(self.raw.put_marker(&key(path)?))
            }
            Err(error) => Err(error),
        }
    }

    fn rename(&self, _: &Path, _: &Path) -> io::Result<()> {
        Err(ErrorKind::CrossesDevices.into())
    }

    fn uploads(&self) -> Option<&dyn Uploads> {
        Some(self)
    }

    fn remove(&self, path: &Path, recursive: bool) -> io::Result<()> {
        let key = key(path)?;
        match self.status(path)?.is_directory() {
            false => wait(self.client.delete(&key)).map_err(to_io),
            true if key.is_root() => Err(io::Error::other("the root cannot be removed")),
            true if !recursive && !self.list(path)?.is_empty() => Err(Errno::NOTEMPTY.into()),
            true if !recursive => wait(self.raw.remove_marker(&key)),
            true => wait(self.remove_below(&key)),
        }
    }

    /// As S3A does, it takes any attribute and keeps none.
    fn set(&self, _: &Path, _: Attribute<'_>) -> io::Result<()> {
        Ok(())
    }
}

fn key(path: &Path) -> io::Result<Key> {
    Key::parse(remote::key_of(path)?)
        .map_err(|error| io::Error::new(ErrorKind::InvalidFilename, error))
}

/// What the keys inside `directory` start with.
fn prefix(directory: &Key) -> String {
    if directory.is_root() { String::new() } else { format!("{directory}/") }
}

fn to_io(error: object_store::Error) -> io::Error {
    use object_store::Error::{
        AlreadyExists, NotFound, PermissionDenied, Precondition, Unauthenticated,
    };
    let text = error.to_string();
    match error {
        _ if text.contains("NoSuchBucket") => io::Error::other("there is no such bucket"),
        NotFound { .. } => Errno::NOENT.into(),
        AlreadyExists { .. } => Errno::EXIST.into(),
        Precondition { .. } => io::Error::other("it has changed while being read"),
        PermissionDenied { .. } | Unauthenticated { .. } => io::Error::new(
            ErrorKind::PermissionDenied,
            "S3 denies access; check the credentials and their rights",
        ),
        _ => io::Error::other(text),
    }
}
