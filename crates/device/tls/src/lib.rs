//! TLS 1.3 (RFC 8446) and MQTT, with any key exchange and signature of `pqair-crypto`.
//!
//! [`device`] is the client for firmware, and [`mqtt`] is what it speaks. Neither needs a heap.
//!
//! The `alloc` feature, which is on by default, adds both ends on rustls, as `Client` and `Server`.
//! The `std` feature adds the module `host`, which has every algorithm, and rustls's own streams.

#![no_std]

#[cfg(all(feature = "alloc", target_has_atomic = "ptr"))]
extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod alert;
mod by_link;
pub mod code;
pub mod device;
pub mod kem;
pub mod mqtt;
mod wire;

pub use alert::Alert;
pub use by_link::{Interface, Level};
use pqair_pki::signature;

#[cfg(all(feature = "alloc", target_has_atomic = "ptr"))]
mod on_rustls;
#[cfg(all(feature = "alloc", target_has_atomic = "ptr"))]
pub use on_rustls::*;
