use pqair_crypto::{Blame, RandomError};

use super::Event;
use crate::coap::{Code, Malformed, Overflow};
use crate::{edhoc, oscore};

/// Why a request or a handshake failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Every retransmission went unanswered.
    #[error("the server did not answer")]
    TimedOut,
    /// The server rejected a message with a Reset.
    #[error("the server reset the exchange")]
    Reset,
    /// An answer came without the protection or the EDHOC message that it should have had. The
    /// request is safe to send again: after [`Code::UNAVAILABLE`], do so later.
    #[error("the server answered {0}, without protection")]
    Unprotected(Code),
    /// A request that is not safe to repeat has left, and this status came without protection.
    /// Anyone could have sent it, so the request may or may not have run. If the status says that
    /// the context is lost, the client has run EDHOC again.
    #[error("the outcome is unknown: the request may have run, and {0} came without protection")]
    OutcomeUnknown(Code),
    /// The server's chain has expired since the handshake, so the context is gone. The next request
    /// runs EDHOC again.
    #[error("the server's certificate has expired since the handshake")]
    Expired,
    /// A response's options are malformed, critical and unknown, or break the block-wise transfer.
    #[error("the server's response breaks the rules of CoAP")]
    BadResponse,
    /// A message or a response does not fit the client's buffer, or a datagram the caller's.
    #[error("the message does not fit the buffer")]
    BufferTooSmall,
    /// The request's code is not a method.
    #[error("the request's code is not a method")]
    NotARequest,
    /// The last request or handshake is not over.
    #[error("another request is under way")]
    Busy,
    /// The handshake failed.
    #[error(transparent)]
    Edhoc(#[from] edhoc::Error),
    /// The context could not be made or used.
    #[error(transparent)]
    Oscore(#[from] oscore::Error),
    /// The caller's generator failed.
    #[error(transparent)]
    Random(#[from] RandomError),
}

impl Error {
    /// Whose fault this is.
    pub const fn blame(&self) -> Blame {
        match self {
            Self::TimedOut
            | Self::Reset
            | Self::Unprotected(_)
            | Self::OutcomeUnknown(_)
            | Self::Expired
            | Self::BadResponse => Blame::Peer,
            Self::BufferTooSmall | Self::NotARequest | Self::Busy => Blame::Caller,
            Self::Edhoc(error) => error.blame(),
            Self::Oscore(error) => error.blame(),
            Self::Random(_) => Blame::System,
        }
    }
}

impl From<Overflow> for Error {
    fn from(_: Overflow) -> Self {
        Self::BufferTooSmall
    }
}

/// An error without details. Inner functions return this, which unlike an [`Error`] fits a register.
#[derive(Debug, Clone, Copy)]
pub(super) enum Fault {
    TimedOut,
    Reset,
    Unprotected(Code),
    Expired,
    BadResponse,
    BufferTooSmall,
    Oscore(oscore::Error),
    Edhoc(edhoc::Fault),
    /// One with details, which is the client's outcome already.
    Noted,
}

impl Fault {
    /// Makes `error` the outcome.
    #[inline(never)]
    pub(super) fn note(outcome: &mut Option<Event>, error: &edhoc::Error) -> Self {
        *outcome = Some(Event::Failed(Error::Edhoc(*error)));
        Self::Noted
    }

    /// Makes this the outcome.
    pub(super) fn record(self, outcome: &mut Option<Event>) {
        *outcome = Some(Event::Failed(match self {
            Self::TimedOut => Error::TimedOut,
            Self::Reset => Error::Reset,
            Self::Unprotected(code) => Error::Unprotected(code),
            Self::Expired => Error::Expired,
            Self::BadResponse => Error::BadResponse,
            Self::BufferTooSmall => Error::BufferTooSmall,
            Self::Oscore(error) => Error::Oscore(error),
            Self::Edhoc(fault) => {
                Self::note(outcome, &fault.into());
                return;
            }
            Self::Noted => return,
        }));
    }
}

impl From<edhoc::Fault> for Fault {
    fn from(fault: edhoc::Fault) -> Self {
        Self::Edhoc(fault)
    }
}

impl From<Overflow> for Fault {
    fn from(_: Overflow) -> Self {
        Self::BufferTooSmall
    }
}

impl From<Malformed> for Fault {
    fn from(_: Malformed) -> Self {
        Self::BadResponse
    }
}

impl From<oscore::Error> for Fault {
    fn from(error: oscore::Error) -> Self {
        Self::Oscore(error)
    }
}
