//! URIs as Hadoop reads them: nothing in one is escaped.

use anyhow::{Result, bail};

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

pub(crate) struct Uri<'a> {
    pub(crate) scheme: &'a str,
    pub(crate) host: &'a str,
    pub(crate) path: &'a str,
}

impl<'a> Uri<'a> {
    pub(crate) fn parse(name: &'a str) -> Option<Self> {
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
