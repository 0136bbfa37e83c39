use std::io;

use pqair_crypto::Error::InvalidPublicKey;
use pqair_edhoc::edhoc;
use pqair_host::devices::ONE_DOMAIN_ADVICE;
use pqair_host::tls::StreamError;
use pqair_host::{DomainError, trust};
use pqair_tls::mqtt::{self, Reason};

use crate::enrolment::Refusal;
use crate::metrics::Protocol;

const KEM_ADVICE: &str = "; a key exchange without ML-KEM is accepted only if --kem names it";

/// Why the gateway ended a handshake or a connection. Each message speaks of the device as "it".
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// An EDHOC handshake failed. If a certificate was refused, the text says which, and why.
    #[error("{}", .1.clone().unwrap_or_else(|| .0.to_string()))]
    Edhoc(edhoc::Error, Option<String>),
    /// A TLS handshake, or a later record, failed.
    #[error(transparent)]
    Tls(#[from] pqair_tls::Error),
    /// The socket failed.
    #[error(transparent)]
    Socket(#[from] io::Error),
    /// The device left early.
    #[error("it hung up during the handshake")]
    HungUp,
    /// It passed [`Limits::handshake_time`](crate::tls::Limits::handshake_time).
    #[error("it timed out before it had connected")]
    Slow,
    /// It passed its keep-alive, or [`Limits::idle`](crate::tls::Limits::idle).
    #[error("it was silent for too long, and timed out")]
    Idle,
    /// It passed [`Limits::grace`](crate::tls::Limits::grace) when too many were under way.
    #[error("its handshake gave way to a newer one")]
    Crowded,
    /// Too many were under way, and [`Limits::waiting`](crate::tls::Limits::waiting) others waited.
    #[error("too many handshakes are under way or waiting")]
    QueueFull,
    /// A limit on connections has been reached.
    #[error("the gateway has too many connections, in all or of its identity")]
    Full,
    /// The system's limit on open files allows only this many devices.
    #[error("the system's limit on open files lets the gateway hold only {0} devices")]
    OutOfFiles(usize),
    /// It has been shut out, or may only enrol and has tried more.
    #[error(transparent)]
    Barred(Refusal),
    /// Its identity is another device's, or is shut out.
    #[error(transparent)]
    Identity(#[from] DomainError),
    /// After a reload, it is no longer who it was when it connected.
    #[error("the new settings give it another identity")]
    IdentityChanged,
    /// Its identity was given to [`Server::disconnect`](crate::tls::Server::disconnect).
    #[error("its identity has been cut off")]
    CutOff,
    /// The gateway is draining. That is told to the device, and neither logged nor reported.
    #[error("the gateway is shutting down")]
    ShuttingDown,
    /// The device broke a rule of MQTT.
    #[error(transparent)]
    Mqtt(mqtt::Error),
    /// The gateway or the broker turned its CONNECT down.
    #[error("its MQTT connection was refused: {0}")]
    Refused(Reason),
    /// There is nowhere to relay it to.
    #[error("it speaks MQTT, and the gateway has no broker")]
    NoBroker,
    /// The broker cannot be reached, does not answer, or has broken a rule.
    #[error("the broker is unavailable: {0}")]
    Broker(String),
    /// The broker has this many bytes for it, over [`Limits::packet_len`](crate::tls::Limits::packet_len).
    #[error("a packet for it has {0} bytes, which is over the gateway's limit")]
    Oversized(usize),
    /// The broker has hung up on it, or has stopped.
    #[error("the broker closed its connection")]
    Dropped,
}

impl From<StreamError> for Fault {
    fn from(error: StreamError) -> Self {
        match error {
            StreamError::Socket(error) => Self::Socket(error),
            StreamError::Tls(error) => Self::Tls(error),
            _ => Self::HungUp,
        }
    }
}

fn certificate_cause(error: pqair_pki::Error) -> &'static str {
    use pqair_pki::Error::{Expired, NotYetValid, Revoked, UnknownIssuer, UntrustedRoot};
    match error {
        Revoked => "revoked",
        Expired { .. } => "expired",
        NotYetValid { .. } => "not_yet_valid",
        UnknownIssuer | UntrustedRoot => "untrusted",
        _ => "bad_certificate",
    }
}

fn edhoc_cause(error: edhoc::Error) -> &'static str {
    use edhoc::Error::*;
    match error {
        Certificate(cause) => certificate_cause(cause),
        UnknownCredential => "unknown_credential",
        UntrustedCredential => "untrusted",
        InvalidCredential | UnsuitableKey => "bad_certificate",
        AuthenticationFailed => "bad_proof",
        WrongSuite | NoCommonSuite | UnsupportedMethod(_) => "no_common_algorithm",
        Refused(_) => "device_refused",
        Declined => "identity_taken",
        TooLong | BufferTooSmall => "too_large",
        Malformed | UnknownCriticalEad(_) | ConnectionIdTooLong | Crypto(InvalidPublicKey) => {
            "malformed"
        }
        _ => "handshake_failed",
    }
}

