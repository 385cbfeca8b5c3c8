use std::fmt;
use std::str::FromStr;

use howdah_io::text::excerpt;

/// Gives bytes the `parse` that a `str` has.
pub trait Parse {
    /// Reads a `T`, such as a number. White space around it does not count.
    fn parse<T: FromStr<Err: fmt::Display>>(&self) -> Result<T, ParseError>;
}

impl Parse for [u8] {
    #[inline(always)]
    fn parse<T: FromStr<Err: fmt::Display>>(&self) -> Result<T, ParseError> {
        let text = as_text(self.trim_ascii())
            .ok_or_else(|| ParseError::new::<T>(self, &"it is not UTF-8"))?;
        text.parse().map_err(|reason| ParseError::new::<T>(self, &reason))
    }
}

/// For a few bytes, the general check of UTF-8 costs more than parsing them does.
#[inline(always)]
#[allow(unsafe_code)]
pub(super) fn as_text(bytes: &[u8]) -> Option<&str> {
    if bytes.iter().fold(0, |all, byte| all | byte).is_ascii() {
        // SAFETY: ASCII is UTF-8.
        return Some(unsafe { str::from_utf8_unchecked(bytes) });
    }
    str::from_utf8(bytes).ok()
}

/// Bytes that are not what they were [parsed](Parse::parse) as. It shows them, and says why.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(Box<str>);

impl ParseError {
    #[cold]
    fn new<T>(text: &[u8], reason: &dyn fmt::Display) -> Self {
        let name = super::short_name::<T>();
        Self(format!("`{}` is not a valid {name}: {reason}", excerpt(text)).into())
    }
}
