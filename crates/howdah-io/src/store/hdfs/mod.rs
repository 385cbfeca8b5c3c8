//! HDFS, through `hdfs-native`.

mod write;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hdfs_native::acl::FsAction;
use hdfs_native::client::FileStatus;
use hdfs_native::{Client, ClientBuilder, HdfsError};

use write::HdfsFile;

use super::registry::{self, Backend, Settings};
use super::remote::{self, RUNTIME, RemoteFile, Server, wait};
use super::{
    Attribute, DRAFT_PREFIX, EntryKind, Existing, NewFile, OpenFile, Status, Store, Version,
};

pub(super) const BACKEND: Backend = Backend { schemes: &["hdfs"], settle, connect };

const USUAL_PORT: u16 = 8020;
const PIECE_BYTES: u64 = 4 << 20;

/// The client itself fails over between NameNodes, and between the DataNodes of a block. These
/// pauses are for a block whose every copy is out of reach, and for a NameNode that says "later".
const PAUSES_MS: [u64; 6] = [100, 400, 1500, 4000, 8000, 16_000];

fn settle(_: &str, properties: &Settings) -> io::Result<Settings> {
    let mut settings = properties.clone();
    let prefixes = ["dfs.", "fs.permissions.", "hadoop.", "ipc."];
    settings.retain(|name, _| prefixes.iter().any(|prefix| name.starts_with(prefix)));
    for (_, names) in settings.iter_mut().filter(|(name, _)| name.starts_with("dfs.ha.namenodes."))
    {
        names.retain(|character| !character.is_whitespace());
    }
    // A NameNode that is down must leave time to try its twin before the first answer is overdue.
    settings.entry("ipc.client.connect.timeout".into()).or_insert("2000".into());
    Ok(settings)
}

fn connect(uri: &str, settings: &Settings, is_known: bool) -> io::Result<Arc<dyn Store>> {
    let host = uri.trim_start_matches("hdfs://");
    let address_of = |name: &str| settings.get(&format!("dfs.namenode.rpc-address.{name}"));
    let (authority, addresses) = match settings.get(&format!("dfs.ha.namenodes.{host}")) {
        Some(names) => {
            let addresses =
                names.split(',').filter_map(|name| address_of(&format!("{host}.{name}")));
            (host.to_owned(), addresses.cloned().collect())
        }
        None => {
            let mut address = address_of(host).map_or(host, |address| address).to_owned();
            if !address.contains(':') {
                address += &format!(":{USUAL_PORT}");
            }
            (address.clone(), vec![address])
        }
    };
    // Under Kerberos, the client would ask to act on that user's behalf.
    let has_kerberos = settings
        .get("hadoop.security.authentication")
        .is_some_and(|way| way.eq_ignore_ascii_case("kerberos"));
    let user = registry::USER.get().filter(|_| !has_kerberos);
    let client = user
        .into_iter()
        .fold(ClientBuilder::new(), ClientBuilder::with_user)
        .with_url(format!("hdfs://{authority}"))
        .with_config(settings)
        // The site files are in the settings, with their variables and includes resolved.
        .with_config_dir("/dev/null")
        .with_io_runtime(RUNTIME.handle().clone())
        .build()
        .map_err(to_io)?;
    let complaint = format!(
        "no NameNode answers at {}; check that address, or if the cluster is gone set \
         HOWDAH_LOCAL_HOSTS={host}, and a local directory will stand in for it",
        addresses.join(" or ")
    );
    let server = Server::new(complaint, is_known);
    Ok(Arc::new(Hdfs { uri: uri.to_owned(), client, server }))
}

struct Hdfs {
    uri: String,
    client: Client,
    server: Server,
}

impl Store for Hdfs {
    fn uri(&self) -> &str {
        &self.uri
    }

