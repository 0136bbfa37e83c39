//! pqair on a computer: what turns files and typed names into the device library's settings, and
//! clients that run its state machines over sockets and serial ports.
//!
//! Messages call a setting by its flag on the command line. What is amiss but no reason to stop,
//! such as an overdue revocation list, is a [`tracing`] warning.

pub mod admissions;
pub mod algorithms;
pub mod authorities;
pub mod ble;
pub mod clock;
pub mod coap;
pub mod devices;
mod digest;
mod domains;
pub mod edhoc;
pub mod enrol;
mod error;
pub mod files;
pub mod keys;
pub mod mqtt;
pub mod names;
mod peer;
pub mod pki;
pub mod storage;
pub mod text;
pub mod tls;
pub mod trust;
pub mod url;

pub use admissions::Admissions;
pub use digest::digest;
pub use domains::{DomainError, Domains};
pub use error::{Error, Result};
pub use peer::{Peer, identity_of};
