//! EDHOC (RFC 9528), in both roles, with Diffie-Hellman or any KEM. Two drafts add
//! [authentication by KEM](Method::Kem) and [resumption](Resumption).
//!
//! An [`Initiator`] and a [`Responder`] hold a few hundred bytes and the storage they are given. Each call
//! takes the [`Resources`] that it needs, and builds or decrypts its message in the caller's
//! buffer. Those that take `Resources` are the slow ones.
//!
//! ```
//! use pqair_crypto::Random;
//! use pqair_crypto::ml_dsa::ml_dsa_44 as dsa;
//! use pqair_crypto::ml_kem::ml_kem_512 as kem;
//! use pqair_edhoc::edhoc::*;
//!
//! fn connect(
//!     (certificate, key, gateway): (&[u8], &[u8], &[u8]),
//!     random: &mut dyn Random,
//!     scratch: &mut [u32],
//!     mut exchange: impl FnMut(&mut [u8], usize) -> usize,
//! ) -> Result<Session, Error> {
//!     let own = Credential::certificate(certificate)?;
//!     let identities = [Identity::signing(own, Reference::Thumbprint, &dsa::SMALL_SIGNER, key)];
//!     let suites = [Suite::draft_1(KeyExchange::Decapsulator(&kem::SMALL_DECAPSULATOR))];
//!     let trust = KnownPeers(&[Credential::certificate(gateway)?]);
//!     let verifiers = [&dsa::SMALL_VERIFIER as _];
//!     let methods = [&initiate::SIGNATURES];
//!     let config = Config::new(&suites, &methods)
//!         .with_credentials(&identities, &trust)
//!         .with_verifiers(&verifiers);
//!     let resources = &mut Resources::new(&config, random, scratch);
//!
//!     let mut buffer = [0; max_message_len(&kem::INFO, dsa::SIGNATURE_LEN, 0)];
//!     identities[0].check_key(resources, &mut buffer)?; // Once is enough for each key.
//!     let mut initiator = Initiator::new([0; kem::SECRET_KEY_LEN + kem::PUBLIC_KEY_LEN]);
//!     let len = initiator.write_message_1(resources, ConnectionId::new(&[1])?, &[], &mut buffer)?;
//!     let len = exchange(&mut buffer, len);
//!     initiator.read_message_2(resources, &mut buffer[..len])?;
//!     let len = initiator.write_message_3(resources, &[], &mut buffer)?;
//!     let len = exchange(&mut buffer, len);
//!     initiator.read_message_4(resources, &mut buffer[..len])?;
//!     initiator.session()
//! }
//! ```

mod acceptance;
mod config;
mod connection_id;
mod credential;
mod ead;
mod error;
mod error_message;
mod identity;
mod initiator;
mod key_check;
mod method;
mod observer;
mod offer;
mod recall;
mod responder;
mod schedule;
mod session;
mod shared_key;
mod step;
mod suite;
mod trust;

pub use config::{Config, Resources, max_message_len, room_len};
pub use connection_id::ConnectionId;
pub use credential::Credential;
pub use ead::{Ead, EadItems};
pub use error::Error;
pub(crate) use error::Fault;
pub use error_message::ErrorMessage;
pub use identity::{Identity, Reference};
pub use initiator::Initiator;
pub use method::{Authentication, Method, Received, initiate, respond};
pub use observer::Observer;
pub use offer::Offer;
pub use recall::Recalled;
pub use responder::Responder;
pub use session::Session;
pub use shared_key::{Resumption, SharedKey, SharedKeys};
pub use suite::{KeyExchange, Suite, SuiteNumbers};
pub use trust::{Chain, Claim, CredentialId, DatedPeers, KnownPeers, MAX_CHAIN_LEN, Trust};
