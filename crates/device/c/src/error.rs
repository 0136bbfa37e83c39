//! Errors. A function returns a negative one, or else 0, a length or a yes of 1.

mod codes;

use core::ffi::c_int;

pub use codes::*;
use pqair_edhoc::{client, edhoc};
use pqair_tls::{device, mqtt};

use crate::memory::Text;

pub(crate) type Outcome<T> = Result<T, i32>;

pub(crate) fn status(outcome: Outcome<i32>) -> i32 {
    outcome.unwrap_or_else(|code| code)
}

/// What a code means, in English. Never null.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_error_text(code: c_int) -> Text {
    let text_of = |code: i32| {
        // `split_inclusive` would link a panic. Each text is followed by its zero all the same.
        let mut texts = TEXTS.as_bytes().split(|&byte| byte == 0);
        texts.nth(code.min(PQAIR_OK).unsigned_abs() as usize).filter(|text| !text.is_empty())
    };
    let text = text_of(code).or_else(|| text_of(PQAIR_ERROR_OTHER));
    Text(text.unwrap_or(TEXTS.as_bytes()).as_ptr().cast())
}

/// Returns whose fault an error is, as one of `PQAIR_BLAME_`, or 0 for what is no error.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_error_blame(code: c_int) -> c_int {
    let blame = BLAMES.get(code.unsigned_abs() as usize).filter(|_| code < PQAIR_OK);
    blame.map_or(0, |&blame| blame.into())
}

/// An error of the Rust crates.
pub(crate) trait Coded {
    fn code(self) -> i32;
}

impl Coded for pqair_storage::Error {
    fn code(self) -> i32 {
        match self {
            Self::TooLong => PQAIR_ERROR_STORAGE_SIZE,
            Self::WrongKind => PQAIR_ERROR_STORAGE_KIND,
            Self::NewerVersion => PQAIR_ERROR_STORAGE_VERSION,
            _ => PQAIR_ERROR_STORAGE,
        }
    }
}

impl Coded for pqair_pki::Error {
    fn code(self) -> i32 {
        /// A byte for each entry of the compiler's table, where an `i32` would take four.
        #[inline(never)]
        fn narrow(error: &pqair_pki::Error) -> i8 {
            use pqair_pki::Error::*;
            (match error {
                UnknownAlgorithm(_) | UnsupportedParameters(_) | UnsupportedRsaSize(_) => {
                    PQAIR_ERROR_CERT_ALGORITHM
                }
                NoVerifier(_) => PQAIR_ERROR_CERT_NO_VERIFIER,
                UnsupportedExtension(_) => PQAIR_ERROR_CERT_EXTENSION,
                ClockUnset(_) => PQAIR_ERROR_CLOCK,
                NotYetValid { .. } => PQAIR_ERROR_CERT_NOT_YET_VALID,
                Expired { .. } => PQAIR_ERROR_CERT_EXPIRED,
                UnknownIssuer | UntrustedRoot => PQAIR_ERROR_CERT_UNKNOWN_CA,
                WrongIssuer => PQAIR_ERROR_CERT_WRONG_ISSUER,
                BadSignature => PQAIR_ERROR_CERT_SIGNATURE,
                NotACa => PQAIR_ERROR_CERT_NOT_A_CA,
                MayNotIssue | MayNotSign | MayNotAgree | MayNotEncipher | CannotSign => {
                    PQAIR_ERROR_CERT_KEY_USAGE
                }
                PathLengthExceeded(_) => PQAIR_ERROR_CERT_PATH_LENGTH,
                WrongPurpose(_) => PQAIR_ERROR_CERT_PURPOSE,
                WrongHost => PQAIR_ERROR_CERT_HOST,
                Revoked => PQAIR_ERROR_REVOKED,
                BadCrl | MayNotRevoke => PQAIR_ERROR_CRL,
                ClassicalKey => PQAIR_ERROR_CERT_CLASSICAL,
                ChainTooComplex => PQAIR_ERROR_CERT_TOO_COMPLEX,
                _ => PQAIR_ERROR_CERT_MALFORMED,
            }) as i8
        }
        match self {
            Self::Crypto(error) => error.code(),
            _ => narrow(&self).into(),
        }
    }
}

