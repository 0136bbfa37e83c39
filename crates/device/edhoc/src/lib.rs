//! EDHOC (RFC 9528) with post-quantum suites, OSCORE (RFC 8613) and CoAP (RFC 7252).
//!
//! Nothing here does I/O, reads a clock or allocates: bytes, time and randomness are arguments.

#![no_std]
#![forbid(unsafe_code)]

mod bytes;
mod cbor;
pub mod client;
pub mod coap;
pub mod command;
pub mod edhoc;
pub mod oscore;
pub mod server;
