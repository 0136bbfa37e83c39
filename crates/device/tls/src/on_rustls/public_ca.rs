//! The signature schemes of servers that have a public CA's certificate (RFC 8446, section 4.2.3).

use pqair_pki::PublicKey;
use pqair_pki::host::{Digest, PublicCaKey, Scheme};
use rustls::SignatureScheme;

/// What a host offers beyond a device: the larger curves, and RSA with the longer hashes.
pub(crate) const SCHEMES: [u16; 8] =
    [0x0503, 0x0603, 0x0805, 0x0806, 0x080a, 0x080b, 0x0501, 0x0601];

/// How to verify a handshake's signature, if it is on a larger curve or PSS, and fits the key.
pub(crate) fn find(
    key: PublicKey<'_>,
    scheme: SignatureScheme,
) -> Option<(PublicCaKey<'_>, Scheme)> {
    use Digest::{Sha256, Sha384, Sha512};
    let key = PublicCaKey::of(key)?;
    let scheme = match (key, u16::from(scheme)) {
        (PublicCaKey::P384(_), 0x0503) => Scheme::Ecdsa(Sha384),
        (PublicCaKey::P521(_), 0x0603) => Scheme::Ecdsa(Sha512),
        (PublicCaKey::Rsa { pss_only, .. }, code) => Scheme::Pss(match (pss_only, code) {
            (false, 0x0804) | (true, 0x0809) => Sha256,
            (false, 0x0805) | (true, 0x080a) => Sha384,
            (false, 0x0806) | (true, 0x080b) => Sha512,
            _ => return None,
        }),
        _ => return None,
    };
    Some((key, scheme))
}
