//! A TLS 1.3 client (RFC 8446) for devices: no heap, no atomics and no panics.
//!
//! The caller owns its one buffer, names the algorithms that it links, and does the I/O:
//!
//! ```
//! use pqair_crypto::{Random, ml_dsa::ml_dsa_44, ml_kem::ml_kem_512};
//! use pqair_pki::{Certificate, Clock, Host, Policy};
//! use pqair_time::{Io, drive};
//! use pqair_tls::code;
//! use pqair_tls::device::{AES_128_GCM_SHA256, Client, Config, Error, Event, Group, Trust, buffer_len};
//!
//! fn greet(
//!     tcp: &mut impl Io<Error = Error>,
//!     ca: &[u8],
//!     clock: Clock,
//!     random: &mut dyn Random,
//!     scratch: &mut [u32],
//! ) -> Result<(), Error> {
//!     let groups = [Group::new(code::ML_KEM_512, &ml_kem_512::SMALL_DECAPSULATOR)];
//!     let (anchors, suites) = ([Certificate::parse(ca)?], [&AES_128_GCM_SHA256]);
//!     let verifiers = [&ml_dsa_44::SMALL_VERIFIER as _];
//!     let trust = Trust::chain(Policy::new(&anchors, &verifiers, clock));
//!     let config = Config::new(&groups, &suites, trust).with_record_len(2048);
//!
//!     let mut buffer = [0; buffer_len(2048, 4200)];
//!     let mut client = Client::new(config, Host::Name("gateway.example"), &mut buffer, tcp.now())?;
//!     let mut unwritten = &b"hello"[..];
//!     loop {
//!         match drive(&mut client, &mut (random, scratch), tcp, &mut [0; 256])? {
//!             // What `write` does not take must be offered again, once the rest has been sent.
//!             Event::Connected => unwritten = &unwritten[client.write(unwritten)?..],
//!             Event::Failed(error) => return Err(error),
//!             _ => return Ok(()),
//!         }
//!     }
//! }
//! ```

mod buffer;
mod certificate;
mod client;
mod config;
mod error;
mod event;
mod extensions;
mod flight;
mod hello;
mod messages;
mod records;
mod schedule;
mod server_hello;
mod suite;
mod ticket;

pub use buffer::buffer_len;
pub use client::Client;
pub use config::{Config, Credentials, FULL_RECORD_LEN, Group, MIN_RECORD_LEN, Trust};
pub use error::Error;
pub use event::{Event, Negotiated};
pub use suite::{AES_128_GCM_SHA256, AES_256_GCM_SHA384, Suite};
pub use ticket::ticket_store_len;
