//! Authentication credentials (section 3.5.2): X.509 certificates and CWT Claims Sets.

use pqair_crypto::hash::{SHA256_LEN, sha256};
use pqair_crypto::kem::KemId;
use pqair_crypto::signature::SignatureId;
use pqair_pki::Certificate;

use super::{Error, Suite};
use crate::cbor::{Head, Malformed, Reader, require};

/// What comes before the key in the `SubjectPublicKeyInfo` of X25519 (RFC 8410).
static MONTGOMERY_KEY_INFO: [u8; 12] = *b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x6e\x03\x21\x00";
const COORDINATE_LEN: usize = 32;
/// Room for a point of P-256 in SEC 1's uncompressed form.
pub(super) type PointBuffer = [u8; 1 + 2 * COORDINATE_LEN];

/// Labels of RFC 8747, RFC 9052, RFC 9053 and RFC 9964.
mod label {
    pub const CONFIRMATION: i32 = 8;
    pub const COSE_KEY: i32 = 1;
    pub const KEY_TYPE: i32 = 1;
    pub const KID: i32 = 2;
    pub const ALGORITHM: i32 = 3;
    pub const CURVE: i32 = -1;
    pub const PUBLIC: i32 = -1;
    pub const X: i32 = -2;
    pub const Y: i32 = -3;
    pub const OKP: i32 = 1;
    pub const EC2: i32 = 2;
    pub const AKP: i32 = 7;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Key<'a> {
    Signature(SignatureId, &'a [u8]),
    X25519(&'a [u8]),
    Kem(KemId, &'a [u8]),
    /// Of a credential that only names the holder of a shared key.
    Unread,
    /// SEC 1's first byte, or zero if only X is known; then X; then Y or nothing.
    P256(u8, &'a [u8], &'a [u8]),
}

/// A view of a public key and whose it is. It says nothing of whether to trust it.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Credential<'a> {
    bytes: &'a [u8],
    is_certificate: bool,
    key: Key<'a>,
    kid: Option<&'a [u8]>,
    thumbprint: Option<[u8; 8]>,
}

impl<'a> Credential<'a> {
    /// An X.509 certificate, in DER. The error's [`blame`](Error::blame) takes it for a peer's.
    #[inline(never)]
    pub fn certificate(der: &'a [u8]) -> Result<Self, Error> {
        let public_key = Certificate::parse(der)?.public_key();
        let key = match (public_key.der().strip_prefix(&MONTGOMERY_KEY_INFO[..]), public_key.kem())
        {
            (Some(key), _) => Key::X25519(key),
            (_, Some(kem)) => Key::Kem(kem, public_key.bytes()),
            _ => match (public_key.algorithm()?, public_key.bytes()) {
                (SignatureId::EcdsaP256, [form, point @ ..]) => {
                    let halves = point.split_at_checked(COORDINATE_LEN);
                    let (x, y) = halves.ok_or(Error::InvalidCredential)?;
                    Key::P256(*form, x, y)
                }
                (algorithm, key) => Key::Signature(algorithm, key),
            },
        };
        Ok(Self { bytes: der, is_certificate: true, key, kid: None, thumbprint: None })
    }

    /// A CWT Claims Set whose `cnf` claim holds a COSE key: P-256, X25519, Ed25519, ML-DSA or a
    /// [KEM](KemId::cose_algorithm). The key's `kid`, if it has one, becomes the credential's.
    pub fn ccs(cbor: &'a [u8]) -> Result<Self, Error> {
        Self::claims(cbor, any_key)
    }

    /// The same for a KEM's key alone, which spares a device the code that reads the others.
    pub fn kem_ccs(cbor: &'a [u8]) -> Result<Self, Error> {
        Self::claims(cbor, kem_key)
    }

    fn claims(
        cbor: &'a [u8],
        read: impl FnOnce(Reader<'a>) -> Result<Key<'a>, Malformed>,
    ) -> Result<Self, Error> {
        let parse = || {
            let mut whole = Reader(cbor);
            whole.item()?;
            whole.finish()?;
            let map = Reader(cbor).lookup(label::CONFIRMATION)?.lookup(label::COSE_KEY)?;
            let kid = match map.lookup(label::KID)? {
                Reader([]) => None,
                mut kid => Some(kid.bytes()?),
            };
            Ok(Self { bytes: cbor, is_certificate: false, key: read(map)?, kid, thumbprint: None })
        };
        parse().map_err(|Malformed| Error::InvalidCredential)
    }

    /// The COSE number under which a claims set has a key of this KEM, in a key of type AKP.
    pub const fn cose_algorithm_of(kem: KemId) -> Option<i32> {
        kem.cose_algorithm()
    }

    /// A certificate or a claims set that was accepted before.
    pub(super) const fn unread(bytes: &'a [u8]) -> Self {
        let is_certificate = is_certificate(bytes);
        Self { bytes, is_certificate, key: Key::Unread, kid: None, thumbprint: None }
    }

    pub(super) const fn with_kem_key(self, kem: KemId, key: &'a [u8]) -> Self {
        Self { key: Key::Kem(kem, key), ..self }
    }

    /// The same credential, known by `kid`.
    pub const fn with_kid(self, kid: &'a [u8]) -> Self {
        Self { kid: Some(kid), ..self }
    }

    /// The same credential with its [`thumbprint`](Self::thumbprint) given, which saves hashing
    /// it in each handshake.
    pub const fn with_thumbprint(self, thumbprint: [u8; 8]) -> Self {
        Self { thumbprint: Some(thumbprint), ..self }
    }

    /// The certificate or the claims set.
    pub const fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Whether it is a certificate.
    pub const fn is_certificate(&self) -> bool {
        self.is_certificate
    }

    /// Its key identifier.
    pub const fn kid(&self) -> Option<&'a [u8]> {
        self.kid
    }

    /// The first 64 bits of its SHA-256, which `x5t` carries.
    pub fn thumbprint(&self) -> [u8; 8] {
        self.thumbprint.unwrap_or_else(|| self.digest().first_chunk().copied().unwrap_or_default())
    }

    /// The algorithm that its key signs with, if it can sign.
    pub const fn signature_algorithm(&self) -> Option<SignatureId> {
        match self.key {
            Key::Signature(algorithm, _) => Some(algorithm),
            Key::P256(1.., ..) => Some(SignatureId::EcdsaP256),
            _ => None,
        }
    }

    /// The KEM that its key belongs to, and that key, if it is a KEM's.
    pub const fn kem(&self) -> Option<(KemId, &'a [u8])> {
        if let Key::Kem(kem, key) = self.key { Some((kem, key)) } else { None }
    }

    /// Its key, if that is of the suite's KEM.
    #[inline(never)]
    pub(super) fn kem_key(&self, suite: &Suite<'_>) -> Option<&'a [u8]> {
        self.kem().filter(|(kem, _)| suite.exchanges_by(*kem)).map(|(_, key)| key)
    }

    pub(super) fn digest(&self) -> [u8; SHA256_LEN] {
        let mut digest = [0; SHA256_LEN];
        sha256(&[self.bytes], &mut digest);
        digest
    }

    /// The key as a verifier takes it.
    pub(super) fn verifying_key<'b>(&'b self, buffer: &'b mut PointBuffer) -> &'b [u8] {
        match self.key {
            Key::Signature(_, key) => key,
            Key::X25519(_) | Key::Kem(..) | Key::Unread => &[],
            Key::P256(form, x, y) => {
                let point = [form].into_iter().chain(x.iter().chain(y).copied());
                buffer.iter_mut().zip(point).for_each(|(out, byte)| *out = byte);
                buffer.get(..1 + x.len() + y.len()).unwrap_or_default()
            }
        }
    }

    /// The key as Diffie-Hellman on `curve` takes it, if it is on that curve.
    pub(super) fn static_key(&self, curve: KemId) -> Option<&'a [u8]> {
        match (self.key, curve) {
            (Key::X25519(key), KemId::X25519) | (Key::P256(_, key, _), KemId::P256) => Some(key),
            _ => None,
        }
    }
}

/// What goes before the bytes of a credential to make `CRED_x`.
pub(super) fn head(credential: &[u8]) -> Head {
    if is_certificate(credential) { Head::bytes(credential.len()) } else { Head::default() }
}

/// A claims set is a map, so its first byte is never that of DER's `SEQUENCE`.
const fn is_certificate(credential: &[u8]) -> bool {
    matches!(credential, [0x30, ..])
}

fn kem_key(map: Reader<'_>) -> Result<Key<'_>, Malformed> {
    require(map.lookup(label::KEY_TYPE)?.int()? == label::AKP)?;
    let kem = KemId::from_cose_algorithm(map.lookup(label::ALGORITHM)?.int()?).ok_or(Malformed)?;
    Ok(Key::Kem(kem, map.lookup(label::PUBLIC)?.bytes()?))
}

fn any_key(map: Reader<'_>) -> Result<Key<'_>, Malformed> {
    let key_type = map.lookup(label::KEY_TYPE)?.int()?;
    if key_type == label::AKP {
        let number = map.lookup(label::ALGORITHM)?.int()?;
        let Some(algorithm) = SignatureId::from_cose_algorithm(number) else { return kem_key(map) };
        return Ok(Key::Signature(algorithm, map.lookup(label::PUBLIC)?.bytes()?));
    }
    let x = map.lookup(label::X)?.bytes()?;
    let key = match (key_type, map.lookup(label::CURVE)?.int()?, x.len()) {
        (label::OKP, 4, COORDINATE_LEN) => Key::X25519(x),
        (label::OKP, 6, COORDINATE_LEN) => Key::Signature(SignatureId::Ed25519, x),
        (label::EC2, 1, COORDINATE_LEN) => match map.lookup(label::Y)? {
            Reader([]) => Key::P256(0, x, &[]),
            // `false` or `true`: only the sign of Y.
            Reader([sign @ (0xf4 | 0xf5)]) => Key::P256(2 + sign % 2, x, &[]),
            mut y => Key::P256(4, x, y.bytes()?),
        },
        _ => return Err(Malformed),
    };
    Ok(key)
}
