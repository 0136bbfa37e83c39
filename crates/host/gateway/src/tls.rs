//! TLS 1.3 on TCP.
//!
//! [`serve`] ends TLS for many devices, and relays their MQTT to a broker if there is one. A
//! [`Server`] does the same, and can be reloaded and drained. [`Stream`] is the blocking client.

mod admission;
mod descriptors;
mod handshake;
mod limits;
mod listener;
mod server;
mod session;
mod settings;
mod tickets;

pub use admission::Gauges;
pub use limits::Limits;
pub use listener::bind;
pub use pqair_host::tls::{Remote, Stream, StreamError, Traffic};
pub use server::{Server, serve};
pub use settings::Settings;

pub use crate::application::{Application, Device};
pub use crate::fault::Fault;
