//! Both ends on rustls, with pqair's algorithms and certificate checks.

mod checker;
mod chooser;
mod client;
mod connection;
mod credentials;
mod error;
mod group;
#[cfg(feature = "std")]
pub mod host;
mod lock;
mod negotiated;
mod platform;
#[cfg(feature = "std")]
mod public_ca;
mod requests;
mod server;
mod sessions;
pub mod suite;
mod trust;

pub use client::ClientConfig;
pub use connection::{Client, Connection, Event, MAX_RECORD_LEN, Role, Server};
pub use credentials::Credentials;
pub use error::Error;
pub use group::{ClientGroup, Group, ServerGroup};
pub use negotiated::{Negotiated, peer_certificate};
pub use platform::Platform;
pub use requests::{Hello, HelloReader, Requests};
pub use rustls;
pub use server::ServerConfig;
pub use sessions::TICKET_LIFETIME_SECONDS;
pub use trust::Trust;

/// Gives a type the `Debug` that rustls asks for, with nothing but its name.
macro_rules! opaque_debug {
    ($($name:ident),+) => {$(
        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.write_str(stringify!($name))
            }
        }
    )+};
}
use opaque_debug;
