//! The cryptography under pqair's protocols, without a heap or the standard library.
//!
//! An algorithm is a static object behind a trait, over byte slices that the caller owns. Each
//! direction is an object of its own, so a program links only what it names.

#![no_std]

#[macro_use]
mod table;

pub mod aead;
pub mod algorithms;
mod buffers;
pub mod cmac;
pub mod dh_kem;
pub mod ecdh;
#[cfg(feature = "ecdsa")]
pub mod ecdsa_p256;
#[cfg(feature = "ed25519")]
pub mod ed25519;
mod error;
pub mod expanded;
#[cfg(feature = "falcon")]
pub mod falcon;
pub mod hash;
pub mod hkdf;
#[cfg(feature = "hqc")]
pub mod hqc;
pub mod hybrid;
pub mod kdf;
mod keccak;
pub mod kem;
#[doc(hidden)]
pub mod kernels;
mod lattice;
#[cfg(feature = "ml-dsa")]
pub mod ml_dsa;
pub mod ml_kem;
mod random;
#[cfg(feature = "rsa")]
pub mod rsa_2048;
mod secret;
pub mod signature;
#[cfg(feature = "slh-dsa")]
pub mod slh_dsa;

pub use buffers::{copy, per_core, same_secrets, wiping_stack};
pub use error::{Blame, Error};
pub use random::{FixedBytes, Random, RandomError};
pub use secret::Secret;