impl Coded for pqair_crypto::Error {
    fn code(self) -> i32 {
        match self {
            Self::InvalidPublicKey | Self::InvalidCiphertext => PQAIR_ERROR_MALFORMED,
            Self::InvalidSecretKey => PQAIR_ERROR_KEY,
            Self::BufferLength | Self::ScratchTooSmall => PQAIR_ERROR_BUFFER,
            Self::Random(_) => PQAIR_ERROR_RANDOM,
            Self::Hardware => PQAIR_ERROR_HARDWARE,
            Self::InvalidSignature => PQAIR_ERROR_SIGNATURE,
            Self::ContextTooLong => PQAIR_ERROR_ARGUMENT,
            Self::UnreadableMessage => PQAIR_ERROR_UNREADABLE,
            _ => PQAIR_ERROR_OTHER,
        }
    }
}

impl Coded for edhoc::Error {
    fn code(self) -> i32 {
        match self {
            Self::Malformed | Self::ConnectionIdTooLong => PQAIR_ERROR_MALFORMED,
            Self::Refused(_) => PQAIR_ERROR_REFUSED,
            Self::UnsupportedMethod(_) => PQAIR_ERROR_METHOD,
            Self::WrongSuite | Self::NoCommonSuite => PQAIR_ERROR_NO_COMMON_ALGORITHM,
            Self::UnknownCriticalEad(_) => PQAIR_ERROR_CRITICAL_EAD,
            Self::UnsuitableKey => PQAIR_ERROR_UNSUITABLE_KEY,
            Self::UnknownCredential => PQAIR_ERROR_UNKNOWN_CREDENTIAL,
            Self::UntrustedCredential => PQAIR_ERROR_UNTRUSTED,
            Self::Declined => PQAIR_ERROR_DECLINED,
            Self::Certificate(cause) => cause.code(),
            Self::InvalidCredential => PQAIR_ERROR_CERT_MALFORMED,
            Self::AuthenticationFailed => PQAIR_ERROR_AUTHENTICATION,
            Self::TooLong | Self::BufferTooSmall => PQAIR_ERROR_BUFFER,
            Self::InvalidSharedKey => PQAIR_ERROR_KEY,
            Self::NoUsableSuite | Self::InvalidReference => PQAIR_ERROR_CONFIG,
            Self::OutOfOrder => PQAIR_ERROR_ORDER,
            Self::Crypto(error) => error.code(),
            _ => PQAIR_ERROR_OTHER,
        }
    }
}

impl Coded for client::Error {
    fn code(self) -> i32 {
        match self {
            Self::TimedOut => PQAIR_ERROR_TIMEOUT,
            Self::Reset => PQAIR_ERROR_REFUSED,
            Self::Unprotected(_) => PQAIR_ERROR_UNPROTECTED,
            Self::OutcomeUnknown(_) => PQAIR_ERROR_OUTCOME_UNKNOWN,
            Self::Expired => PQAIR_ERROR_EXPIRED,
            Self::BadResponse => PQAIR_ERROR_MALFORMED,
            Self::BufferTooSmall => PQAIR_ERROR_BUFFER,
            Self::NotARequest => PQAIR_ERROR_ARGUMENT,
            Self::Busy => PQAIR_ERROR_BUSY,
            Self::Random(_) => PQAIR_ERROR_RANDOM,
            Self::Edhoc(error) => error.code(),
            _ => PQAIR_ERROR_OTHER,
        }
    }
}

impl Coded for pqair_enrol::Error {
    fn code(self) -> i32 {
        match self {
            Self::NoCredential | Self::BadCredential => PQAIR_ERROR_CREDENTIAL,
            Self::Algorithm => PQAIR_ERROR_CONFIG,
            Self::BufferTooSmall => PQAIR_ERROR_BUFFER,
            Self::OutOfOrder => PQAIR_ERROR_ORDER,
            Self::StaleConnection => PQAIR_ERROR_STALE_CONNECTION,
            Self::Refused(_) => PQAIR_ERROR_REFUSED,
            Self::NoIssuer => PQAIR_ERROR_NO_ISSUER,
            Self::BadAnswer => PQAIR_ERROR_MALFORMED,
            Self::WrongCertificate => PQAIR_ERROR_WRONG_CERTIFICATE,
            Self::BadSuccessor(cause) | Self::NotUnderRoot(cause) => cause.code(),
            Self::NotASuccessor => PQAIR_ERROR_NOT_A_SUCCESSOR,
            Self::Storage(error) => error.code(),
            Self::Crypto(error) => error.code(),
            _ => PQAIR_ERROR_OTHER,
        }
    }
}

