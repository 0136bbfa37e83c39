//! A [`pqair_central::Session`] behind JNI and behind C.
//!
//! On a phone it takes a few functions from the C library and nothing from Rust's standard one, so
//! that it builds without an NDK or Xcode.

#![cfg_attr(any(target_os = "android", target_os = "ios"), no_std)]
#![allow(unsafe_code, reason = "all of this is a foreign interface")]

extern crate alloc;

#[cfg(all(unix, not(target_os = "android")))]
mod c;
#[cfg(not(target_os = "ios"))]
mod jni;
#[cfg(any(target_os = "android", target_os = "ios"))]
mod runtime;
