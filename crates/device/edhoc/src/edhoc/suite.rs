//! Cipher suites (section 3.6), and the post-quantum ones of draft-ietf-lake-pqsuites-02.

use pqair_crypto::aead::{Aead, Aes128Ccm, Aes128Ccm8, Aes256Gcm};
use pqair_crypto::ecdh::{P256_COMPACT, X25519};
use pqair_crypto::kdf::{HkdfSha256, HkdfSha384, Kdf, Kmac256};
use pqair_crypto::kem::{Decapsulator, DiffieHellman, Encapsulator, KemId, KemInfo};
use pqair_crypto::signature::SignatureId;

use crate::cbor::{Malformed, Reader, Writer};

/// The ephemeral key exchange of a suite.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum KeyExchange<'a> {
    /// Diffie-Hellman, for either role and any method. For P-256, give
    /// [`P256_COMPACT`](pqair_crypto::ecdh::P256_COMPACT).
    Curve(&'a dyn DiffieHellman),
    /// A KEM for an initiator: `G_X` is its public key. It has no static Diffie-Hellman.
    Decapsulator(&'a dyn Decapsulator),
    /// A KEM for a responder: `G_Y` is its ciphertext. It has no static Diffie-Hellman.
    Encapsulator(&'a dyn Encapsulator),
}

impl<'a> KeyExchange<'a> {
    /// The algorithm and its sizes.
    pub fn info(&self) -> &'a KemInfo {
        match *self {
            Self::Curve(curve) => curve.info(),
            Self::Decapsulator(kem) => kem.info(),
            Self::Encapsulator(kem) => kem.info(),
        }
    }

    pub(super) fn curve(&self) -> Option<&'a dyn DiffieHellman> {
        if let Self::Curve(curve) = *self { Some(curve) } else { None }
    }

    /// Bytes of the initiator's secret key, unless this serves only a responder.
    pub(super) fn secret_key_len(&self) -> Option<usize> {
        match self {
            Self::Curve(curve) => Some(curve.secret_key_len()),
            Self::Decapsulator(kem) => Some(kem.secret_key_len()),
            Self::Encapsulator(_) => None,
        }
    }

    pub(super) fn scratch_words(&self) -> usize {
        match self {
            Self::Curve(_) => 0,
            Self::Decapsulator(kem) => kem.scratch_words(),
            Self::Encapsulator(kem) => kem.scratch_words(),
        }
    }
}

/// Bytes of a digest. It is an enum, so that a slice of this length needs no check.
#[derive(Clone, Copy)]
pub(super) enum HashLen {
    Sha256 = 32,
    Sha384 = 48,
    Shake256 = 64,
}

/// The symmetric half of a suite.
pub(super) struct Symmetric {
    pub aead: &'static dyn Aead,
    pub kdf: &'static dyn Kdf,
    /// The COSE number of the hash.
    pub hash_id: i32,
    pub hash_len: HashLen,
    /// The most that one call of the KDF yields.
    pub keystream_part_len: usize,
    pub mac_len: usize,
    pub application_aead: &'static dyn Aead,
    pub application_aead_id: i32,
    pub application_kdf: &'static dyn Kdf,
}

const SHORT_TAGS: Symmetric = Symmetric {
    aead: &Aes128Ccm8,
    kdf: &HkdfSha256,
    hash_id: -16,
    hash_len: HashLen::Sha256,
    keystream_part_len: 255 * 32,
    mac_len: 8,
    application_aead: &Aes128Ccm8,
    application_aead_id: 10,
    application_kdf: &HkdfSha256,
};
const LONG_TAGS: Symmetric = Symmetric { aead: &Aes128Ccm, mac_len: 16, ..SHORT_TAGS };
const DRAFT_1: Symmetric = Symmetric {
    kdf: &Kmac256,
    hash_id: -45,
    hash_len: HashLen::Shake256,
    keystream_part_len: usize::MAX,
    ..LONG_TAGS
};
const DRAFT_2: Symmetric =
    Symmetric { aead: &Aes256Gcm, application_aead: &Aes256Gcm, application_aead_id: 3, ..DRAFT_1 };
const DRAFT_3: Symmetric = Symmetric {
    kdf: &HkdfSha384,
    hash_id: -43,
    hash_len: HashLen::Sha384,
    keystream_part_len: 255 * 48,
    application_kdf: &HkdfSha384,
    ..DRAFT_2
};

/// A cipher suite: its number and its algorithms. A program links only the suites that it names.
#[derive(Clone, Copy)]
#[must_use]
pub struct Suite<'a> {
    pub(super) number: i32,
    pub(super) symmetric: &'static Symmetric,
    pub(super) exchange: KeyExchange<'a>,
    kem: Option<KemId>,
    signature: Option<SignatureId>,
}

impl<'a> Suite<'a> {
    /// X25519 and Ed25519, with AES-CCM-16-64-128 and SHA-256.
    pub const SUITE_0: Self = Self::paper(KeyExchange::Curve(&X25519))
        .numbered(0)
        .with_algorithms(KemId::X25519, SignatureId::Ed25519);
    /// P-256 and ECDSA, with AES-CCM-16-64-128 and SHA-256.
    pub const SUITE_2: Self = Self::paper(KeyExchange::Curve(&P256_COMPACT))
        .numbered(2)
        .with_algorithms(KemId::P256, SignatureId::EcdsaP256);
    /// Suite 2 with tags and MACs of 16 bytes in the handshake.
    pub const SUITE_3: Self = Self { number: 3, symmetric: &LONG_TAGS, ..Self::SUITE_2 };

