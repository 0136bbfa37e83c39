use pqair_crypto::Blame;
use pqair_edhoc::coap::Code;

/// Why a check-in has ended early. The credentials that have worked are still there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The storage holds no credential, and none was given to start with.
    #[error("there is no certificate with its key, in the storage or to start with")]
    NoCredential,
    /// The device's own certificate or root does not parse.
    #[error("our own certificate or root is malformed")]
    BadCredential,
    /// The key generator and the signer are not of one algorithm, or it is RSA.
    #[error("the key generator and the signer do not go together, or cannot make a request")]
    Algorithm,
    /// The buffer holds neither the key pair nor the request.
    #[error("the buffer is too small for a key pair or a request")]
    BufferTooSmall,
    /// The client has a request under way, or no request waits for this answer.
    #[error("the calls are out of order")]
    OutOfOrder,
    /// The connection was made with a credential that has been replaced.
    #[error("the connection still rests on an earlier credential")]
    StaleConnection,
    /// The gateway has answered with this status.
    #[error("the gateway answered {0}")]
    Refused(Code),
    /// A renewal was asked for, and the gateway issues no certificate to this device.
    #[error("the gateway issues no certificates to this device")]
    NoIssuer,
    /// The answer does not parse.
    #[error("the gateway's answer is malformed")]
    BadAnswer,
    /// The new certificate is for another key or name, or has expired.
    #[error("the new certificate is not for our key and name, or has expired")]
    WrongCertificate,
    /// The root does not vouch for the new certificate. That serves on, and its predecessor stays.
    #[error("the new certificate is not under our root, so the old one is kept: {0}")]
    NotUnderRoot(pqair_pki::Error),
    /// A certificate of the successor does not verify.
    #[error("the new root is refused: {0}")]
    BadSuccessor(pqair_pki::Error),
    /// What the root has signed is not its successor, or the new root is another.
    #[error("the new root is not the successor of ours")]
    NotASuccessor,
    /// The storage failed.
    #[error(transparent)]
    Storage(#[from] pqair_storage::Error),
    /// An algorithm or the random generator failed.
    #[error(transparent)]
    Crypto(#[from] pqair_crypto::Error),
}

impl Error {
    /// Whose fault this is.
    pub const fn blame(&self) -> Blame {
        match self {
            Self::Refused(_)
            | Self::NoIssuer
            | Self::BadAnswer
            | Self::WrongCertificate
            | Self::NotUnderRoot(_)
            | Self::BadSuccessor(_)
            | Self::NotASuccessor => Blame::Peer,
            Self::Storage(pqair_storage::Error::Failed) => Blame::System,
            Self::Crypto(error) => error.blame(),
            _ => Blame::Caller,
        }
    }
}
