//! Values that must never be stored or shown.

use std::collections::BTreeSet;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// What is shown in the place of one.
pub const HIDDEN: &str = "(hidden)";

/// To hide a shorter value would garble messages, as with `-cmdenv SORT_KEY=2`.
const LEAST_HIDDEN_BYTES: usize = 6;

/// Whether the name of a property or a variable says that its value is a secret.
///
/// The keys of Hadoop's records are not.
pub fn is_secret(name: &str) -> bool {
    const OF_RECORDS: [&str; 8] = [
        "key.field",
        "key.class",
        "key.comparator",
        "key.partitioner",
        "key.value",
        "keycomparator",
        "keypartitioner",
        "ignorekey",
    ];
    let name = name.to_ascii_lowercase();
    ["secret", "token", "password", "credential"].iter().any(|word| name.contains(word))
        || name.contains("key") && !OF_RECORDS.iter().any(|words| name.contains(words))
        // Such as `mapreduce.map.env`, which holds variables of any name.
        || name.ends_with(".env")
}

/// Has [`hide`] hide `value` for the rest of the process.
pub fn note(value: &str) {
    // A message may quote one line of several.
    let lines = value.lines().map(str::trim).filter(|line| line.len() >= LEAST_HIDDEN_BYTES);
    known().extend(lines.map(str::to_owned));
}

/// `text` without the values that were noted, and those of this process's secret variables.
pub fn hide(text: impl ToString) -> String {
    static OWN_VARIABLES: LazyLock<()> = LazyLock::new(|| {
        let secret = std::env::vars_os().filter(|(name, _)| is_secret(&name.to_string_lossy()));
        // One such as `AWS_SHARED_CREDENTIALS_FILE` only says where a secret is.
        let secret = secret.filter(|(_, value)| {
            !(value.as_encoded_bytes().starts_with(b"/") && std::fs::exists(value).unwrap_or(false))
        });
        secret.for_each(|(_, value)| note(&value.to_string_lossy()));
    });
    LazyLock::force(&OWN_VARIABLES);
    // In this order, one that starts with another goes first.
    known().iter().rev().fold(text.to_string(), |text, secret| text.replace(secret, HIDDEN))
}

fn known() -> MutexGuard<'static, BTreeSet<String>> {
    static KNOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}
