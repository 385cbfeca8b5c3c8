//! The remote stores that this process knows, each by its URI.
//!
//! A driver connects with the user's properties. It hands the settings that came of those to its
//! tasks, which therefore need no site files or profiles of their own.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::Store;
use crate::secrets;

/// Names and values. They may be secrets.
pub type Settings = BTreeMap<String, String>;

/// A kind of remote store.
pub(super) struct Backend {
    pub(super) schemes: &'static [&'static str],
    /// From Hadoop's properties, this user's variables and files, to all that `connect` needs for
    /// the host or bucket.
    pub(super) settle: fn(&str, &Settings) -> io::Result<Settings>,
    /// Takes the URI, those settings, and whether the store is known to be there.
    pub(super) connect: fn(&str, &Settings, bool) -> io::Result<Arc<dyn Store>>,
}

const BACKENDS: &[Backend] = &[
    #[cfg(feature = "hdfs")]
    super::hdfs::BACKEND,
    #[cfg(feature = "s3")]
    super::s3::BACKEND,
];

/// Absent if that is whoever runs the process.
pub(super) static USER: OnceLock<String> = OnceLock::new();

#[derive(Default)]
struct Entry {
    properties: Settings,
    settled: Settings,
    is_known: bool,
    /// Absent until it is first used.
    store: Option<Arc<dyn Store>>,
}

/// The store `uri`, such as `s3a://bucket`, as these Hadoop `properties` set it up.
pub fn connect(uri: &str, properties: Settings) -> io::Result<Arc<dyn Store>> {
    if entries().get(uri).is_none_or(|entry| entry.properties != properties) {
        let (backend, authority) = backend(uri)?;
        let settled = (backend.settle)(authority, &properties)?;
        insert(uri.to_owned(), Entry { properties, settled, ..Entry::default() });
    }
    find(uri)
}

/// What another process needs to [adopt] the stores that this one has connected to.
pub fn export() -> Vec<(String, Settings)> {
    entries().iter().map(|(uri, entry)| (uri.clone(), entry.settled.clone())).collect()
}

/// Whether the store `uri` has been set up.
pub fn knows(uri: &str) -> bool {
    entries().contains_key(uri)
}

/// What it takes to [connect] to the store `uri` again, but for the secrets.
pub fn public_properties(uri: &str) -> Settings {
    let mut properties = entries().get(uri).map(|own| own.properties.clone()).unwrap_or_default();
    properties.retain(|name, value| !secrets::is_secret(name) && secrets::hide(&value) == *value);
    properties
}

/// Makes those stores known. If they `have_answered` on this machine, a silence is waited out.
pub fn adopt(stores: Vec<(String, Settings)>, have_answered: bool) {
    for (uri, settled) in stores {
        insert(uri, Entry { settled, is_known: have_answered, ..Entry::default() });
    }
}

/// Has this process act as `user` on stores that take one's word for it.
pub fn act_as(user: &str) {
    USER.get_or_init(|| user.to_owned());
}

pub(crate) fn find(uri: &str) -> io::Result<Arc<dyn Store>> {
    let mut entries = entries();
    let entry = entries.get_mut(uri).ok_or_else(|| io::Error::other("its store is not known"))?;
    let store = match entry.store.take() {
        Some(store) => store,
        None => (backend(uri)?.0.connect)(uri, &entry.settled, entry.is_known)?,
    };
    Ok(entry.store.insert(store).clone())
}

fn insert(uri: String, entry: Entry) {
    let secret = entry.settled.iter().filter(|(name, _)| secrets::is_secret(name));
    secret.for_each(|(_, value)| secrets::note(value));
    entries().insert(uri, entry);
}

fn backend(uri: &str) -> io::Result<(&'static Backend, &str)> {
    let (scheme, authority) = uri.split_once("://").unwrap_or((uri, ""));
    let found = BACKENDS.iter().find(|backend| backend.schemes.contains(&scheme));
    found.map(|backend| (backend, authority)).ok_or_else(|| {
        let known = BACKENDS.iter().flat_map(|backend| backend.schemes);
        let known = known.fold("file".to_owned(), |list, scheme| list + ", " + scheme);
        let remedy = match scheme {
            "hdfs" => "; build it with the `hdfs` feature of the howdah crate",
            _ if scheme.starts_with("s3") => "; build it with the `s3` feature of the howdah crate",
            _ => "",
        };
        io::Error::other(format!(
            "{scheme}: paths are not supported; this program has {known}{remedy}"
        ))
    })
}

fn entries() -> MutexGuard<'static, BTreeMap<String, Entry>> {
    static ENTRIES: Mutex<BTreeMap<String, Entry>> = Mutex::new(BTreeMap::new());
    ENTRIES.lock().unwrap_or_else(PoisonError::into_inner)
}
