//! One connection of a `ble-pair` central, as the packages for Python, Kotlin and iOS drive it.
//!
//! A [`Session`] decides everything: when to connect, what to store before which frame, when to ask
//! the user, and what an error means. A package polls it, and does each [`Step`] in turn.
//!
//! It needs a heap but not the standard library, so a phone's library builds without an NDK or Xcode.

#![no_std]
#![forbid(unsafe_code)]
#![cfg_attr(not(test), warn(clippy::indexing_slicing, clippy::unwrap_used, clippy::panic))]

extern crate alloc;

mod backoff;
mod failure;
mod machine;
mod session;
mod step;

pub use machine::{Abilities, Options};
pub use pqair_time::Duration;
pub use session::Session;
pub use step::{Kind, Step};
