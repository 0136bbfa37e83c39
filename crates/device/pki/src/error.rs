use pqair_crypto::Blame;
use pqair_crypto::signature::SignatureId;

use crate::{Oid, Purpose, UnixTime};

/// What is wrong with a certificate or a key. Each message speaks of that one as "it".
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes are not what X.509 describes.
    #[error("it is not well-formed DER of the expected kind")]
    Malformed,
    /// The algorithm, or its curve, is none that pqair implements.
    #[error("it uses {}", .0.in_words("an unsupported algorithm", "an unknown algorithm"))]
    UnknownAlgorithm(Oid),
    /// The algorithm is known, but not with these parameters.
    #[error("it has unsupported parameters for {}", .0.in_words("its algorithm", "its algorithm"))]
    UnsupportedParameters(Oid),
    /// An RSA modulus has this many bits.
    #[error("it uses an RSA key of {0} bits, which is not supported for this")]
    UnsupportedRsaSize(usize),
    /// The caller listed no verifier for the algorithm of the signature.
    #[error("it is signed with {}, for which no verifier was given", name_of(*.0))]
    NoVerifier(SignatureId),
    /// An extension must be enforced, and pqair does not enforce it.
    #[error("it has {}", .0.in_words("an extension that cannot be enforced", "an unknown critical extension"))]
    UnsupportedExtension(Oid),
    /// The clock has this reading, too early to be true.
    #[error("it cannot be checked because the clock is not set: the clock reads {0}")]
    ClockUnset(UnixTime),
    /// Its validity period has not begun.
    #[error("it is not valid until {not_before}, and the clock reads {now}; is the clock right?")]
    NotYetValid {
        /// When the period begins.
        not_before: UnixTime,
        /// What the clock read.
        now: UnixTime,
    },
    /// Its validity period has ended.
    #[error("it expired at {not_after}, and the time is {now}")]
    Expired {
        /// When the period ended.
        not_after: UnixTime,
        /// What the clock read.
        now: UnixTime,
    },
    /// No certificate at hand has the name of its issuer.
    #[error("its issuer is neither a trusted CA nor in the chain")]
    UnknownIssuer,
    /// A CA has the name of its issuer, but another key.
    #[error("its issuer is wrong: a CA has that name, but not the key that signed it")]
    WrongIssuer,
    /// The chain ends in a self-signed certificate that is no anchor.
    #[error("it is self-signed, and is not a trusted CA")]
    UntrustedRoot,
    /// The issuer's key does not verify the signature.
    #[error("its signature is invalid: it was altered, or signed with another key")]
    BadSignature,
    /// It issued a certificate, but its basic constraints do not make it a CA.
    #[error("it is a leaf, not a CA, so it cannot issue certificates")]
    NotACa,
    /// It issued a certificate, but its key usage lacks `keyCertSign`.
    #[error("its key usage does not allow signing certificates")]
    MayNotIssue,
    /// It signed a revocation list, but its key usage lacks `cRLSign`.
    #[error("its key usage does not allow signing revocation lists")]
    MayNotRevoke,
    /// Its key usage lacks `digitalSignature`.
    #[error("its key usage does not allow signatures")]
    MayNotSign,
    /// Its key usage lacks `keyAgreement`.
    #[error("its key usage does not allow key agreement")]
    MayNotAgree,
    /// Its key is a KEM's, and its key usage lacks `keyEncipherment`.
    #[error("its key usage does not allow key encipherment")]
    MayNotEncipher,
    /// A key that must sign is a KEM's.
    #[error("it is an ML-KEM key, which cannot sign")]
    CannotSign,
    /// More CAs stand below it than this, its path length constraint.
    #[error("its path length constraint allows only {0} CAs below it")]
    PathLengthExceeded(u8),
    /// Its extended key usage lacks this purpose.
    #[error("its extended key usage does not allow use as {0}")]
    WrongPurpose(Purpose),
    /// None of its alternative names is the expected host.
    #[error("it is not for that host name or address")]
    WrongHost,
    /// It has a name outside the name constraints of a CA above it.
    #[error("it has a name that the name constraints of a CA above it do not allow")]
    NameNotAllowed,
    /// Its issuer's revocation list names it.
    #[error("it has been revoked")]
    Revoked,
    /// A revocation list has this CA's name, and not its signature.
    #[error("a revocation list in its name is forged, altered, or from another CA of that name")]
    BadCrl,
    /// A quantum computer could forge what the anchor above it could not.
    #[error("it has a classical key, below a post-quantum CA")]
    ClassicalKey,
    /// The search for a path reached one of its bounds.
    #[error("its chain is too long, or has too many possible issuers")]
    ChainTooComplex,
    /// The verifier could not run.
    #[error("its signature could not be checked: {0}")]
    Crypto(pqair_crypto::Error),
}

impl Error {
    /// Whose fault this is, where the certificate came from a peer.
    pub const fn blame(&self) -> Blame {
        match self {
            Self::ClockUnset(_) => Blame::System,
            Self::Crypto(error) => error.blame(),
            _ => Blame::Peer,
        }
    }
}

fn name_of(id: SignatureId) -> &'static str {
    if matches!(id, SignatureId::Private(_)) { "a private algorithm" } else { id.name() }
}
