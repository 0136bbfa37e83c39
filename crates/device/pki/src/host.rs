//! Making keys, issuing certificates and reading their files, with every algorithm.
//!
//! ```
//! use pqair_crypto::signature::SignatureId;
//! use pqair_pki::host::{Identity, PrivateKey, SystemRandom, Template};
//! use pqair_pki::{Purpose, UnixTime};
//!
//! let (random, validity) = (&mut SystemRandom, UnixTime::now()..=UnixTime::NEVER);
//! let ca_key = PrivateKey::generate(SignatureId::Falcon512, random)?;
//! let ca = Template::ca(validity.clone()).with_subject("O=Acme, CN=Acme root")?;
//! let ca = Identity::self_signed(&ca, ca_key, random)?;
//!
//! let key = PrivateKey::generate(SignatureId::MlDsa44, random)?;
//! let gateway = Template::leaf(&[Purpose::Server], validity).with_host("gateway.example")?;
//! let certificate = ca.issue(&gateway, key.public_key(), random)?;
//! assert_eq!(certificate.view().subject().common_name(), Some("gateway.example"));
//! # Ok::<(), pqair_pki::host::HostError>(())
//! ```

mod algorithms;
mod any_key;
mod bundle;
mod crl;
pub(crate) mod encode;
mod encrypted;
mod error;
pub(crate) mod folded;
mod identity;
mod kem_key;
mod key_formats;
pub(crate) mod oid_names;
mod owned;
mod pem;
mod private_key;
mod public_ca;
mod request;
mod stream;
mod subject;
mod successor;
mod template;
mod trust_store;
pub(crate) mod well_formed;

pub use algorithms::{Algorithm, algorithms, verifiers};
pub use any_key::AnyKey;
pub use bundle::Bundle;
pub use crl::{CrlBuf, Reason, Revocation};
pub use encrypted::KeyEncryptor;
pub use error::HostError;
pub use identity::Identity;
pub use kem_key::{KemAlgorithm, KemKey};
pub use owned::CertificateBuf;
use pqair_crypto::{Random, RandomError};
pub use private_key::PrivateKey;
pub use public_ca::{Digest, PublicCaKey, Scheme};
pub use request::Request;
pub use template::Template;
pub use trust_store::TrustStore;

/// The operating system's random generator.
#[derive(Debug, Clone, Copy)]
pub struct SystemRandom;

impl Random for SystemRandom {
    fn fill(&mut self, out: &mut [u8]) -> Result<(), RandomError> {
        getrandom::fill(out).map_err(|_| RandomError)
    }
}
