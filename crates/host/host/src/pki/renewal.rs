//! What a device may ask for in place of the certificate that it holds.

use pqair_pki::host::Request;
use pqair_pki::{Certificate, PublicKey};

use super::summary::key_algorithm;

/// The DER of a name with nothing in it.
pub(super) const NO_NAME: &[u8] = &[0x30, 0];

/// Why a request is refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RequestFault {
    /// It asks for this subject or alternative name.
    #[error("the request asks for the name \"{0}\", which is not this device's")]
    OtherName(String),
    /// It asks to be a CA.
    #[error("the request asks for the rights of a CA")]
    CaRights,
    /// Its key has the first algorithm, and the certificate's has the second.
    #[error("the request is for {0}, which is weaker than {1}")]
    WeakerKey(String, String),
}

/// Checks that a request asks for no more than `held` gives, and for no weaker key. A request with
/// no names passes, since the new certificate should take its names from `held`.
pub fn check_renewal(request: &Request<'_>, held: &Certificate<'_>) -> Result<(), RequestFault> {
    if request.subject().der() != NO_NAME && request.subject() != held.subject() {
        return Err(RequestFault::OtherName(request.subject().to_string()));
    }
    if let Some(name) = request.alt_names().find(|name| held.alt_names().all(|it| it != *name)) {
        return Err(RequestFault::OtherName(name.to_string()));
    }
    if request.asks_for_ca() {
        return Err(RequestFault::CaRights);
    }
    let (new, old) = (request.public_key(), held.public_key());
    if strength(new) < strength(old) {
        return Err(RequestFault::WeakerKey(key_algorithm(new), key_algorithm(old)));
    }
    Ok(())
}

/// NIST's categories 1 and 2 count as one, so that a device can go from ML-DSA-44 to ML-KEM-512.
fn strength(key: PublicKey<'_>) -> u8 {
    key.category().unwrap_or(0).div_ceil(2)
}
