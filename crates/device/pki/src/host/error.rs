use crate::Error;

/// Why a file could not be read, or a certificate could not be issued.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HostError {
    /// The file holds nothing that is PEM or DER.
    #[error(
        "it holds no certificate, key or request in PEM or DER; if it is text, save it as UTF-8"
    )]
    Unrecognised,
    /// The file lacks what was asked of it.
    #[error("it holds no {wanted}, only {found}")]
    Missing {
        /// What was asked for.
        wanted: &'static str,
        /// What it has.
        found: String,
    },
    /// The file has several of something, and one was asked for.
    #[error("it holds more than one {0}; keep the one that is meant")]
    Ambiguous(&'static str),
    /// A file or a certificate has more of something than this limit.
    #[error("there are more than {1} {0}")]
    TooMany(&'static str, usize),
    /// A PEM block is cut short or damaged.
    #[error("the {label} block that begins on line {line} {problem}")]
    BadPem {
        /// The label of the block.
        label: String,
        /// Where it begins, from 1.
        line: usize,
        /// What is wrong.
        problem: &'static str,
    },
    /// The file is in a form that another tool must unpack.
    #[error("it is {form}; unpack it with `{command}`")]
    Packed {
        /// The form.
        form: &'static str,
        /// A command that turns it into plain PEM.
        command: &'static str,
    },
    /// A certificate, key or request is malformed, or cannot be used.
    #[error("{what}: {cause}")]
    Unusable {
        /// Which one.
        what: String,
        /// What is wrong with it.
        cause: Error,
    },
    /// A private key has values that its algorithm does not allow, or parts that disagree.
    #[error("the private key is damaged: its parts are out of range, or do not belong together")]
    DamagedKey,
    /// The private key is encrypted, and has not been [unlocked](super::Bundle::unlock).
    #[error("it is an encrypted key, which needs its passphrase")]
    Locked,
    /// The passphrase does not open the key. A damaged file looks the same.
    #[error("the passphrase is wrong")]
    WrongPassphrase,
    /// No certificate is for the private key. This is the subject of the likeliest.
    #[error("the private key does not match the certificate \"{0}\"")]
    KeyMismatch(String),
    /// A revocation list has the name of this CA, which did not sign it.
    #[error(
        "the revocation list of \"{0}\" is forged or altered: no trusted CA of that name signed it"
    )]
    ForgedCrl(String),
    /// Something that was asked for cannot go into a certificate.
    #[error("{0}")]
    BadTemplate(String),
    /// Making a key or signing failed.
    #[error(transparent)]
    Crypto(#[from] pqair_crypto::Error),
}

impl HostError {
    /// For `map_err`: says which thing an error is about.
    pub(super) fn about<E: Into<Error>>(what: impl Into<String>) -> impl FnOnce(E) -> Self {
        move |cause| Self::Unusable { what: what.into(), cause: cause.into() }
    }
}
