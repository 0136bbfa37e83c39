//! Why a session ends, in the terms that an app acts on.

use alloc::string::String;
use core::fmt::{Display, Write};

use pqair_bluetooth::Error;
use pqair_bluetooth::ble_pair::abort_reason;
use pqair_crypto::Blame;

use crate::{Kind, Step};

/// The Abort of a peripheral whose user declines, or that closes the connection.
pub(crate) const CANCELLED: u8 = 7;

/// The hundreds say whose fault it is: 1 the peer's, 2 the caller's, 3 the system's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    LinkLost = 100,
    Timeout = 101,
    UnknownBond = 102,
    NotPairable = 103,
    BackingOff = 104,
    JustWorksRefused = 105,
    SecretMismatch = 106,
    WeakerThanBond = 107,
    NoCommonKem = 108,
    NotAuthentic = 109,
    PeerDeclined = 110,
    Protocol = 111,
    Closed = 200,
    Declined = 201,
    NoBond = 202,
    InvalidCode = 203,
    InvalidArgument = 204,
    DamagedBond = 300,
    Random = 301,
}

pub(crate) struct Failure {
    reason: Reason,
    text: String,
}

impl Failure {
    pub(crate) fn new(reason: Reason, explanation: impl Display) -> Self {
        // `format!` comes compiled to unwind, which a library without `std` cannot link.
        let mut text = String::new();
        let _ = write!(text, "{explanation}");
        Self { reason, text }
    }

    pub(crate) fn step(&self) -> Step {
        Step::new(Kind::Failed, self.reason as u32, self.text.as_bytes())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let reason = match error {
            Error::PeerRefused(code) => {
                let text = format_args!("the peripheral refused: {}", abort_reason(code));
                return Self::new(refusal(code), text);
            }
            Error::Timeout => Reason::Timeout,
            Error::BackingOff => Reason::BackingOff,
            Error::JustWorksRefused => Reason::JustWorksRefused,
            Error::OobMissing => Reason::SecretMismatch,
            Error::WeakerThanBond => Reason::WeakerThanBond,
            Error::NoCommonKem => Reason::NoCommonKem,
            Error::CommitmentMismatch | Error::KeyMismatch | Error::Forged => Reason::NotAuthentic,
            Error::Cancelled => Reason::Closed,
            Error::UserRefused | Error::PasskeyReused => Reason::Declined,
            Error::InvalidPrintedSecret => Reason::InvalidCode,
            Error::InvalidBond => Reason::DamagedBond,
            _ => match error.blame() {
                Blame::Peer => Reason::Protocol,
                Blame::Caller => Reason::InvalidArgument,
                Blame::System => Reason::Random,
            },
        };
        Self::new(reason, error)
    }
}

/// The codes are those of the specification's Abort.
fn refusal(code: u8) -> Reason {
    match code {
        3 => Reason::NoCommonKem,
        4 => Reason::JustWorksRefused,
        5 => Reason::SecretMismatch,
        6 => Reason::NotAuthentic,
        CANCELLED => Reason::PeerDeclined,
        8 => Reason::BackingOff,
        9 => Reason::UnknownBond,
        10 => Reason::WeakerThanBond,
        11 => Reason::Timeout,
        12 => Reason::NotPairable,
        _ => Reason::Protocol,
    }
}
