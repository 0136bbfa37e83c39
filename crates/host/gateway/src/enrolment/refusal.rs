use pqair_edhoc::coap::Code;
use pqair_host::Peer;
use pqair_host::pki::RequestFault;

use super::Answer;
use crate::metrics::{self, Protocol};
use crate::store::StoreError;

/// Why a device does not get what it asks for. It is told these words.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// A certificate of its identity has been revoked.
    #[error("the device is shut out, since one of its certificates has been revoked")]
    ShutOut,
    /// Its own certificate has been revoked.
    #[error("the certificate has been revoked")]
    Revoked,
    /// It asks for more than a factory's credential allows.
    #[error("a factory credential can do nothing but enrol")]
    FromFactory,
    /// It asks for more than an expired certificate allows.
    #[error("an expired certificate can do nothing but renew")]
    Expired,
    /// Its credential is the factory's or has expired, and a later one has been used.
    #[error("the credential is spent, since its successor has been used")]
    Spent,
    /// The gateway has no issuer.
    #[error("this gateway issues no certificates")]
    NoIssuer,
    /// It has no certificate of the issuer's trust domain.
    #[error("this gateway issues only to certificates of its issuer's trust domain")]
    OtherDomain,
    /// The gateway has no successor to that root.
    #[error("there is no successor to that root")]
    NoSuccessor,
    /// The gateway has no CAs that lead from that issuer to that root.
    #[error("the certificate's issuer is not under the device's root")]
    NoPath,
    /// The path or the topic names no operation.
    #[error("there is no such operation")]
    NoOperation,
    /// The operation has another method.
    #[error("that operation takes {0}")]
    Method(Code),
    /// The request's body is of another format, or it accepts none that the gateway has.
    #[error(
        "a request is PKCS #10 (286), and its answer is PKCS #7 (281) or one certificate (287)"
    )]
    Format(Code),
    /// The request does not parse, or its signature fails.
    #[error("the request is refused: {0}")]
    BadRequest(pqair_pki::Error),
    /// A request for a KEM's key does not answer the challenge.
    #[error("the request does not prove its key; ask for a challenge first")]
    NoProof,
    /// The request asks for more than the device has.
    #[error(transparent)]
    Request(#[from] RequestFault),
    /// The gateway would refuse the certificate that is asked for.
    #[error("the request is for a classical key, which is weaker than its post-quantum CA")]
    ClassicalKey,
    /// The key is that of a certificate that has been revoked.
    #[error("the request is for the key of a revoked certificate")]
    RevokedKey,
    /// The device's identity follows from its key.
    #[error("the subject has no common name, so a new key would change the device's identity")]
    NoName,
    /// It has had this many certificates in 24 hours.
    #[error("the device has had {0} certificates in 24 hours, which is the limit")]
    TooMany(u32),
    /// The store or the issuer has failed. Only the log gets these words.
    #[error("the gateway cannot issue now")]
    Unavailable(String),
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(error.to_string())
    }
}

impl Refusal {
    /// Its status, its label in [the count of refusals](metrics::REFUSALS), and the flag or the
    /// command that bears on it.
    fn facts(&self) -> (Code, &'static str, &'static str) {
        let forbidden = |cause, advice| (Code::FORBIDDEN, cause, advice);
        match self {
            Self::ShutOut => forbidden("shut_out", ADMIT_ADVICE),
            Self::Revoked => forbidden("revoked", ""),
            Self::Spent => forbidden("spent", ADMIT_ADVICE),
            Self::FromFactory | Self::Expired => forbidden("only_enrols", ""),
            Self::OtherDomain | Self::NoName => forbidden("cannot_renew", ""),
            Self::BadRequest(_) | Self::NoProof => forbidden("bad_request", ""),
            Self::Request(RequestFault::OtherName(_)) => forbidden("other_name", ""),
            Self::Request(RequestFault::CaRights) => forbidden("ca_rights", ""),
            Self::Request(_) => forbidden("weaker_key", ""),
            // The one status for which a device gives up a key that has a certificate.
            Self::RevokedKey => (Code::CONFLICT, "weaker_key", ""),
            Self::ClassicalKey => forbidden("weaker_key", "; --allow-classical accepts it"),
            Self::NoIssuer => (Code::NOT_FOUND, "no_issuer", "; see --issuer"),
            Self::NoSuccessor | Self::NoPath | Self::NoOperation => {
                (Code::NOT_FOUND, "bad_request", "")
            }
            Self::Method(_) => (Code::METHOD_NOT_ALLOWED, "bad_request", ""),
            Self::Format(code) => (*code, "bad_request", ""),
            Self::TooMany(_) => {
                (Code::TOO_MANY_REQUESTS, "enrolment_rate", "; see --max-enrolments")
            }
            Self::Unavailable(_) => (Code::UNAVAILABLE, "cannot_issue", ""),
        }
    }

    /// The status that the device gets.
    pub fn code(&self) -> Code {
        self.facts().0
    }

    /// Whether the device may not even enrol.
    pub(crate) fn bars_all(&self) -> bool {
        matches!(self, Self::ShutOut | Self::Revoked)
    }

    pub(crate) fn cause(&self) -> &'static str {
        self.facts().1
    }

    pub(crate) fn advice(&self) -> &'static str {
        self.facts().2
    }

    /// Counts it and logs it, and gives what the device is told.
    pub(crate) fn report(&self, protocol: Protocol, peer: &Peer) -> Answer {
        let (code, cause, advice) = self.facts();
        let detail =
            if let Self::Unavailable(why) = self { format!(": {why}") } else { advice.into() };
        let words = format_args!("a request of {peer} is refused: {self}{detail}");
        metrics::refusal(protocol, cause, None, Some(peer.identity()), words);
        Answer { code, format: None, body: self.to_string().into() }
    }
}

const ADMIT_ADVICE: &str = "; `pqair pki admit` lets it back";
