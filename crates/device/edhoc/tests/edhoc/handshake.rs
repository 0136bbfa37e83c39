//! EDHOC by itself, with no transport.

mod bad_input;
pub mod by_kem;
mod credentials;
mod key_check;
mod options;
mod shared_keys;
pub mod support;
mod traces;
