use zeroize::Zeroizing;

use super::{CertificateBuf, HostError, KemAlgorithm, KemKey, PrivateKey, identity, key_formats};
use crate::PublicKey;

/// A private key of either kind that a certificate can be for.
#[derive(Debug, Clone)]
pub enum AnyKey {
    /// It signs.
    Signing(PrivateKey),
    /// It opens ciphertexts.
    Kem(KemKey),
}

impl AnyKey {
    /// Reads what [`PrivateKey::from_der`] does, or an ML-KEM key in PKCS #8.
    pub fn from_der(der: &[u8]) -> Result<Self, HostError> {
        let kem = key_formats::unwrap(der).ok().and_then(|(identifier, inner)| {
            Some(KemKey::decode(KemAlgorithm::find(identifier.of_kem()?)?, inner))
        });
        match kem {
            Some(key) => key.map(Self::Kem).map_err(|_| HostError::DamagedKey),
            None => PrivateKey::from_der(der).map(Self::Signing),
        }
    }

    /// The key as PKCS #8.
    pub fn to_der(&self) -> Zeroizing<Vec<u8>> {
        match self {
            Self::Signing(key) => key.to_der(),
            Self::Kem(key) => key.to_der(),
        }
    }

    /// The key as a PEM block.
    pub fn to_pem(&self) -> Zeroizing<String> {
        match self {
            Self::Signing(key) => key.to_pem(),
            Self::Kem(key) => key.to_pem(),
        }
    }

    /// The secret, in the form that a device takes.
    pub fn expose_secret(&self) -> &[u8] {
        match self {
            Self::Signing(key) => key.expose_secret(),
            Self::Kem(key) => key.expose_secret(),
        }
    }

    /// The public key.
    pub fn public_key(&self) -> PublicKey<'_> {
        match self {
            Self::Signing(key) => key.public_key(),
            Self::Kem(key) => key.public_key(),
        }
    }

    /// Whether `public_key` is the public half of this key.
    pub fn matches(&self, public_key: PublicKey<'_>) -> bool {
        match self {
            Self::Signing(key) => key.matches(public_key),
            Self::Kem(key) => key.public_key() == public_key,
        }
    }

    /// Its certificate and then each issuer, found as [`Identity::new`](super::Identity::new) does.
    pub fn chain_in(
        &self,
        certificates: &[CertificateBuf],
    ) -> Result<Vec<CertificateBuf>, HostError> {
        identity::chain_in(certificates, |public_key| self.matches(public_key))
    }
}
