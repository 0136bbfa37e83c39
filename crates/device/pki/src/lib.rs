//! X.509 certificates (RFC 5280) with post-quantum and classical signatures, in any mix.
//!
//! The core verifies chains without a heap, recursion or panics, and links only the verifiers that
//! the caller lists:
//!
//! ```
//! use pqair_crypto::ml_dsa::ml_dsa_44;
//! use pqair_pki::{Certificate, Clock, Error, Host, Policy, Purpose};
//!
//! fn gateway_key<'a>(
//!     ca: &[u8],
//!     gateway: &'a [u8],
//!     clock: Clock,
//!     scratch: &mut [u32],
//! ) -> Result<&'a [u8], Error> {
//!     let (anchors, gateway) = ([Certificate::parse(ca)?], Certificate::parse(gateway)?);
//!     Policy::new(&anchors, &[&ml_dsa_44::SMALL_VERIFIER], clock)
//!         .for_purpose(Purpose::Server)
//!         .for_host(Host::Name("gateway.example"))
//!         .verify(&gateway, &[], scratch)?;
//!     Ok(gateway.public_key().bytes())
//! }
//! ```
//!
//! The `std` feature adds the module `host`, which makes keys, issues certificates and reads files.

#![cfg_attr(not(any(feature = "std", test)), no_std)]

mod algorithm;
mod alt_name;
mod asn1;
mod ca_id;
mod certificate;
pub mod certs_only;
mod chain;
mod crl;
mod error;
mod extensions;
#[cfg(feature = "std")]
pub mod host;
mod name;
mod name_constraints;
mod oid;
mod policy;
mod public_key;
pub mod request;
#[doc(hidden)]
pub mod signature;
mod streaming;
mod time;

pub use alt_name::{AltName, Host};
pub use ca_id::CaId;
pub use certificate::Certificate;
pub use chain::{MAX_PATH_LEN, MAX_SIGNATURE_CHECKS, Rejection, Verified};
pub use crl::Crl;
pub use error::Error;
pub use extensions::Purpose;
pub use name::Name;
pub use oid::Oid;
pub use policy::Policy;
pub use public_key::PublicKey;
pub use streaming::ChainCheck;
pub use time::{Clock, UnixTime};
