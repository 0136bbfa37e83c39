use std::fmt::Display;
use std::path::Path;

use pqair_pki::host::HostError;

use crate::names::Unknown;

/// What reading files and settings gives.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why files or settings cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is at fault.
    #[error("{0}")]
    Refused(String),
    /// No algorithm of the library has this name.
    #[error("{1}")]
    UnknownAlgorithm(String, Unknown),
    /// The input was fine, and what it asked for failed.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub(crate) fn refused(message: impl Display) -> Self {
        Self::Refused(message.to_string())
    }

    pub(crate) fn failed(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }

    pub(crate) fn in_file(path: &Path, why: impl Display) -> Self {
        Self::Refused(format!("{}: {why}", without_secret(path)))
    }
}

/// A path for a message. A token's URI with its PIN may stand for one, and by a slip so may a key.
pub(crate) fn without_secret(path: &Path) -> String {
    let mut text = path.display().to_string();
    if text.contains("-----BEGIN") {
        return "PEM text in place of a file's name".into();
    }
    if text.to_ascii_lowercase().starts_with("pkcs11:") {
        let ends = ["?", "pin-value"].map(|it| text.find(it).unwrap_or(text.len()));
        text.truncate(ends[0].min(ends[1]));
    }
    text
}

impl From<HostError> for Error {
    fn from(error: HostError) -> Self {
        match error {
            HostError::Crypto(_) => Self::failed(error),
            _ => Self::refused(error),
        }
    }
}
