//! The error message (section 6).

use pqair_crypto::Blame;

use super::{Config, Error, Fault, Suite, SuiteNumbers};
use crate::cbor::{Reader, TRUE, Writer};

pub(super) const UNSPECIFIED: i32 = 1;
const WRONG_SUITE: i32 = 2;
pub(super) const UNKNOWN_CREDENTIAL: i32 = 3;

/// An error message from the peer. Nothing authenticates it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorMessage<'a> {
    /// Code 1, with a diagnostic for a log.
    Unspecified(&'a str),
    /// Code 2, with the suites that the responder supports.
    WrongSuite(SuiteNumbers<'a>),
    /// Code 3: the peer does not hold the credential that we named.
    UnknownCredential,
    /// Another code, with its encoded `ERR_INFO`.
    Other(i32, &'a [u8]),
}

impl<'a> ErrorMessage<'a> {
    /// Reads a whole error message.
    pub fn parse(message: &'a [u8]) -> Result<Self, Error> {
        let mut reader = Reader(message);
        let parsed = match reader.int()? {
            UNSPECIFIED => Self::Unspecified(reader.text()?),
            WRONG_SUITE => Self::WrongSuite(SuiteNumbers::read(&mut reader)?),
            code => match reader.item()? {
                TRUE if code == UNKNOWN_CREDENTIAL => Self::UnknownCredential,
                info => Self::Other(code, info),
            },
        };
        reader.finish()?;
        Ok(parsed)
    }

    /// The code, if `message` has the shape of an error message. A device needs no more of it.
    pub(crate) fn code_of(message: &[u8]) -> Option<i32> {
        let mut reader = Reader(message);
        reader.int().ok().filter(|_| reader.item().is_ok() && reader.is_empty())
    }

    /// `SUITES_R`, or for an error of another kind [`Error::Refused`].
    pub(super) fn suites_in(message: &'a [u8]) -> Result<SuiteNumbers<'a>, Error> {
        let mut reader = Reader(message);
        match Self::code_of(message).ok_or(Error::Malformed)? {
            WRONG_SUITE => Ok(reader.item().and_then(|_| SuiteNumbers::read(&mut reader))?),
            code => Err(Error::Refused(code)),
        }
    }

    /// Its `ERR_CODE`.
    pub const fn code(&self) -> i32 {
        match self {
            Self::Unspecified(_) => UNSPECIFIED,
            Self::WrongSuite(_) => WRONG_SUITE,
            Self::UnknownCredential => UNKNOWN_CREDENTIAL,
            Self::Other(code, _) => *code,
        }
    }
}

impl Error {
    /// Writes the error message that tells the peer of this, and returns its length.
    ///
    /// [`Refused`](Self::Refused) must not be answered, and fails with `OutOfOrder`.
    pub fn write_message(&self, config: &Config<'_>, out: &mut [u8]) -> Result<usize, Self> {
        let served = |suite: &Suite<'_>| config.answers_in(suite);
        if *self != Self::WrongSuite || !config.suites.iter().any(served) {
            return Ok(self.write_refusal(out)?);
        }
        let mut writer = Writer::new(out);
        SuiteNumbers::write(config.suites, served, writer.int(WRONG_SUITE));
        Ok(writer.finish()?)
    }

    /// The same for an initiator, which never lists suites.
    pub(crate) fn write_refusal(&self, out: &mut [u8]) -> Result<usize, Fault> {
        let mut writer = Writer::new(out);
        match self {
            Self::Refused(_) => return Err(Fault::OutOfOrder),
            Self::UnknownCredential => writer.int(UNKNOWN_CREDENTIAL).raw(TRUE),
            _ => writer.int(UNSPECIFIED).text(self.diagnostic()),
        };
        Ok(writer.finish()?)
    }

    /// Few and short, since the message travels in the clear to whoever asks (section 9.5).
    fn diagnostic(&self) -> &'static str {
        match self {
            // The peer may have a shorter credential, so it hears of this.
            Self::TooLong => "credential refused",
            _ if self.blame() != Blame::Peer => "internal error",
            Self::UnsupportedMethod(_) => "unsupported method",
            Self::WrongSuite | Self::NoCommonSuite => "unsupported suite",
            Self::UnknownCriticalEad(_) => "unsupported EAD",
            Self::UntrustedCredential
            | Self::Certificate(_)
            | Self::InvalidCredential
            | Self::UnsuitableKey => "credential refused",
            Self::AuthenticationFailed => "authentication failed",
            Self::Declined => "handshake declined",
            _ => "malformed",
        }
    }
}
