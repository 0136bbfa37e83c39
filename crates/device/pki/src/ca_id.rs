use pqair_crypto::hash::{SHA256_LEN, sha256};

use crate::{Certificate, Name};

/// Four bytes that tell a CA from others, and from its own successor. They prove nothing.
///
/// They are the start of the SHA-256 of its name's DER and then its key identifier, so that a CA
/// and each certificate that it issued give the same ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CaId(pub [u8; 4]);

impl CaId {
    /// That of this CA.
    pub fn of(ca: &Certificate<'_>) -> Self {
        Self::digest(ca.subject(), ca.extensions.subject_key_id)
    }

    /// That of the CA which `certificate` names as its issuer.
    pub fn of_issuer(certificate: &Certificate<'_>) -> Self {
        Self::digest(certificate.issuer(), certificate.authority_key_id())
    }

    fn digest(name: Name<'_>, key_id: Option<&[u8]>) -> Self {
        let mut digest = [0; SHA256_LEN];
        sha256(&[name.der(), key_id.unwrap_or_default()], &mut digest);
        let [a, b, c, d, ..] = digest;
        Self([a, b, c, d])
    }
}