    fn status(&self, path: &Path) -> io::Result<Status> {
        let path = absolute(path)?;
        self.server.ask(patiently(|| self.client.get_file_info(&path))).map(|own| describe(&own))
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Status)>> {
        let path = absolute(path)?;
        let entries = wait(patiently(|| self.client.list_status(&path, false)))?;
        if entries.first().is_some_and(|own| own.path == path) {
            return Err(ErrorKind::NotADirectory.into());
        }
        let name = |own: &FileStatus| own.path.rsplit('/').next().unwrap_or_default().into();
        let mut entries: Vec<(OsString, _)> =
            entries.iter().map(|own| (name(own), describe(own))).collect();
        // The NameNode orders signed bytes.
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    fn permits(&self, path: &Path, is_write: bool) -> io::Result<bool> {
        let action = if is_write { FsAction::Write } else { FsAction::Read };
        match wait(self.client.check_access(&absolute(path)?, action)) {
            Err(HdfsError::PermissionDenied(_)) => Ok(false),
            result => result.map(|()| true).map_err(to_io),
        }
    }

    fn open_file(&self, path: &Path) -> io::Result<Arc<dyn OpenFile>> {
        let path = absolute(path)?;
        let reader = Arc::new(self.server.ask(patiently(|| self.client.read(&path)))?);
        Ok(Arc::new(RemoteFile {
            length: reader.file_length() as u64,
            piece_bytes: PIECE_BYTES,
            fetch: Box::new(move |range| {
                let (reader, length) = (reader.clone(), (range.end - range.start) as usize);
                Box::pin(patiently(move || {
                    remote::gather(reader.read_range_stream(range.start as usize, length))
                }))
            }),
        }))
    }

    fn create(&self, path: &Path, existing: Existing) -> io::Result<Box<dyn NewFile>> {
        let old = existing.is_looked_for().then(|| self.status(path).ok()).flatten();
        let draft = match existing {
            Existing::Refuse if old.is_some() => return Err(rustix::io::Errno::EXIST.into()),
            Existing::Append | Existing::Impossible => path.to_owned(),
            Existing::Refuse | Existing::Unlikely | Existing::Replace => {
                path.with_file_name(format!("{DRAFT_PREFIX}{:x}", fastrand::u64(..)))
            }
        };
        let appended = old.filter(|_| existing == Existing::Append).map(|old| old.length);
        Ok(Box::new(HdfsFile::open(
            self.client.clone(),
            [absolute(&draft)?, absolute(path)?],
            existing,
            appended,
        )?))
    }

    fn create_directories(&self, path: &Path) -> io::Result<()> {
        let path = absolute(path)?;
        self.server.ask(patiently(|| self.client.mkdirs(&path, 0o777, true)))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        wait(self.client.rename(&absolute(from)?, &absolute(to)?, false)).map_err(to_io)
    }

    fn trash(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        match wait(self.client.trash(&absolute(path)?)) {
            Err(HdfsError::TrashNotEnabled) => Ok(None),
            Err(error) => Err(io::Error::other(format!(
                "cannot move it to the trash, which -skipTrash leaves out: {}",
                to_io(error)
            ))),
            Ok(kept) => Ok(kept.map(PathBuf::from)),
        }
    }

    fn remove(&self, path: &Path, recursive: bool) -> io::Result<()> {
        let path = absolute(path)?;
        match path == "/" || !wait(patiently(|| self.client.delete(&path, recursive)))? {
            true if path == "/" => Err(io::Error::other("the root cannot be removed")),
            true => Err(rustix::io::Errno::NOENT.into()),
            false => Ok(()),
        }
    }

    fn set(&self, path: &Path, attribute: Attribute<'_>) -> io::Result<()> {
        let (path, client) = (&absolute(path)?, &self.client);
        let milliseconds = |time: SystemTime| {
            time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
        };
        wait(patiently(|| async move {
            match attribute {
                Attribute::Mode(mode) => client.set_permission(path, mode).await,
                Attribute::Owner(name) => client.set_owner(path, Some(name), None).await,
                Attribute::Group(name) => client.set_owner(path, None, Some(name)).await,
                Attribute::Replication(copies) => {
                    client.set_replication(path, copies).await.map(drop)
                }
                Attribute::Times(modified, accessed) => {
                    client.set_times(path, milliseconds(modified), milliseconds(accessed)).await
                }
            }
        }))
    }
}

/// Makes a `request` that may be repeated, until it meets no passing fault.
async fn patiently<T, F>(request: impl Fn() -> F) -> io::Result<T>
where
    F: Future<Output = hdfs_native::Result<T>>,
{
    for pause in PAUSES_MS {
        match request().await {
            Err(HdfsError::IOError(_) | HdfsError::DataTransferError(_)) => {}
            Err(error) if says_later(&error) => {}
            result => return result.map_err(to_io),
        }
        tokio::time::sleep(Duration::from_millis(pause)).await;
    }
    request().await.map_err(to_io)
}

/// Whether the NameNode has refused a request only for now.
fn says_later(error: &HdfsError) -> bool {
    let classes = [".RetriableException", ".NotReplicatedYetException"];
    matches!(error, HdfsError::RPCError(class, _) if classes.iter().any(|name| class.ends_with(name)))
}

fn absolute(path: &Path) -> io::Result<String> {
    Ok(format!("/{}", remote::key_of(path)?))
}

fn describe(own: &FileStatus) -> Status {
    Status {
        kind: if own.isdir { EntryKind::Directory } else { EntryKind::File },
        length: own.length as u64,
        mode: u32::from(own.permission) & 0o1777,
        modified: UNIX_EPOCH + Duration::from_millis(own.modification_time),
        accessed: UNIX_EPOCH + Duration::from_millis(own.access_time),
        version: Version { written: own.modification_time, touched: 0 },
        is_linked: false,
        block_size: own.blocksize.filter(|&size| size > 0),
        replication: own.replication.unwrap_or(1),
        ownership: [&own.owner, &own.group].map(|name| intern(name)),
    }
}

/// A cluster has few users and groups, and a listing repeats them.
fn intern(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = names.get(name).copied().unwrap_or_else(|| name.to_owned().leak());
    names.insert(kept);
    kept
}

fn to_io(error: HdfsError) -> io::Error {
    use rustix::io::Errno;
    // A Java stack trace follows.
    let first_line = |text: &str| text.lines().next().unwrap_or_default().to_owned();
    match error {
        HdfsError::FileNotFound(_) => Errno::NOENT.into(),
        HdfsError::AlreadyExists(_) => Errno::EXIST.into(),
        HdfsError::PermissionDenied(text) => {
            io::Error::new(ErrorKind::PermissionDenied, first_line(&text))
        }
        HdfsError::RPCError(class, text) | HdfsError::FatalRPCError(class, text) => {
            match class.rsplit('.').next() {
                Some("ParentNotDirectoryException") => Errno::NOTDIR.into(),
                Some("PathIsNotEmptyDirectoryException") => Errno::NOTEMPTY.into(),
                _ => io::Error::other(first_line(&text)),
            }
        }
        other => io::Error::other(first_line(&other.to_string())),
    }
}
