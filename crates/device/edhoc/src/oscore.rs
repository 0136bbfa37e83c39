//! OSCORE (RFC 8613): a security context that seals and opens plaintexts in place.
//!
//! A context cannot be copied, and a session keys only one, so no nonce can come round again. It
//! outlives a restart only through [`Client::save`](crate::client::Client::save), or in a gateway.

mod context;
mod option;
mod parameters;
mod replay;

pub(crate) use context::SEQUENCE_END;
pub use context::stored::STORED_LEN;
pub use context::{Context, Exchange, Reply};
pub use option::OptionValue;
pub(crate) use option::number_of;
pub use parameters::{MasterSecret, Parameters};
use pqair_crypto::Blame;

use crate::bytes::put;

/// Why a message could not be sealed or opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The OSCORE option is malformed, or lacks what a request needs.
    #[error("the OSCORE option is malformed")]
    Malformed,
    /// The request names another context.
    #[error("the request is for another security context")]
    WrongContext,
    /// The request was seen before, or is too old to tell.
    #[error("the request is a replay")]
    Replay,
    /// The message was not sealed by the peer, or was changed.
    #[error("the message failed authentication")]
    Forged,
    /// All 2⁴⁰ sequence numbers are spent, or all that were reserved when the context was stored.
    #[error("the security context is used up")]
    Exhausted,
    /// The session has keyed a context already, and a second would use the same nonces.
    #[error("the session has keyed a security context already")]
    AlreadyDerived,
    /// The two identifiers are equal, or one is too long for the cipher's nonce.
    #[error("the identifiers do not suit OSCORE")]
    Identifiers,
    /// A buffer is too short, or the cipher failed.
    #[error(transparent)]
    Crypto(#[from] pqair_crypto::Error),
}

impl Error {
    /// Whose fault this is.
    pub const fn blame(self) -> Blame {
        match self {
            Self::Exhausted | Self::AlreadyDerived => Blame::Caller,
            Self::Crypto(error) => error.blame(),
            _ => Blame::Peer,
        }
    }
}

/// Up to `N` bytes, by value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct InlineBytes<const N: usize> {
    len: u8,
    bytes: [u8; N],
}

impl<const N: usize> InlineBytes<N> {
    pub(crate) const EMPTY: Self = Self { len: 0, bytes: [0; N] };

    pub(crate) fn new(bytes: &[u8]) -> Option<Self> {
        let mut short = Self::EMPTY;
        short.set(bytes).then_some(short)
    }

    /// Becomes `bytes`, or empty if they are too many, and says whether they fitted.
    pub(crate) fn set(&mut self, bytes: &[u8]) -> bool {
        self.forget();
        put(&mut self.bytes, 0, bytes).inspect(|()| self.len = bytes.len() as u8).is_ok()
    }

    #[inline(always)]
    pub(crate) fn forget(&mut self) {
        *self = Self::EMPTY;
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes[..N.min(self.len.into())]
    }
}

/// The longest sender's or recipient's ID: the longest nonce less six bytes (section 3.3).
pub(crate) const MAX_ID_LEN: usize = 7;

type Id = InlineBytes<MAX_ID_LEN>;
type PartialIv = InlineBytes<5>;