    /// Any key exchange with any signature, and AES-CCM-16-64-128 and SHA-256, as in Pocero Fraile
    /// et al., "Enabling Quantum-Resistant EDHOC". Its number is -21.
    ///
    /// Each end signs with the algorithm of its credential, which the other must have a verifier
    /// for. A responder may list several under one number if their public keys differ in length.
    pub const fn paper(exchange: KeyExchange<'a>) -> Self {
        Self::private(-21, &SHORT_TAGS, exchange)
    }

    /// As [`paper`](Self::paper), with A256GCM and SHA-384, for keys of NIST's categories 3 and 5.
    /// Its number is -65537, since those for private use are all taken.
    pub const fn paper_256(exchange: KeyExchange<'a>) -> Self {
        Self::private(-65537, &DRAFT_3, exchange)
    }

    /// The draft's first suite, as -24: ML-KEM-512, ML-DSA-44, AES-CCM-16-128-128 and SHAKE256.
    pub const fn draft_1(ml_kem_512: KeyExchange<'a>) -> Self {
        Self::private(-24, &DRAFT_1, ml_kem_512)
            .with_algorithms(KemId::MlKem512, SignatureId::MlDsa44)
    }

    /// The draft's second suite, as -23: ML-KEM-512, ML-DSA-44, A256GCM and SHAKE256.
    pub const fn draft_2(ml_kem_512: KeyExchange<'a>) -> Self {
        Self::private(-23, &DRAFT_2, ml_kem_512)
            .with_algorithms(KemId::MlKem512, SignatureId::MlDsa44)
    }

    /// The draft's third suite, as -22: ML-KEM-1024, ML-DSA-87, A256GCM and SHA-384.
    pub const fn draft_3(ml_kem_1024: KeyExchange<'a>) -> Self {
        Self::private(-22, &DRAFT_3, ml_kem_1024)
            .with_algorithms(KemId::MlKem1024, SignatureId::MlDsa87)
    }

    const fn private(number: i32, symmetric: &'static Symmetric, with: KeyExchange<'a>) -> Self {
        Self { number, symmetric, exchange: with, kem: None, signature: None }
    }

    const fn with_algorithms(self, kem: KemId, signature: SignatureId) -> Self {
        Self { kem: Some(kem), signature: Some(signature), ..self }
    }

    /// The same suite under another number. Those from -24 to -21 are for private use.
    pub const fn numbered(self, number: i32) -> Self {
        Self { number, ..self }
    }

    /// Its number on the wire.
    pub const fn number(&self) -> i32 {
        self.number
    }

    /// The COSE number of the handshake's hash.
    pub const fn hash_algorithm(&self) -> i32 {
        self.symmetric.hash_id
    }

    /// Its ephemeral key exchange.
    pub const fn exchange(&self) -> KeyExchange<'a> {
        self.exchange
    }

    /// Whether it was given the key exchange that its definition names.
    pub(super) fn is_consistent(&self) -> bool {
        self.kem.is_none_or(|kem| self.exchanges_by(kem))
    }

    #[inline(never)]
    pub(super) fn exchanges_by(&self, kem: KemId) -> bool {
        kem == self.exchange.info().id
    }

    pub(super) fn allows(&self, signature: SignatureId) -> bool {
        self.signature.is_none_or(|own| own == signature)
    }

    /// The longest identifier that fits the nonce of its OSCORE context (RFC 8613, section 3.3).
    pub(crate) fn max_oscore_id_len(&self) -> usize {
        self.symmetric.application_aead.nonce_len().saturating_sub(6)
    }
}

impl core::fmt::Debug for Suite<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "Suite({}, {:?})", self.number, self.exchange.info().id)
    }
}

/// The numbers of `SUITES_I` or `SUITES_R`, in the sender's order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SuiteNumbers<'a>(Reader<'a>);

impl<'a> SuiteNumbers<'a> {
    /// One number stands alone, and more stand in an array (section 5.2.1).
    pub(super) fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let count = match reader.at_int() {
            true => 1,
            false => Some(reader.array()?).filter(|count| *count > 1).ok_or(Malformed)?,
        };
        let start = *reader;
        (0..count).try_for_each(|_| reader.int().map(drop))?;
        Ok(Self(Reader(reader.since(start))))
    }

    /// Writes the number of each suite that is `listed` once, where it first comes.
    pub(super) fn write(
        suites: &[Suite<'_>],
        listed: impl Fn(&Suite<'_>) -> bool,
        writer: &mut Writer<'_>,
    ) {
        if let count @ 2.. = Self::list(suites, &listed, &mut Writer::new(&mut [])) {
            writer.array(count);
        }
        Self::list(suites, &listed, writer);
    }

    /// Writes them without the head of an array, and counts them.
    #[inline(never)]
    fn list(
        suites: &[Suite<'_>],
        listed: &impl Fn(&Suite<'_>) -> bool,
        writer: &mut Writer<'_>,
    ) -> usize {
        let mut count = 0;
        for suite in suites {
            let first = suites.iter().find(|it| it.number == suite.number && listed(it));
            if first.is_some_and(|first| core::ptr::eq(first, suite)) {
                writer.int(suite.number);
                count += 1;
            }
        }
        count
    }
}

impl Iterator for SuiteNumbers<'_> {
    type Item = i32;

    fn next(&mut self) -> Option<i32> {
        self.0.int().ok()
    }
}