fn tls_cause(error: &pqair_tls::Error) -> &'static str {
    use pqair_tls::Error::*;
    match error {
        Certificate { cause, .. } => certificate_cause(*cause),
        Expired(_) => "expired",
        NoCertificate => "no_certificate",
        BadSignature => "bad_proof",
        NoCommonGroup | NoCommonSignature | NoCommonSuite | NotTls13 => "no_common_algorithm",
        Refused(_) => "device_refused",
        Protocol(_) | Crypto(InvalidPublicKey) => "malformed",
        _ => "handshake_failed",
    }
}

impl Fault {
    /// Its label in [the count of refusals](crate::metrics::REFUSALS).
    pub fn cause(&self) -> &'static str {
        match self {
            Self::Edhoc(error, _) => edhoc_cause(*error),
            Self::Tls(error) => tls_cause(error),
            Self::Socket(_) | Self::HungUp => "hung_up",
            Self::Slow => "slow",
            Self::Idle => "idle",
            Self::Crowded => "crowded",
            Self::QueueFull => "queue_full",
            Self::Full => "full",
            Self::IdentityChanged => "identity_changed",
            Self::CutOff => "cut_off",
            Self::ShuttingDown => "shutting_down",
            Self::OutOfFiles(_) => "out_of_files",
            Self::Barred(refusal) => refusal.cause(),
            Self::Identity(DomainError::ShutOut(_) | DomainError::Revoked(_)) => "revoked",
            Self::Identity(DomainError::Expired(_)) => "expired",
            Self::Identity(_) => "identity_taken",
            Self::Mqtt(mqtt::Error::TooLarge(_)) | Self::Oversized(_) => "too_large",
            Self::Mqtt(_) => "bad_mqtt",
            Self::Refused(_) => "connect_refused",
            Self::NoBroker => "no_broker",
            Self::Broker(_) => "broker_unavailable",
            Self::Dropped => "broker_hung_up",
        }
    }

    pub(crate) fn protocol(&self) -> Protocol {
        if matches!(self, Self::Edhoc(..)) { Protocol::Coap } else { Protocol::Tls }
    }

    /// The flag that bears on it, to follow its message in the log.
    pub(crate) fn advice(&self) -> &'static str {
        use edhoc::Error::{Certificate, Crypto, Declined, Malformed, WrongSuite};
        match self {
            Self::Oversized(_) | Self::Mqtt(mqtt::Error::TooLarge(_)) => "; see --max-packet",
            Self::Full => "; see --max-connections and --max-per-identity",
            Self::QueueFull => "; see --max-handshakes",
            Self::OutOfFiles(_) => "; raise it with ulimit -n",
            Self::Barred(refusal) => refusal.advice(),
            Self::Identity(DomainError::IdentityTaken(_)) | Self::Edhoc(Declined, Some(_)) => {
                ONE_DOMAIN_ADVICE
            }
            Self::Tls(pqair_tls::Error::Certificate { cause, .. })
            | Self::Edhoc(Certificate(cause), Some(_)) => trust::advice(*cause),
            // Where suites share a number, a key of another length reads as one of the last two.
            Self::Tls(pqair_tls::Error::NoCommonGroup)
            | Self::Edhoc(WrongSuite | Malformed | Crypto(InvalidPublicKey), _) => KEM_ADVICE,
            _ => "",
        }
    }

    pub(crate) fn of_connect(error: mqtt::Error) -> Self {
        match error {
            mqtt::Error::Refused(reason) => Self::Refused(reason),
            error => Self::Mqtt(error),
        }
    }

    pub(crate) fn broker(cause: impl ToString) -> Self {
        Self::Broker(cause.to_string())
    }

    /// What the device is told, if it speaks MQTT.
    pub(crate) fn reason(&self) -> Reason {
        use pqair_tls::Error::{Certificate, Expired, NoCertificate};
        match self {
            Self::Idle => Reason::KEEP_ALIVE_TIMEOUT,
            Self::Full | Self::OutOfFiles(_) | Self::Crowded => Reason::BUSY,
            Self::Tls(Expired(_) | Certificate { .. } | NoCertificate)
            | Self::Barred(_)
            | Self::Identity(_)
            | Self::IdentityChanged
            | Self::CutOff => Reason::NOT_AUTHORIZED,
            Self::Mqtt(mqtt::Error::Malformed) => Reason::MALFORMED,
            Self::Mqtt(mqtt::Error::TooLarge(_) | mqtt::Error::TooLong) => Reason::TOO_LARGE,
            Self::Mqtt(mqtt::Error::BadTopic) => Reason::BAD_TOPIC,
            Self::Mqtt(mqtt::Error::BadFilter) => Reason::BAD_FILTER,
            Self::Mqtt(_) => Reason::PROTOCOL_ERROR,
            Self::Refused(reason) => *reason,
            Self::NoBroker | Self::Broker(_) | Self::Dropped | Self::ShuttingDown => {
                Reason::UNAVAILABLE
            }
            _ => Reason::UNSPECIFIED,
        }
    }
}
