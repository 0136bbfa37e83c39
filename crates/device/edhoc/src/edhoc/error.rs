use pqair_crypto::Blame;

use super::error_message::{UNKNOWN_CREDENTIAL, UNSPECIFIED};
use crate::cbor::Malformed;
use crate::coap::Overflow;

/// Why a step failed. All but [`OutOfOrder`](Self::OutOfOrder) and
/// [`SessionTaken`](Self::SessionTaken) end the handshake.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The message is not what RFC 9528 describes, in deterministic CBOR.
    #[error("the EDHOC message is malformed")]
    Malformed,
    /// The peer sent an [`ErrorMessage`](super::ErrorMessage) with this code.
    #[error("the peer refused the handshake with EDHOC error {code}{}", causes_of(*.0), code = .0)]
    Refused(i32),
    /// The initiator asked for a method that is unknown, not allowed, or unfit for the suite.
    #[error("authentication method {0} is not accepted")]
    UnsupportedMethod(i32),
    /// The initiator chose a suite that we lack, or passed over one that we have.
    #[error("the initiator did not select the first cipher suite that both ends support")]
    WrongSuite,
    /// The responder supports none of our suites that are left to try.
    #[error("the two ends have no cipher suite in common")]
    NoCommonSuite,
    /// A critical item has this label, which the configuration does not list.
    #[error("external authorisation data with the critical label {0} is not understood")]
    UnknownCriticalEad(u32),
    /// A connection identifier has more than [`MAX_LEN`](super::ConnectionId::MAX_LEN) bytes.
    #[error("the connection identifier is too long")]
    ConnectionIdTooLong,
    /// The peer named a credential that we do not hold.
    #[error("the peer's credential is unknown")]
    UnknownCredential,
    /// The peer sent a credential that we have no reason to believe.
    #[error("the peer's credential is not trusted")]
    UntrustedCredential,
    /// A certificate cannot be read, or its chain was refused.
    #[error("a certificate is refused: {0}")]
    Certificate(#[from] pqair_pki::Error),
    /// A claims set is malformed, or holds no key of a known kind.
    #[error("the credential holds no usable key")]
    InvalidCredential,
    /// The peer's key is not of the algorithm that the suite and method call for.
    #[error("the peer's key does not fit the cipher suite, or there is no verifier for it")]
    UnsuitableKey,
    /// A signature, a MAC or a tag is wrong. By KEM, a secret key of ours that is not our
    /// credential's looks the same, which [`Identity::check_key`](super::Identity::check_key) rules out.
    #[error("authentication failed: the peer's key or our own is wrong, or a message was altered")]
    AuthenticationFailed,
    /// The peer's credentials and authorisation data do not fit the [storage](super::room_len).
    /// As with any short buffer, the blame is the caller's.
    #[error("our storage is too short for the peer's credential and authorisation data")]
    TooLong,
    /// The application's [`Observer`](super::Observer) turned the peer away.
    #[error("the application declined the handshake")]
    Declined,
    /// A shared key is shorter than 16 bytes, or both of its ends have one credential.
    #[error("a shared key needs 16 bytes or more, and two different credentials")]
    InvalidSharedKey,
    /// No suite serves this role with one of our identities and the method.
    #[error("no configured cipher suite fits this role, the method and an identity")]
    NoUsableSuite,
    /// The identity is to be named in a way that its credential does not allow.
    #[error("the credential cannot be referred to in that way")]
    InvalidReference,
    /// The message does not fit in the caller's buffer, or something of ours in the storage.
    #[error("the buffer is too small")]
    BufferTooSmall,
    /// The call is not the next step of this handshake.
    #[error("this step of the handshake is out of order")]
    OutOfOrder,
    /// The handshake has given its [`Session`](super::Session) already.
    #[error("the handshake's session has been taken already")]
    SessionTaken,
    /// An algorithm refused its input or could not run.
    #[error(transparent)]
    Crypto(#[from] pqair_crypto::Error),
}

impl Error {
    /// Whose fault this is.
    pub const fn blame(&self) -> Blame {
        match self {
            Self::NoUsableSuite
            | Self::InvalidReference
            | Self::InvalidSharedKey
            | Self::TooLong
            | Self::BufferTooSmall
            | Self::OutOfOrder
            | Self::SessionTaken => Blame::Caller,
            Self::Certificate(error) => error.blame(),
            Self::Crypto(error) => error.blame(),
            _ => Blame::Peer,
        }
    }
}

/// What may lie behind the code of an error message, as the end of a sentence.
const fn causes_of(code: i32) -> &'static str {
    match code {
        UNSPECIFIED => {
            ": it does not accept our method, credential or proof, or its own key or settings are wrong"
        }
        UNKNOWN_CREDENTIAL => ": it does not hold the credential that we named",
        _ => "",
    }
}

impl From<Malformed> for Error {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

impl From<Overflow> for Error {
    fn from(_: Overflow) -> Self {
        Self::BufferTooSmall
    }
}

/// The errors that carry no detail. Inner functions return this, which fits a register: passing up
/// a whole [`Error`] from each would cost a device kilobytes of flash.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Fault {
    Malformed,
    AuthenticationFailed,
    NoUsableSuite,
    InvalidReference,
    BufferTooSmall,
    OutOfOrder,
    ConnectionIdTooLong,
    Crypto(pqair_crypto::Error),
}

impl From<Fault> for Error {
    #[inline(never)]
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Malformed => Self::Malformed,
            Fault::AuthenticationFailed => Self::AuthenticationFailed,
            Fault::NoUsableSuite => Self::NoUsableSuite,
            Fault::InvalidReference => Self::InvalidReference,
            Fault::BufferTooSmall => Self::BufferTooSmall,
            Fault::OutOfOrder => Self::OutOfOrder,
            Fault::ConnectionIdTooLong => Self::ConnectionIdTooLong,
            Fault::Crypto(error) => Self::Crypto(error),
        }
    }
}

impl From<Malformed> for Fault {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

impl From<Overflow> for Fault {
    fn from(_: Overflow) -> Self {
        Self::BufferTooSmall
    }
}

impl From<pqair_crypto::Error> for Fault {
    fn from(error: pqair_crypto::Error) -> Self {
        Self::Crypto(error)
    }
}