impl Coded for device::Error {
    fn code(self) -> i32 {
        match self {
            Self::Certificate(cause) => cause.code(),
            Self::UnknownKey => PQAIR_ERROR_UNTRUSTED,
            Self::Expired(_) => PQAIR_ERROR_EXPIRED,
            Self::BadSignature => PQAIR_ERROR_AUTHENTICATION,
            Self::NotTls => PQAIR_ERROR_NOT_TLS,
            Self::NotTls13 => PQAIR_ERROR_INCOMPATIBLE,
            Self::Refused(_) => PQAIR_ERROR_REFUSED,
            Self::Protocol(_) => PQAIR_ERROR_MALFORMED,
            Self::Timeout => PQAIR_ERROR_TIMEOUT,
            Self::Crypto(error) => error.code(),
            Self::BufferTooSmall { .. } => PQAIR_ERROR_BUFFER,
            Self::InvalidHost | Self::InvalidAlpn | Self::InvalidRecordLen => PQAIR_ERROR_ARGUMENT,
            Self::NothingToOffer => PQAIR_ERROR_NULL,
            Self::BelowFloor(_) | Self::WrongSigner => PQAIR_ERROR_CONFIG,
            Self::NotOpen => PQAIR_ERROR_ORDER,
            _ => PQAIR_ERROR_OTHER,
        }
    }
}

impl Coded for mqtt::Error {
    fn code(self) -> i32 {
        match self {
            Self::Malformed => PQAIR_ERROR_MALFORMED,
            Self::Unexpected => PQAIR_ERROR_OUT_OF_TURN,
            Self::UnsupportedVersion => PQAIR_ERROR_INCOMPATIBLE,
            Self::TooLarge(_) | Self::NoRoom(_) => PQAIR_ERROR_BUFFER,
            Self::Refused(_) | Self::Disconnected(_) => PQAIR_ERROR_REFUSED,
            Self::Timeout => PQAIR_ERROR_TIMEOUT,
            Self::Busy => PQAIR_ERROR_BUSY,
            Self::NotConnected => PQAIR_ERROR_ORDER,
            _ => PQAIR_ERROR_ARGUMENT,
        }
    }
}

impl Coded for pqair_bluetooth::Error {
    fn code(self) -> i32 {
        match self {
            Self::Malformed => PQAIR_ERROR_MALFORMED,
            Self::OutOfTurn => PQAIR_ERROR_OUT_OF_TURN,
            Self::ReflectedKey | Self::KeyMismatch => PQAIR_ERROR_AUTHENTICATION,
            Self::CommitmentMismatch => PQAIR_ERROR_COMMITMENT,
            Self::Downgrade => PQAIR_ERROR_DOWNGRADE,
            Self::Forged => PQAIR_ERROR_FORGED,
            Self::NoCommonKem => PQAIR_ERROR_NO_COMMON_ALGORITHM,
            Self::Unsupported => PQAIR_ERROR_INCOMPATIBLE,
            Self::OobMissing => PQAIR_ERROR_OOB_MISSING,
            Self::NoCheckDigit => PQAIR_ERROR_NO_CHECK_DIGIT,
            Self::DebugKey | Self::ClassicalRefused => PQAIR_ERROR_POLICY,
            Self::JustWorksRefused => PQAIR_ERROR_JUST_WORKS,
            Self::NotPairable => PQAIR_ERROR_NOT_PAIRABLE,
            Self::WeakerThanBond => PQAIR_ERROR_WEAKER_THAN_BOND,
            Self::UnknownBond => PQAIR_ERROR_UNKNOWN_BOND,
            Self::BackingOff => PQAIR_ERROR_BACKING_OFF,
            Self::PeerRefused(_) => PQAIR_ERROR_REFUSED,
            Self::Timeout => PQAIR_ERROR_TIMEOUT,
            Self::UserRefused => PQAIR_ERROR_USER_REFUSED,
            Self::Cancelled => PQAIR_ERROR_CANCELLED,
            Self::InvalidPasskey => PQAIR_ERROR_PASSKEY,
            Self::PasskeyReused => PQAIR_ERROR_PASSKEY_REUSED,
            Self::InvalidAlgorithms => PQAIR_ERROR_CONFIG,
            Self::SameAddress | Self::MessageTooLong | Self::NoSuchPlace => PQAIR_ERROR_ARGUMENT,
            Self::InvalidBond
            | Self::InvalidPrintedSecret
            | Self::InvalidBackoff
            | Self::BlankLinkKey => PQAIR_ERROR_KEY,
            Self::Busy => PQAIR_ERROR_BUSY,
            Self::TableFull => PQAIR_ERROR_TABLE_FULL,
            Self::Storage(error) => error.code(),
            Self::BufferTooSmall => PQAIR_ERROR_BUFFER,
            Self::CallOutOfOrder => PQAIR_ERROR_ORDER,
            Self::Crypto(error) => error.code(),
            _ => PQAIR_ERROR_OTHER,
        }
    }
}
